import { of } from 'rxjs';
import { describe, expect, test } from 'vitest';
import * as library from '../../src/index.js';
import * as opencl from '../../src/opencl/index.js';

const { backtest, batchTicks, connect, defineIndicator, generateMarket, indicators, liveTicks } = library;
const { readTicks, rowsOf, sweep, toAlerts, toRows } = library;

// Each call is refused before it opens anything.
const url = 'ws://127.0.0.1:1';
const serve = (options) => library.serve({ feed: 'json', url, port: 0, engine: 'cpu', ...options });
const define = (more) =>
  defineIndicator({ name: 'mine', outputs: ['value'], window: () => 1, kernel: '', twin() {}, ...more });

async function refusal(call) {
  const error = await (async () => call())().then(
    () => undefined,
    (thrown) => thrown,
  );
  expect(error).toBeInstanceOf(library.InputError);
  return error.message;
}

test.each([
  ['backtest', 'horizon', 'horizons', (bad) => backtest('ticks.csv', bad)],
  ['backtest', 'timeZone', 'timezone', (bad) => backtest('ticks.csv', bad)],
  ['backtest: rules[1]', 'minGap', 'minGapBps', (bad) => backtest('ticks.csv', { rules: [{}, bad] })],
  ['sweep', 'threshold', 'thresholds', (bad) => sweep('ticks.csv', bad)],
  ['serve', 'rule', 'rules', serve],
  ['serve', 'symbol', 'symbols', serve],
  ['serve: retention', 'keep', 'keepMs', (retention) => serve({ retention })],
  ['serve: readOptions', 'date_format', 'dateFormat', (readOptions) => serve({ readOptions })],
  ['serve: deliveryTimes', 'timeout', 'timeoutMs', (deliveryTimes) => serve({ deliveryTimes })],
  ['serve: destinations[0]', 'secret', 'secretEnv', (bad) => serve({ destinations: [bad] })],
  ['indicators', 'window', 'windows', indicators],
  ['indicators: rules[0]', 'symbol', 'symbols', (bad) => indicators({ rules: [bad] })],
  ['indicators: indicators[0]', 'params', 'parameters', (bad) => indicators({ indicators: [{ use: 'rsi', ...bad }] })],
  ['readTicks', 'exclude-conditions', 'excludeConditions', (bad) => readTicks('ticks.csv', bad)],
  ['liveTicks', 'batchDelay', 'batchDelayMs', (bad) => liveTicks({ feed: 'json', url, ...bad })],
  ['liveTicks: times', 'staleAfter', 'staleAfterMs', (times) => liveTicks({ feed: 'json', url, times })],
  ['batchTicks', 'timezone', 'zone', batchTicks],
  ['connect', 'channel', 'channels', (bad) => connect(url, bad)],
  ['generateMarket', 'start', 'startUs', (bad) => generateMarket({ symbols: 1, ticks: 1, seed: 1, ...bad })],
  ['The indicator mine', 'input', 'inputs', define],
  ['The indicator mine: parameters.n', 'minimum', 'min', (n) => define({ parameters: { n } })],
  ['The indicator mine: group', 'sizes', 'size', (group) => define({ group })],
])('%s refuses %s, and names %s', async (place, name, nearest, call) => {
  expect(await refusal(() => call({ [name]: 1 }))).toBe(
    `${place} has no option "${name}"; perhaps you meant ${nearest}.`,
  );
});

test.each([
  ['symbols must be a list, not "IBM"', () => readTicks('ticks.csv', { symbols: 'IBM' })],
  ['windows must be a list, not "64"', () => indicators({ windows: '64' })],
  ['rules must be a list, not an object', () => indicators({ rules: { minGapBps: 1 } })],
  ['rules[0].allowPartial must be true or false', () => indicators({ rules: [{ allowPartial: 'false' }] })],
  ['rules[0].on must be one of bargain', () => indicators({ rules: [{ on: 'bargains' }] })],
  ['on: stale, to which hours does not apply', () => indicators({ rules: [{ on: 'stale', hours: 'all' }] })],
  ['the options must be an object, not a list', () => indicators([64])],
  ['the options must be an object, not a Map', () => indicators(new Map([['windows', [64]]]))],
  ['needs indicators[0].use', () => indicators({ indicators: [{ over: '1m' }] })],
  ['skipBadRows must be true or false', () => backtest('ticks.csv', { skipBadRows: 'false' })],
  ['costBps must be a number, not "1"', () => backtest('ticks.csv', { costBps: '1' })],
  ['from must be text, not a Date', () => backtest('ticks.csv', { from: new Date(0) })],
  ['input must be', () => backtest(generateMarket({ symbols: 1, ticks: 1, seed: 1 }))],
  ['symbols applies to files', () => backtest(of(), { symbols: ['IBM'] })],
  ['thresholds[1] must be a number, not NaN', () => sweep('ticks.csv', { thresholds: [1, Number.NaN] })],
  ['has no option "when"', () => sweep('ticks.csv', { when: 'rsi < 30' })],
  ['has no option "constructor"', () => batchTicks({ constructor: 1 })],
  ['allowHost must be a list', () => serve({ allowHost: 'proxy' })],
  ['needs destinations[0].type', () => serve({ destinations: [{ name: 'desk' }] })],
  ['needs feed', () => liveTicks({ url })],
  ['address must be text', () => connect({ channels: ['alerts'] })],
  ['selection must be one of quotes, bargains, trades, all', () => toRows('bargain')],
  ['selection must be one of', () => rowsOf({ length: 0, windows: [] }, 0)],
  ['toAlerts has no option "minGapBps"; it takes none', () => toAlerts({ minGapBps: 10 })],
])('%s', async (message, call) => expect(await refusal(call)).toContain(message));

test('a refusal does not repeat what may be a secret', async () => {
  expect(await refusal(() => serve({ destinations: ['http://127.0.0.1:1/hooks/s3cret'] }))).not.toContain('s3cret');
});

test('an option that is undefined is absent', async () => {
  const market = library.pulled(() => generateMarket({ symbols: 1, ticks: 100, seed: 1 }));
  const summary = await backtest(market, { engine: 'cpu', windows: undefined, symbols: undefined });
  expect(Object.keys(summary.windows)).toEqual(['4']);
});

describe('tickwright/opencl', () => {
  const source = 'kernel void fill(global int *out) { out[get_global_id(0)] = 1; }';

  test('refuses unknown options and wrong types', async () => {
    const context = await opencl.openDevice();
    const { queue } = context;
    const kernel = (await context.build(source)).kernel('fill');
    const buffer = context.buffer(Int32Array, 4);
    const calls = {
      'perhaps you meant defines': () => context.build(source, { define: { N: 1 } }),
      'flags must be a list': () => context.build(source, { flags: '-w' }),
      'cache must be true or false': () => context.build(source, { cache: 'false' }),
      'paths must be a list': () => context.buildFiles('fill.cl'),
      'perhaps you meant devices': () => opencl.splitKernel(source, 'fill', { device: 0 }),
      'the device must be': () => opencl.openDevice({ type: 'gpu' }),
      'perhaps you meant afresh': () => opencl.calibrate(context, { fresh: true }),
      'perhaps you meant uploadBytes': () => opencl.predictMs({}, { upload: 1 }),
      'perhaps you meant workMs': () => opencl.shareOut([{ fixedMs: 0, work: 1 }]),
      'range has no option "local"': () => kernel.run({ items: 4, local: 4 }, buffer),
      'range has no option "groupSize"': () => kernel.run({ global: 4, groupSize: 4 }, buffer),
      'perhaps you meant offset': () => queue.write(buffer, new Int32Array(1), { offsets: 1 }),
      'after must be a list': () => queue.read(buffer, new Int32Array(1), { after: {} }),
      'queue.copy has no option "offset"': () => queue.copy(buffer, buffer, { offset: 1 }),
      'queue.launch has no option "wait"': () => queue.launch(kernel, 4, [buffer], { wait: [] }),
      'access must be one of': () => context.mappedBuffer(Int32Array, 4).map('rw', () => {}),
    };
    for (const [message, call] of Object.entries(calls)) expect(await refusal(call)).toContain(message);
    expect(opencl.InputError).toBe(library.InputError);
    context.release();
  });
});

import { appendFileSync, createReadStream, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { countLanes } from '../../src/backtest/lanes/count-lanes.js';
import { Dealer } from '../../src/backtest/lanes/dealer.js';
import { MedianSample } from '../../src/backtest/markouts/median-sample.js';
import { writeTicks } from '../../src/files/write-ticks.js';
import { backtest, generateMarket, InputError } from '../../src/index.js';
import { seededRandom } from '../../src/market/random.js';
import { firstTicks, tickColumns } from '../../src/market/ticks.js';
import { isPocl, listDevices } from '../../src/opencl/devices.js';
import { start, summaryOf, tickwright } from '../support/command.js';
import { fixture, realData, scratchFile, scratchFolder, testWithRealData } from '../support/files.js';
import { ENGINES, isClose, OWN_HEADER, offer, ticksOf, toCsv, trade } from '../support/ticks.js';

const hasPocl = (await listDevices()).some(isPocl);

async function marketFile(options, name = 'market.arrow') {
  const path = join(scratchFolder(), name);
  await writeTicks(generateMarket({ seed: 3, ...options }), path);
  return path;
}

/** Sums of floats are taken in another order, and lanes prefer a CPU device. All else is equal, down to the order of keys. */
function expectSameSummary(actual, expected, path = 'summary') {
  if (typeof expected === 'object' && expected !== null) {
    expect(Object.keys(actual), path).toEqual(Object.keys(expected));
    for (const key of Object.keys(expected).filter((key) => key !== 'device'))
      expectSameSummary(actual[key], expected[key], `${path}.${key}`);
  } else if (!(/(?:Sum|(?<!median)Bps(?:\.\d)?)$/.test(path) && isClose(actual, expected, 1e-9))) {
    expect(actual, path).toEqual(expected);
  }
}

describe('a backtest in lanes gives the summary of one thread', () => {
  test.each(ENGINES)('with every kind of window, and several rules: %s', async (engine) => {
    const path = await marketFile({ symbols: 40, ticks: 300_000, ticksPerSecond: 200 });
    const rules = [
      { name: 'near', minGapBps: 1 },
      { name: 'far', minGapBps: 8, window: 64 },
    ];
    const options = { engine, windows: [4, 64, '30s', 'session'], rows: 'all', rules, bySymbol: true };
    const expected = await backtest(path, { ...options, lanes: 1 });
    expect(expected.markouts['30s'].count).toBeGreaterThan(5000);
    expectSameSummary(await backtest(path, { ...options, lanes: 3 }), expected);
  });

  testWithRealData('on merged real days, with skipped rows, idle lanes and one notice of the hours', async () => {
    const run = async (lanes) => {
      const notices = [];
      const paths = [realData('lean/aig'), realData('lean/ibm')];
      return { notices, ...(await backtest(paths, { lanes, onNotice: (notice) => notices.push(notice) })) };
    };
    const expected = await run(1);
    expect(expected.notices).toEqual([expect.stringContaining('Ticks outside')]);
    expect(Object.keys(expected.skipped)).not.toEqual([]);
    expectSameSummary(await run(4), expected);
  });

  test('with no ticks', async () => {
    const path = scratchFile('empty.csv', `${OWN_HEADER}\n`);
    expect(await backtest(path, { lanes: 2 })).toEqual(await backtest(path));
  });

  test('with the earliest divergences of all lanes', async () => {
    const path = await marketFile({ symbols: 6, ticks: 90_000, ticksPerSecond: 5 });
    const options = { kernel: 'float', check: 'all' };
    const expected = await backtest(path, options);
    expect(expected.check.branch).toBeGreaterThan(20);
    expectSameSummary(await backtest(path, { ...options, lanes: 3 }), expected);
  });

  test('from a command that has yet to compile its kernels', async () => {
    const args = ['backtest', await marketFile({ symbols: 9, ticks: 50_000 })];
    const env = { TICKWRIGHT_CACHE_DIR: scratchFolder() };
    expectSameSummary(await summaryOf([...args, '--lanes', '4'], { env }), await summaryOf(args, { env }));
  });
});

test.runIf(hasPocl).each(['f64', 'f32'])(
  "a lane's first launches are its widest, which PoCL needs of threads: %s",
  async (precision) => {
    const path = await marketFile({ symbols: 3000, ticks: 200_000 });
    const env = { POCL_DEBUG: 'general' };
    const args = ['backtest', path, '--lanes', '4', '--precision', precision];
    await summaryOf(args);
    const { status, stderr } = await tickwright(args, { env });
    expect(status).toBe(0);
    const loads = stderr.match(/(?<=WG function: ).*goffs0.*/g) ?? [];
    expect(loads).toEqual([expect.stringContaining('append_trades'), expect.stringContaining('evaluate')]);
  },
);

test.runIf(hasPocl)('the CPU engine takes over from a device that is too slow for a lane', async () => {
  const path = await marketFile({ symbols: 4, ticks: 100_000 });
  const args = ['backtest', path, '--kernel', 'float', '--window', '5000', '--lanes', '2', '--device-timeout', '1ms'];
  const summary = await summaryOf([...args, '--device', 'Portable']);
  expect(summary.engine).toBe('cpu');
  expect(summary.windows[5000].rows).toBe((await backtest(path)).windows[4].rows);
});

test("the limit on the windows' trades holds for all lanes together", async () => {
  const path = await marketFile({ symbols: 400, ticks: 400_000 });
  const run = (maxHistoryMb) => backtest(path, { windows: ['1h'], lanes: 4, maxHistoryMb });
  await expect(run(16)).resolves.toMatchObject({ symbols: 400 });
  // The trades themselves take 3.2 MB, and a lane's rings under 2.
  const error = await run(3).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toContain('more than 3 MB');
});

test('a bad row, or a bad option, ends the run with its own message', async () => {
  const path = await marketFile({ symbols: 9, ticks: 200_000 }, 'market.csv');
  appendFileSync(path, '2030-01-01T00:00:00Z,X,trade,abc,1,,,,\n');
  await expect(backtest(path, { lanes: 2 })).rejects.toThrow(/line 200002.*"abc"/);
  await expect(backtest(path, { lanes: 2, engine: 'opencl', device: 'absent' })).rejects.toThrow(
    /No OpenCL device matches/,
  );
  await expect(backtest(path, { lanes: 0.5 })).rejects.toThrow('--lanes must be a whole number from 1 to 64');
});

test('a bad option is refused before the first tick has come', async () => {
  const { ended } = start(['backtest', '-', '--lanes', '2', '--device', 'absent']);
  expect(await ended).toMatchObject({ status: 2, stderr: expect.stringMatching(/^No OpenCL device matches/) });
});

test.each([1, 2])("a program's listeners act alike with %i lanes", async (lanes) => {
  const path = scratchFile('huge.csv', toCsv([trade(1e20, 1), offer(1e19, 1)]));
  const ready = [];
  const options = { lanes, onReady: ({ engine }) => ready.push(engine), onNotice() {} };
  expect(await backtest(path, options)).toMatchObject({ trades: 1, quotes: 1 });
  expect(ready).toEqual(['opencl']);
  const onNotice = () => {
    throw new Error('mine');
  };
  await expect(backtest(path, { lanes, onNotice })).rejects.toThrow('mine');
});

test('a signal ends a run whose lanes are at work', async () => {
  const path = await marketFile({ symbols: 9, ticks: 600_000 }, 'market.csv');
  const { child, stop } = start(['backtest', '-', '--lanes', '3', '--check', 'all']);
  child.stdin.on('error', () => {});
  // The pipe is read no faster than the lanes work, and it stays open.
  await new Promise((resolve) => createReadStream(path).on('end', resolve).pipe(child.stdin, { end: false }));
  expect(await stop('SIGTERM')).toMatchObject({ status: 143, stdout: '' });
});

describe('lanes are planned', () => {
  function largeFile() {
    const path = scratchFile('large.csv', toCsv([trade(1, 1), offer(1, 1)]));
    truncateSync(path, 100 << 20);
    return [path];
  }

  test.each([
    [2, [4], 1],
    [4, [4], 2],
    [64, [4], 4],
    [64, [1, 2, 3, 4, 5, 6], 8],
  ])('for a large file, with %i threads and the windows %j', async (threads, windows, lanes) => {
    expect(await countLanes(largeFile(), { threads, windows })).toBe(lanes);
    expect(await countLanes([fixture('ticks.csv')], { threads, windows })).toBe(1);
  });

  test.each([{ onBatch() {} }, { onSignal() {} }, { indicators: ['rsi'] }, { rules: [{ when: ['rsi < 30'] }] }])(
    'only for a summary, and not with %o',
    async (options) => expect(await countLanes(largeFile(), { ...options, lanes: 2 })).toBe(1),
  );

  test('for no journal', async () => {
    expect(await countLanes([fixture('stored/journal')], { lanes: 2 })).toBe(1);
  });
});

test("each lane is dealt its own symbols' ticks in their order, and about as many as the others", () => {
  const batches = [...generateMarket({ symbols: 200, ticks: 60_000, seed: 4 })];
  const hands = [0, 1, 2].map(() => ({ symbols: [], ticks: tickColumns(60_000), length: 0 }));
  const dealer = new Dealer(hands);
  for (const batch of batches) {
    batch.bidSize.fill(0);
    batch.exchange.set(batch.symbolId);
    dealer.seatSymbols(batch);
    dealer.deal(batch);
  }
  const all = ticksOf(batches);
  for (const { symbols, ticks, length } of hands) {
    const own = new Set(symbols);
    const expected = all.filter(({ symbol }) => own.has(symbol));
    expect(JSON.stringify(ticksOf([{ ...firstTicks(ticks, length), symbols }])) === JSON.stringify(expected)).toBe(
      true,
    );
    expect(length / 20_000).toBeCloseTo(1, 1);
  }
  expect(hands.reduce((sum, { length }) => sum + length, 0)).toBe(60_000);
});

test("a median's sample does not depend on how its values were divided", () => {
  const random = seededRandom(8);
  const [whole, joined, ...parts] = Array.from({ length: 5 }, () => new MedianSample(1000));
  for (let serial = 0; serial < 50_000; serial++) {
    const value = random();
    whole.add(value, serial);
    parts[Math.floor(3 * random() ** 4)].add(value, serial);
  }
  for (const part of parts) joined.addAll(part);
  const sorted = ({ values, length }) => values.slice(0, length).sort();
  expect(whole.length).toBe(Math.ceil(50_000 / 64));
  expect(sorted(joined)).toEqual(sorted(whole));
  expect(joined.median).toBeCloseTo(0.5, 1);
});

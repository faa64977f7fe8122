import { appendFileSync, createReadStream } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { writeTicks } from '../../src/files/write-ticks.js';
import { backtest, generateMarket, InputError, rowsOf } from '../../src/index.js';
import { isPocl, listDevices } from '../../src/opencl/devices.js';
import { start, summaryOf } from '../support/command.js';
import { realData, scratchFile, scratchFolder, testWithRealData } from '../support/files.js';
import { batched, ENGINES, isClose, OWN_HEADER, offer, ticksOf, toCsv, trade } from '../support/ticks.js';

const hasPocl = (await listDevices()).some(isPocl);

async function marketFile(options, name = 'market.arrow') {
  const path = join(scratchFolder(), name);
  await writeTicks(generateMarket({ seed: 3, ...options }), path);
  return path;
}

/** Sums of floats are taken in another order. All else is equal, down to the order of keys. */
function expectSameSummary(actual, expected, path = 'summary') {
  if (typeof expected === 'object' && expected !== null) {
    expect(Object.keys(actual), path).toEqual(Object.keys(expected));
    for (const key of Object.keys(expected)) expectSameSummary(actual[key], expected[key], `${path}.${key}`);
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
      return {
        notices,
        ...(await backtest(paths, { lanes, engine: 'cpu', onNotice: (notice) => notices.push(notice) })),
      };
    };
    const expected = await run(1);
    expect(expected.notices).toEqual([expect.stringContaining('Ticks outside')]);
    expect(Object.keys(expected.skipped)).not.toEqual([]);
    expectSameSummary(await run(4), expected);
  });

  test('with no ticks', async () => {
    const path = scratchFile('empty.csv', `${OWN_HEADER}\n`);
    expect(await backtest(path, { engine: 'cpu', lanes: 2 })).toEqual(await backtest(path, { engine: 'cpu' }));
  });

  test('with rows, and with a symbol whose totals are big integers', async () => {
    const ticks = ticksOf([...generateMarket({ symbols: 9, ticks: 20_000, seed: 5 })]);
    const [huge, time] = [{ symbol: 'HUGE' }, ticks.at(-1).time];
    ticks.push(trade(1e20, 1, { ...huge, time }), offer(1e19, 1, { ...huge, time }));
    const rowsIn = async (lanes) => {
      const rows = [];
      const onBatch = (batch) => rows.push(rowsOf(batch));
      await backtest(batched(ticks), { engine: 'cpu', windows: [4, '2s'], lanes, onBatch, onNotice() {} });
      return JSON.stringify(rows);
    };
    const expected = await rowsIn(1);
    expect(expected).toContain('HUGE');
    expect((await rowsIn(3)) === expected).toBe(true);
  });
});

test.runIf(hasPocl)('the CPU engine takes over from a device that is too slow', async () => {
  const path = await marketFile({ symbols: 4, ticks: 100_000 });
  const args = ['backtest', path, '--kernel', 'float', '--window', '5000', '--device-timeout', '1ms'];
  const summary = await summaryOf([...args, '--device', 'Portable']);
  expect(summary.engine).toBe('cpu');
  expect(summary.windows[5000].rows).toBe((await backtest(path)).windows[4].rows);
});

test("the limit on the windows' trades holds for all lanes together", async () => {
  const path = await marketFile({ symbols: 400, ticks: 400_000 });
  const run = (maxHistoryMb) => backtest(path, { engine: 'cpu', windows: ['1h'], lanes: 4, maxHistoryMb });
  await expect(run(16)).resolves.toMatchObject({ symbols: 400 });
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
  const { child, stop } = start(['backtest', '-', '--engine', 'cpu', '--lanes', '3', '--check', 'all']);
  child.stdin.on('error', () => {});
  // The pipe is read no faster than the lanes work, and it stays open.
  await new Promise((resolve) => createReadStream(path).on('end', resolve).pipe(child.stdin, { end: false }));
  expect(await stop('SIGTERM')).toMatchObject({ status: 143, stdout: '' });
});

import { expect, onTestFinished, test } from 'vitest';
import { newLedger } from '../../src/engine/calibration/stopwatch.js';
import { digestOf } from '../../src/engine/digest.js';
import { OpenClBackend } from '../../src/engine/opencl/opencl-backend.js';
import { resolveSettings } from '../../src/engine/settings.js';
import { generateMarket, pulled } from '../../src/index.js';
import { BRANCH_EXP, BRANCH_ZERO } from '../../src/market/rows.js';
import { listDevices } from '../../src/opencl/index.js';
import { batched, collect, offer, run, trade } from '../support/ticks.js';

const [device] = await listDevices();
const DRIVEN = [
  ['as it is', { device }],
  ['as a GPU', { device: { ...device, type: 'gpu', sharesHostMemory: false } }],
  ['as a GPU, in slices', { device: { ...device, type: 'gpu', sharesHostMemory: false }, sliceRows: 5000 }],
  ["as a GPU in the host's memory", { device: { ...device, type: 'gpu', sharesHostMemory: true } }],
];
/** More than one column of marks holds. */
const WINDOWS = [...Array.from({ length: 18 }, (_, index) => String(index + 1)), '2s', 'session'];

async function computed(options, batches, leastGapBps, driven = { device }) {
  const settings = resolveSettings(options);
  const backend = await OpenClBackend.open(driven.device, 'f64', settings);
  if (driven.sliceRows) backend.transport.sliceRows = driven.sliceRows;
  onTestFinished(() => backend.close());
  const ledger = newLedger(settings);
  const results = [];
  // The next launch may overwrite a digest's marks.
  for (const batch of batches) results.push(structuredClone(await backend.evaluate(ledger.admit(batch), leastGapBps)));
  return results;
}

test.each(DRIVEN)("a device's digest equals the host's, bit for bit: %s", async (_, driven) => {
  const market = generateMarket({ symbols: 7, ticks: 17_001, seed: 2 });
  const results = await computed(
    { windows: ['2s', 'session', ...WINDOWS.slice(2, 18)], rows: 'all', minTrades: 3 },
    market,
    1.5,
    driven,
  );
  for (const { windows, digest } of results) {
    expect(digest).toEqual(digestOf(windows, 1.5));
    expect(digest.marks[1].some((mark) => mark >>> 16)).toBe(true);
  }
});

test.each(DRIVEN)('both notice a value that is not finite, in its window alone: %s', async (_, driven) => {
  const batches = await collect(batched([trade(5000, 1), trade(10, 1), offer(9, 1)]));
  const [{ windows, digest }] = await computed({ windows: [1, 2] }, batches, 0, driven);
  expect(digest.allFinite).toEqual([true, false]);
  expect(digestOf(windows, 0).allFinite).toEqual([true, false]);
});

test.each(['opencl', 'cpu'])('signals and sums of twenty windows equal those found row by row: %s', async (engine) => {
  const rules = [
    { name: 'near', minGapBps: 1, allowPartial: true },
    { name: 'far', minGapBps: 3, allowPartial: true, window: '2s' },
  ];
  const market = pulled(() => generateMarket({ symbols: 5, ticks: 20_000, seed: 6 }));
  const { batches } = await run(market, { engine, windows: WINDOWS, rules });
  const spent = new Set();
  for (const { length, symbolId, windows, signals, sums } of batches) {
    const expected = [];
    for (let row = 0; row < length; row++) {
      for (const rule of rules) {
        for (const { window, branch, gapBps } of windows.filter(({ window }) => (rule.window ?? window) === window)) {
          const key = `${rule.name} ${window} ${symbolId[row]}`;
          if (branch[row] === 0) spent.delete(key);
          if (branch[row] !== BRANCH_EXP || gapBps[row] < rule.minGapBps - 1e-9 || spent.has(key)) continue;
          spent.add(key);
          expected.push(`${row} ${rule.name} ${window}`);
        }
      }
    }
    expect(expected.length).toBeGreaterThan(100);
    expect(signals.map(({ row, rule, window }) => `${row} ${rule} ${window}`)).toEqual(expected);
    expect(sums.map(({ bargains }) => bargains)).toEqual(
      windows.map(({ branch }) => branch.filter((value) => value === BRANCH_EXP).length),
    );
  }
});

test.each([
  ['just below 2^53', 2 ** 26, 2 ** 27 - 1],
  ['2^53 and more', 2 ** 27 + 1, 2 ** 27 + 1],
  ['2^64, with nothing in its low word', 2 ** 32, 2 ** 32],
])('a tile takes a sum that is %s', async (_, price, size) => {
  const batches = await collect(batched([trade(price, size), offer(price - 1, 1), offer(price, 1)]));
  const [{ windows }] = await computed({ windows: [1] }, batches, 0);
  expect([...windows[0].branch]).toEqual([BRANCH_EXP, BRANCH_ZERO]);
  expect([...windows[0].vwap]).toEqual([expect.closeTo(price, 5), price]);
  expect(windows[0].gapBps[1]).toBe(0);
});

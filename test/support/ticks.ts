import { from, lastValueFrom, toArray } from 'rxjs';
import { expect } from 'vitest';
import { batchTicks, indicators, rowsOf } from '../../src/index.js';
import { tickAt } from '../../src/market/tick-objects.js';
import { formatTime } from '../../src/market/time.js';

export const ENGINES = ['opencl', 'cpu'] as const;
export const OWN_HEADER = 'time,symbol,type,price,size,bid,bid_size,ask,ask_size';

const START_US = Date.UTC(2026, 0, 15, 15) * 1000;

/** A time so many seconds after 2026-01-15T15:00:00Z. */
export const at = (seconds) => formatTime(START_US + Math.round(seconds * 1e6));

export const trade = (price, size, more = {}) => ({ time: at(0), symbol: 'X', type: 'trade', price, size, ...more });
export const offer = (ask, askSize, more = {}) => ({ time: at(0), symbol: 'X', type: 'quote', ask, askSize, ...more });

export const collect = (observable) => lastValueFrom(observable.pipe(toArray()));

export const ticksOf = (batches) =>
  batches.flatMap((batch) => Array.from({ length: batch.length }, (_, index) => tickAt(batch, index)));

export const batched = (ticks, options = {}) => from(ticks).pipe(batchTicks(options));

/** Runs plain ticks, or a source, through the pipeline. A notice fails the test unless `onNotice` takes it. */
export async function run(ticks, { maxTicks, zone, ...options } = {}) {
  const notices = [];
  const source = Array.isArray(ticks) ? batched(ticks, { maxTicks, zone }) : ticks;
  const batches = await collect(source.pipe(indicators({ onNotice: (notice) => notices.push(notice), ...options })));
  expect(notices).toEqual([]);
  return { batches, rows: batches.flatMap((batch) => rowsOf(batch)) };
}

export function toCsv(ticks) {
  const fields = ['time', 'symbol', 'type', 'price', 'size', 'bid', 'bidSize', 'ask', 'askSize'];
  return `${OWN_HEADER}\n${ticks.map((tick) => `${fields.map((field) => tick[field] ?? '').join(',')}\n`).join('')}`;
}

export function isClose(actual, expected, tolerance = 1e-12) {
  return (
    actual === expected || (typeof actual === 'number' && Math.abs(actual - expected) <= tolerance * Math.abs(expected))
  );
}

export function expectClose(actual, expected, tolerance = 1e-12) {
  expect(isClose(actual, expected, tolerance), `${actual} is not within ${tolerance} of ${expected}`).toBe(true);
}

const EXACT_FIELDS = ['time', 'symbol', 'window', 'bid', 'ask', 'askSize', 'branch'];
const FLOAT_FIELDS = ['vwap', 'gapBps', 'bargainIndex'];

/** "The same rows": all fields equal, floats within a tolerance; flags and the order between symbols may differ. */
export function expectSameRows(actual, expected, tolerance = 1e-12) {
  const bySymbol = (rows) => rows.toSorted((a, b) => (a.symbol < b.symbol ? -1 : Number(a.symbol > b.symbol)));
  const [left, right] = [bySymbol(actual), bySymbol(expected)];
  expect(left.length).toBe(right.length);
  const differs = (row, index) =>
    EXACT_FIELDS.some((field) => row[field] !== right[index][field]) ||
    FLOAT_FIELDS.some((field) => !isClose(row[field], right[index][field], tolerance));
  const first = left.findIndex(differs);
  expect(first, `${JSON.stringify(left[first])} should be ${JSON.stringify(right[first])}`).toBe(-1);
}

/** Holds a summary's windows to those of exact-results.json. */
export function expectWindows(actual, expected, tolerance = 1e-9) {
  for (const [window, { rows, bargains, vwapSum, indexSum }] of Object.entries(expected)) {
    expect(actual[window], `window ${window}`).toMatchObject({ rows, bargains });
    expectClose(actual[window].vwapSum, vwapSum, tolerance);
    expectClose(actual[window].indexSum, indexSum, tolerance);
  }
}

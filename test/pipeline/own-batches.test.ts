import { concat, from, of, tap } from 'rxjs';
import { describe, expect, test } from 'vitest';
import { backtest, InputError, indicators, readTicks, sweep, toRows } from '../../src/index.js';
import { scratchFile } from '../support/files.js';
import { collect, run, toCsv, trade } from '../support/ticks.js';

const START_US = Date.UTC(2026, 0, 15, 15) * 1000;
const quietly = { engine: 'cpu', onNotice() {} };

/** Trades of size 1, a second apart. */
function batchOf(prices, changes = {}) {
  const { length } = prices;
  return {
    length,
    symbols: ['X'],
    zone: 'UTC',
    skipped: {},
    timeUs: Float64Array.from(prices, (_, second) => START_US + 1e6 * second),
    price: Float64Array.from(prices),
    size: new Float64Array(length).fill(1),
    bid: new Float64Array(length),
    bidSize: new Float64Array(length),
    symbolId: new Uint32Array(length),
    kind: new Uint8Array(length),
    exchange: new Uint8Array(length),
    ...changes,
  };
}

const secondsUs = (...seconds) => Float64Array.from(seconds, (second) => START_US + 1e6 * second);

describe.each(
  Object.entries({
    indicators: (batches) => collect(batches.pipe(indicators(quietly))),
    backtest: (batches) => backtest(batches, quietly),
    sweep: (batches) => sweep(batches, quietly),
  }),
)('%s refuses', (_, start) => {
  test.each([
    ['BigInt times', [batchOf([1], { timeUs: BigInt64Array.of(1n) })], 'timeUs must be a Float64Array'],
    ['a time that is NaN', [batchOf([1], { timeUs: Float64Array.of(Number.NaN) })], 'timeUs[0] is NaN'],
    ['nanoseconds', [batchOf([1], { timeUs: Float64Array.of(1000 * START_US) })], 'must count microseconds'],
    ['an infinite price', [batchOf([1, Number.POSITIVE_INFINITY])], 'price[1] is Infinity'],
    ['a short column', [batchOf([1, 2], { size: Float64Array.of(1) })], 'size has 1 entries, and the length is 2'],
    ['a missing column', [batchOf([1], { bid: undefined })], 'bid must be a Float64Array'],
    ['an unknown kind', [batchOf([1], { kind: Uint8Array.of(7) })], 'kind[0] is 7'],
    ['an id outside symbols', [batchOf([1], { symbolId: Uint32Array.of(1) })], 'outside symbols'],
    ['a symbol twice', [batchOf([1], { symbols: ['X', 'X'] })], 'has "X" twice'],
    ['an id that changes its meaning', [batchOf([1]), batchOf([1], { symbols: ['Y'] })], 'batch 2: symbols[0] was "X"'],
    ['a plain tick', [trade(1, 1)], 'batchTicks()'],
    ['a leap', [batchOf([1, 1]), batchOf([1, 1, 1], { timeUs: secondsUs(1e9, 2, 3) })], 'tick 3: "X" leaps'],
  ])('%s', async (_, batches, message) => {
    const error = await start(from(batches)).catch((error) => error);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toContain(message);
  });
});

test("what a file's reader would skip or round is skipped or rounded, and the user's arrays stay as they were", async () => {
  const make = () =>
    batchOf([0.1 + 0.2, Number.NaN, 0, -5, 9, 9, 0.5], {
      size: Float64Array.of(1, 1, 1, 1, Number.NaN, 1, 1),
      timeUs: secondsUs(0, 1, 2, 3, 4, -100, 6),
    });
  const batch = make();
  const { rows } = await run(of(batch), { engine: 'cpu', rows: 'all' });
  expect(rows.map(({ vwap }) => vwap)).toEqual([0.3, 0.4]);
  for (const { skipped } of [await backtest(of(batch), quietly), await sweep(of(batch), quietly)])
    expect(skipped).toEqual({ 'no-price': 3, 'no-size': 1, 'too-late': 1 });
  expect(batch).toEqual(make());
});

test('the rows of earlier batches come before the error', async () => {
  const rows = [];
  const batches = of(batchOf([1, 2]), batchOf([Number.POSITIVE_INFINITY]));
  const ended = batches.pipe(indicators({ ...quietly, rows: 'all' }), toRows()).forEach((row) => void rows.push(row));
  await expect(ended).rejects.toThrow(InputError);
  expect(rows).toHaveLength(2);
});

test("a reader's batches are checked once a program has had them in hand", async () => {
  const ticks = readTicks(scratchFile('a.csv', toCsv([trade(1, 1), trade(2, 1)])));
  const spoilt = ticks.pipe(tap(({ price }) => price.fill(Number.NaN, 1)));
  expect((await backtest(spoilt, quietly)).skipped).toEqual({ 'no-price': 1 });
});

test('two readers in a row do not pool their symbols', async () => {
  const readers = ['A', 'B'].map((symbol) => readTicks(scratchFile('a.csv', toCsv([trade(1, 1, { symbol })]))));
  await expect(backtest(concat(...readers), quietly)).rejects.toThrow('one readTicks reads all the files');
});

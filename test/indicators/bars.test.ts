import { Decimal } from 'decimal.js';
import { describe, expect, test } from 'vitest';
import { at, expectClose, offer, run, trade } from '../support/ticks.js';
import { market, valuesFrom } from './support.js';

const T = (seconds, price, size, more = {}) => trade(price, size, { time: at(seconds), ...more });
const Q = (seconds, more = {}) => offer(99, 1, { time: at(seconds), ...more });
const timed = (values) => values.map(({ time, values }) => ({ time, ...values }));

describe('time bars', () => {
  test('hold their start and not their end, and carry the time of their end', async () => {
    const ticks = [T(0, 10, 0.1), T(1, 12, 0.2), T(2, 9, 0.3), T(59.999999, 11, 0.4), T(60, 50, 1), Q(120)];
    expect(timed(await valuesFrom(ticks, 'bars@1m'))).toEqual([
      { time: at(60), open: 10, high: 12, low: 9, close: 11, volume: 1, vwap: 10.5, trades: 4 },
      { time: at(120), open: 50, high: 50, low: 50, close: 50, volume: 1, vwap: 50, trades: 1 },
    ]);
  });

  test("are closed neither by another symbol, nor by a bare bid, nor by the input's end", async () => {
    const bid = { time: at(70), symbol: 'X', type: 'quote', bid: 9, bidSize: 1 };
    expect(await valuesFrom([T(0, 10, 1), T(70, 5, 1, { symbol: 'Y' }), bid], 'bars@1m')).toEqual([]);
  });

  test('skip empty intervals, and put a late trade in the bar of the clock', async () => {
    const bars = await valuesFrom([T(0, 10, 1), Q(70), Q(200), T(170, 20, 1), Q(240)], 'bars@1m');
    expect(bars.map(({ time, values }) => [time, values.close])).toEqual([
      [at(60), 10],
      [at(240), 20],
    ]);
  });

  test('have an exact VWAP and volume', async () => {
    const [{ values }] = await valuesFrom([T(0, 10.09, 0.1), T(0, 10.09, 0.2), Q(1)], 'bars@1s');
    expect(values).toMatchObject({ vwap: 10.09, volume: 0.3 });
  });
});

describe('VWAP bands', () => {
  test.each(['4', '30s', 'session', `since:${at(0)}`])(
    'T 10.01×1 three times gives exactly 0 in window %s',
    async (window) => {
      const values = await valuesFrom([T(0, 10.01, 1), T(0, 10.01, 1), T(0, 10.01, 1)], 'vwap_bands', {
        windows: [window],
      });
      expect(values.map(({ values }) => values)).toEqual(
        Array(3).fill({ vwap: 10.01, deviation: 0, upper: 10.01, lower: 10.01 }),
      );
    },
  );

  test('keep no residue of a huge trade, or of a tiny one', async () => {
    const ticks = [T(0, 999999999999999, 999999999999999), T(0, 1e-12, 1e-12), T(0, 4096.47, 3), T(0, 4096.47, 1e9)];
    expect((await valuesFrom(ticks, 'vwap_bands@2')).at(-1).values).toMatchObject({ vwap: 4096.47, deviation: 0 });
  });

  test('follow a window that an offer finds shorter, and then empty', async () => {
    const values = await valuesFrom([T(0, 10, 1), T(5, 14, 1), Q(9), Q(10), Q(15), Q(16)], 'vwap_bands:1.5@10s');
    expect(timed(values).slice(1)).toEqual([
      { time: at(5), vwap: 12, deviation: 2, upper: 15, lower: 9 },
      { time: at(10), vwap: 14, deviation: 0, upper: 14, lower: 14 },
      { time: at(15), vwap: null, deviation: null, upper: null, lower: null },
    ]);
  });

  const secondsOf = ({ time }) => Date.parse(time.slice(0, 19).concat('Z')) / 1000 + Number(time.slice(19, -1));
  const EDGE = '2026-01-15T14:30:20';
  test.each([
    ['7', (trades) => trades.slice(-7)],
    ['3s', (trades) => trades.filter((one) => secondsOf(one) > secondsOf(trades.at(-1)) - 3)],
    ['session', (trades) => trades.filter(({ time }) => time >= EDGE === trades.at(-1).time >= EDGE)],
    [`since:${EDGE}Z`, (trades) => trades.filter(({ time }) => time >= EDGE)],
  ])("in window %s equal the definition in decimal.js, and have the rows' VWAP", async (window, select) => {
    const trades = market(2000, 1).filter(({ type }) => type === 'trade');
    const options = {
      windows: [window],
      session: '14:30:20 UTC',
      minTrades: 2,
      rows: 'trades',
      engine: 'cpu',
      maxTicks: 37,
    };
    const values = (await valuesFrom(trades, 'vwap_bands', options)).filter(({ values }) => values.vwap !== null);
    const windows = trades.map((_, last) => select(trades.slice(0, last + 1))).filter(({ length }) => length >= 2);
    const { rows } = await run(trades, options);
    expect([values.length, rows.length]).toEqual([windows.length, windows.length]);
    expect(windows.length).toBeGreaterThan(100);
    const Exact = Decimal.clone({ precision: 40 });
    for (const [index, held] of windows.entries()) {
      const mean = (of) =>
        Exact.sum(...held.map(({ price, size }) => of(new Exact(price)).times(size))).div(
          Exact.sum(...held.map(({ size }) => size)),
        );
      const vwap = mean((price) => price);
      expectClose(
        values[index].values.deviation,
        mean((price) => price.minus(vwap).pow(2))
          .sqrt()
          .toNumber(),
        1e-14,
      );
      expectClose(values[index].values.vwap, rows[index].vwap, 1e-15);
    }
  });
});

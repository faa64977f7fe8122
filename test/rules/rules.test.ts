import { describe, expect, test } from 'vitest';
import { backtest, generateMarket, indicators, pulled, toAlerts } from '../../src/index.js';
import { at, batched, collect, ENGINES, offer, run, ticksOf, trade } from '../support/ticks.js';

const ask = (seconds, price, size = 1) => offer(price, size, { time: at(seconds) });
const signalsOf = ({ batches }) =>
  batches.flatMap((batch) =>
    batch.signals.map((signal) => ({
      ...signal,
      symbol: batch.symbols[batch.symbolId[signal.row]],
      ask: batch.ask[signal.row],
      row: undefined,
    })),
  );

describe.each(ENGINES)('on %s', (engine) => {
  const find = async (ticks, rule = {}, options = {}) =>
    signalsOf(await run(ticks, { engine, windows: [1], rules: [rule], ...options }));
  const asksOf = async (...args) => (await find(...args)).map((signal) => signal.ask);

  test("a signal is its episode's first row that meets the conditions", async () => {
    const ticks = [trade(100, 1), ...[99.99, 99.9, 99.8, 99.99, 99.7, 100, 99.6].map((price) => ask(1, price))];
    expect(await asksOf(ticks)).toEqual([99.9, 99.6]);
    expect(await asksOf(ticks, { minGapBps: 25 })).toEqual([99.7, 99.6]);
  });

  test.each(['f64', 'f32'])('a minimum includes its own value, exactly, in %s', async (precision) => {
    const ticks = [20, 60, 80, 140, 260].flatMap((price) => [
      trade(((price * 10005) / 10000).toFixed(2), 3),
      ask(0, price),
      ask(0, 999),
    ]);
    expect(await find(ticks, {}, { precision })).toHaveLength(5);
    expect(await find(ticks, { minGapBps: 5.000000000001 }, { precision })).toHaveLength(0);
  });

  test('the least index', async () => {
    expect(await find([trade(100, 1), ask(0, 99, 3), ask(0, 99, 4)], { minIndex: 10 })).toMatchObject([
      { bargainIndex: 4 * Math.E },
    ]);
  });

  test("the last trade's age includes its limit", async () => {
    expect(await asksOf([trade(100, 1), ask(60, 99), ask(60, 100), ask(60.000001, 98)])).toEqual([99]);
  });

  test('a count window has to be full', async () => {
    const ticks = [trade(100, 1), ask(0, 99), trade(100, 1), ask(0, 98)];
    expect(await asksOf(ticks, {}, { windows: [2] })).toEqual([98]);
    expect(await asksOf(ticks, { allowPartial: true }, { windows: [2] })).toEqual([99]);
  });

  test('hours include their start and not their end, and US stocks have them by default', async () => {
    const ticks = [-1800.000001, -1800, 21_599.999999, 21_600].flatMap((seconds, index) => [
      trade(100, 1, { time: at(seconds) }),
      ask(seconds, 90 + index),
      ask(seconds, 100),
    ]);
    const notices = [];
    const onNotice = (notice) => notices.push(notice);
    expect(await asksOf(ticks, {}, { zone: 'America/New_York', onNotice })).toEqual([91, 92]);
    expect(await asksOf(ticks)).toEqual([90, 91, 92, 93]);
    expect(await asksOf(ticks, { hours: '21:00-14:30 UTC' }, { onNotice })).toEqual([90, 93]);
    expect(notices).toEqual([
      expect.stringMatching(/outside 09:30-16:00 America.New_York .* "default".*--hours all/),
      expect.stringContaining('21:00-14:30 UTC'),
    ]);
  });

  test('alerts a whole cooldown apart both go out, per symbol', async () => {
    const episode = (seconds, symbol = 'X') =>
      [trade(100, 1), offer(99, 1), offer(100, 1)].map((tick) => ({ ...tick, symbol, time: at(seconds) }));
    const signals = await find([episode(0), episode(1, 'Y'), episode(59.999999), episode(60)].flat());
    expect(signals.map(({ isAlert }) => isAlert)).toEqual([true, true, false, true]);
  });

  test('a venue gap holds signals back for a minute, for its symbol', async () => {
    const ticks = [0, 59, 60].flatMap((seconds) =>
      ['X', 'Y'].flatMap((symbol) =>
        [trade(100, 1), offer(99 - seconds / 100, 1), offer(100, 1)].map((tick) => ({
          ...tick,
          symbol,
          time: at(seconds),
        })),
      ),
    );
    const [batch] = await collect(batched(ticks));
    const withGap = pulled(() => [{ ...batch, gaps: [{ symbol: 'X', reason: 'test' }] }]);
    expect((await find(withGap)).map(({ symbol }) => symbol).join('')).toBe('YYXY');
    expect(await find(withGap, { allowPartial: true })).toHaveLength(6);
  });
});

test('each rule has its own symbols and window, and a backtest counts by rule and symbol', async () => {
  const ticks = ['X', '__proto__'].flatMap((symbol) => [
    trade(100, 1, { symbol }),
    trade(98, 1, { symbol }),
    offer(98.5, 1, { symbol }),
  ]);
  const rules = [
    { name: 'slow', window: 2 },
    { name: 'fast', window: 1 },
    { name: 'own', window: 2, symbols: ['X'] },
  ];
  const summary = await backtest(batched(ticks), { rules });
  expect(summary).toMatchObject({
    signals: 3,
    alerts: 3,
    rules: { slow: { signals: 2 }, fast: { signals: 0 }, own: { symbols: { X: { signals: 1, alerts: 1 } } } },
  });
  expect(Object.keys(summary.rules.slow.symbols)).toEqual(['X', '__proto__']);
});

test('a false bargain of the textbook kernel is no signal, even with the check off', async () => {
  const options = { kernel: 'float', check: 'off', windows: [1], rules: [{ minGapBps: 0 }] };
  const found = await run([trade(10.04, 7), offer(10.04, 5)], options);
  expect([found.rows[0].branch, signalsOf(found)]).toEqual(['exp', []]);
});

describe('on a generated market', () => {
  const ticks = ticksOf([...generateMarket({ symbols: 30, ticks: 40_000, seed: 7, ticksPerSecond: 50 })]);
  const alertsOf = (some, { maxTicks, ...options } = {}) =>
    collect(
      batched(some, { maxTicks }).pipe(
        indicators({ windows: [4, '20s'], rules: [{ cooldown: '0' }], ...options }),
        toAlerts(),
      ),
    );

  test('alerts and their ids depend on the ticks alone', async () => {
    const alerts = await alertsOf(ticks, { engine: 'cpu' });
    expect(alerts.length).toBeGreaterThan(300);
    expect(new Set(alerts.map(({ id }) => id)).size).toBe(alerts.length);
    expect(await alertsOf(ticks, { engine: 'opencl', precision: 'f32', maxTicks: 333 })).toEqual(alerts);
  });

  test('changing the ticks after a time changes no signal up to it', async () => {
    const cut = ticks[25_000].time;
    const changed = ticks.map((tick) =>
      tick.time > cut && tick.type === 'trade' ? { ...tick, price: tick.price + 1.00001 } : tick,
    );
    const [before, after] = [await alertsOf(ticks), await alertsOf(changed)];
    expect(after).not.toEqual(before);
    expect(after.filter(({ time }) => time <= cut)).toEqual(before.filter(({ time }) => time <= cut));
  });
});

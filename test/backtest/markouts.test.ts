import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { backtest, generateMarket, pulled, sweep } from '../../src/index.js';
import { seededRandom } from '../../src/support/random.js';
import { ClusteredMean } from '../../src/trading/clustered-mean.js';
import { tickwright } from '../support/command.js';
import { jsonLines, scratchFile } from '../support/files.js';
import { at, batched, collect, expectClose, OWN_HEADER, offer, ticksOf, toCsv, trade } from '../support/ticks.js';

const quote = (seconds, bid, ask) => offer(ask, ask ? 1 : 0, { bid, bidSize: 1, time: at(seconds) });
/** One signal at 0 s: the VWAP is 101, and the ask 100. */
const SIGNAL = [trade(101, 1), quote(0, 99.9, 100)];

/** The one markout, from a backtest, after checking that a sweep on each engine finds the same. */
async function markout(input, options = {}) {
  const source = Array.isArray(input) ? batched(input) : input;
  const all = { windows: [1], horizons: ['1s'], ...options };
  const found = Object.values((await backtest(source, all)).markouts)[0];
  for (const engine of ['opencl', 'cpu']) {
    const [swept] = Object.values(
      (await sweep(source, { ...all, engine, thresholds: [5], check: 'off' })).cells[0].markouts,
    );
    expect(swept.count).toBe(found.count);
    expectClose(swept.meanBps, found.meanBps);
  }
  return found;
}

describe('worked out on paper', () => {
  test('it buys at the ask in force after the latency, and sells at the last bid by the horizon', async () => {
    const ticks = [
      ...SIGNAL,
      quote(0.05, 100, 100.2),
      quote(0.050001, 100, 100.4),
      quote(1, 100.5, 100.7),
      quote(1.000001, 90, 90.5),
    ];
    const found = await markout(ticks, { costBps: 1.5 });
    expect(found).toMatchObject({ count: 1, hitRate: 1, leftOut: {} });
    expectClose(found.meanBps, (10_000 * 0.3) / 100.2 - 1.5, 1e-11);
    expectClose(found.medianBps, found.meanBps);
    expectClose(found.midMoveBps, (10_000 * (100.6 - 100.1)) / 100.1, 1e-11);
    expectClose(found.spreadPaidBps, found.midMoveBps - found.meanBps - 1.5, 1e-11);
  });

  test("with no latency it buys at the signal's own ask, though another has the same time", async () => {
    expectClose(
      (await markout([...SIGNAL, quote(0, 99.9, 100.5), quote(1, 100.25, 100.5)], { latency: '0' })).meanBps,
      25,
    );
  });

  test("any quote's bid counts, and an offer leaves the bid alone", async () => {
    expectClose(
      (await markout([...SIGNAL, quote(0.5, 100.25, 0), quote(0.7, 0, 100.5), quote(2, 0, 100.75), quote(3, 1, 0)]))
        .meanBps,
      25,
    );
  });

  test.each([
    ['bids-end', [quote(0.999999, 100, 100.1), quote(5, 0, 100.1)], {}],
    ['stale-bid', [quote(100, 100, 100.1)], { horizons: ['61s'] }],
    ['session-start', [quote(61, 100, 100.1)], { horizons: ['1m'], session: '15:01 UTC' }],
  ])('it is left out for %s', async (reason, after, options) => {
    expect(await markout([...SIGNAL, ...after], options)).toEqual({ count: 0, meanBps: 0, leftOut: { [reason]: 1 } });
  });

  test('a bid exactly as old as the limit still counts', async () => {
    expectClose((await markout([...SIGNAL, quote(100, 100, 100.1)], { horizons: ['60s'] })).meanBps, -10, 1e-11);
  });

  test.each([
    [0.5, { 'venue-gap': 1 }],
    [1, {}],
  ])('a venue gap after the tick at %d s', async (seconds, leftOut) => {
    const batches = await collect(
      batched([...SIGNAL, quote(seconds, 100, 100.1), quote(2, 100, 100.1)], { maxTicks: 3 }),
    );
    const withGap = pulled(() => [batches[0], { ...batches[1], gaps: [{ reason: 'test' }] }]);
    expect((await markout(withGap)).leftOut).toEqual(leftOut);
  });

  test('where quotes are per exchange, it buys on the one that made the offer, and sells at the best bid', async () => {
    const rows = [
      [0, 'trade,101,1,,,,,'],
      [0, 'quote,,,99.9,1,100,1,N'],
      [0.01, 'quote,,,60,1,100.9,1,P'],
      [0.5, 'quote,,,100.25,1,100.5,1,T'],
      [0.6, 'quote,,,50,1,100.5,1,N'],
      [0.7, 'quote,,,103,1,102,1,K'],
      [1, 'quote,,,60,1,100.9,1,P'],
    ];
    const path = scratchFile(
      'ticks.csv',
      `${OWN_HEADER},quote_exchange\n${rows.map(([seconds, rest]) => `${at(seconds)},X,${rest}\n`).join('')}`,
    );
    expectClose((await markout(path)).meanBps, 25);
  });

  test('the best bid passes to another exchange once it is too old', async () => {
    const rows = [
      [0, 'trade,101,1,,,,,'],
      [0, 'quote,,,99.9,1,100,1,N'],
      [1, 'quote,,,100.5,1,102,1,P'],
      [5, 'quote,,,100.25,1,102,1,T'],
      [90, 'quote,,,60,1,102,1,P'],
    ];
    const lines = rows.map(([seconds, rest]) => `${at(seconds)},X,${rest}\n`);
    const path = scratchFile('ticks.csv', `${OWN_HEADER},quote_exchange\n${lines.join('')}`);
    expectClose((await markout(path, { horizons: ['61s'] })).meanBps, 50);
    expectClose((await markout(path, { horizons: ['61.000001s'] })).meanBps, 25);
    expect((await markout(path, { horizons: ['66s'] })).leftOut).toEqual({ 'stale-bid': 1 });
  });

  test.each([
    ['a crossed entry', [quote(0.01, 100, 99), quote(1, 100, 100.1)], 'no-entry'],
    ['an ask that a bid has passed', [quote(0.01, 100.5, 0), quote(1, 100, 100.1)], 'no-entry'],
    ['a crossed exit', [quote(0.9, 105, 102), quote(2, 100, 102)], 'stale-bid'],
  ])('%s gives no markout', async (_, after, reason) => {
    expect((await markout([...SIGNAL, ...after], { onNotice: () => {} })).leftOut).toEqual({ [reason]: 1 });
  });

  test('an old quote is neither the entry nor the exit', async () => {
    const ticks = [...SIGNAL, quote(-5.1, 99, 99.5), quote(0.5, 100.25, 102), quote(-6, 100.9, 102), quote(2, 1, 102)];
    expectClose((await markout(ticks)).meanBps, 25);
  });

  test('the baseline is that of ordinary offers in the same half hour', async () => {
    const earlierHalfHour = [quote(-900, 50, 102), quote(-898, 50, 102)];
    const ticks = [
      ...earlierHalfHour,
      trade(101, 1),
      quote(0, 101.49, 102),
      quote(5, 99.9, 100),
      quote(6, 100.25, 100.5),
    ];
    const found = await markout(ticks);
    expectClose(found.meanBps, 25);
    expectClose(found.baselineBps, -50, 1e-11);
  });
});

test('--signals gives each signal with its entry, exits and markouts', async () => {
  const path = scratchFile('ticks.csv', toCsv([...SIGNAL, quote(1, 100.25, 100.5)]));
  await tickwright(['backtest', path, '--window', '1', '--horizon', '1s,5m', '--signals', `${path}.ndjson`]);
  expect(jsonLines(readFileSync(`${path}.ndjson`, 'utf8'))).toMatchObject([
    {
      time: at(0),
      symbol: 'X',
      rule: 'default',
      alert: 'yes',
      gapBps: 100,
      entryAsk: 100,
      exitBid1s: 100.25,
      markout1sBps: 25,
      leftOut1s: null,
      markout5mBps: null,
      leftOut5m: 'bids-end',
    },
  ]);
});

test('the interval holds the true mean about 95% of the time, though the markouts overlap', () => {
  const random = seededRandom(9);
  const horizon = 20;
  const covered = Array.from({ length: 400 }, () => {
    const steps = Array.from({ length: 1000 + horizon }, () => random() - 0.5);
    const mean = new ClusteredMean(horizon);
    for (let time = 0; time < 1000; time++)
      mean.add(
        steps.slice(time, time + horizon).reduce((a, b) => a + b),
        time,
      );
    const [low, high] = mean.interval();
    return low < 0 && high > 0;
  });
  const share = covered.filter(Boolean).length / covered.length;
  expect(share).toBeGreaterThan(0.91);
  expect(share).toBeLessThan(0.99);
});

test('scoring on a thread gives what scoring in place does', async () => {
  const ticks = ticksOf([...generateMarket({ symbols: 50, ticks: 330_000, seed: 1 })]);
  const batches = await collect(batched(ticks, { maxTicks: 30_000 }));
  const source = pulled(() =>
    batches.map((batch, index) => (index === 5 ? { ...batch, gaps: [{ reason: 'test' }] } : batch)),
  );
  const inPlace = await backtest(source, { bySymbol: true, onSignal: () => {} });
  expect(inPlace.markouts['30s'].leftOut['venue-gap']).toBeGreaterThan(0);
  expect(await backtest(source, { bySymbol: true })).toEqual(inPlace);
});

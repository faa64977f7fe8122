// Ticks whose times are wrong, on a feed.
import { describe, expect, test } from 'vitest';
import { scratchFolder } from '../support/files.js';
import { bargainAt, labelsOf, liveRun, tradeFile } from '../support/live-run.js';
import { decoded, recordFeed, scriptedVenue } from '../support/scripted-venue.js';
import { at, offer, trade } from '../support/ticks.js';
import { binanceOffer, binanceTrade, SNAPSHOT_VENUES } from '../support/venue-frames.js';

const DAY = 86_400;
const tradeAt = (seconds, symbol = 'X', price = 200) => trade(price, 1, { symbol, time: at(seconds) });

describe('a tick that is too late', () => {
  test('a day-old trade stays out of a 30 s window, and one 59 s old counts', async () => {
    const frames = [tradeAt(0, 'X', 100), tradeAt(-DAY), offer(101, 1), tradeAt(-59), offer(300, 1)];
    const result = await liveRun({ windows: ['30s'] }, frames);
    expect(result).toMatchObject({ rows: [{ vwap: 100 }, { vwap: 150 }], alerts: [], skipped: { 'too-late': 1 } });
  });

  test("is judged by the warm-up's and the journal's ticks too", async () => {
    const journal = scratchFolder();
    for (const warmUp of [[tradeFile(['X', -1])], []]) {
      const { rows } = await liveRun({ journal, warmUp, windows: ['30s'] }, [tradeAt(-90), offer(101, 1)]);
      expect(rows).toMatchObject([{ vwap: 100 }]);
    }
  });

  test('a hundred behind one clock give a notice', async () => {
    const { log } = await liveRun({ warmUp: [tradeFile(['X', 900])] }, [Array(300).fill(tradeAt(0))]);
    expect(log.match(/ticks of X are skipped as too late/g)).toHaveLength(1);
  });

  describe.each(Object.entries(SNAPSHOT_VENUES))('%s', (feed, { trades, offer }) => {
    test.each(['before', 'after'])(
      'a snapshot %s the first quote counts, each trade at its own time',
      async (order) => {
        const frames = [trades('snapshot', [1, 200, -DAY], [2, 100, -10]), offer(101, 0)];
        const { rows, skipped } = await liveRun(
          { feed, windows: [2, '30s'] },
          order === 'before' ? frames : frames.reverse(),
        );
        expect([rows.map(({ vwap }) => vwap), skipped]).toEqual([[150, 100], {}]);
      },
    );
  });

  test("a quote with no time does not take that of a snapshot's day-old trade", async () => {
    const quote = { channel: 'ticker', data: [{ symbol: 'X', ask: 1, ask_qty: 1 }] };
    const { skipped } = await decoded('kraken', [SNAPSHOT_VENUES.kraken.trades('snapshot', [1, 200, -DAY]), quote]);
    expect(skipped).toEqual({ 'no-time': 1 });
  });
});

describe('a tick that is far ahead', () => {
  const opening = [binanceTrade('A', 1, 100, 0), binanceTrade('B', 1, 100, 0)];
  const binance = { feed: 'binance', windows: ['30s'] };

  test.each([1, 3])('%i of Binance, 4 minutes ahead, cost no symbol its times or alerts', async (count) => {
    const wrong = Array.from({ length: count }, (_, index) => binanceTrade('A', 2 + index, 100, 240));
    const rest = [binanceOffer('B', 50), binanceTrade('B', 2, 100, 20), binanceTrade('A', 2 + count, 100, 20)];
    const result = await liveRun(binance, [...opening, ...wrong, ...rest, binanceOffer('A', 50)]);
    expect(result).toMatchObject({ gaps: [], skipped: { 'future-time': count } });
    expect(result.alerts).toEqual([expect.stringMatching(/^B \d$/), expect.stringMatching(/^A 2\d$/)]);
  });

  test("one that is under a minute ahead counts, and gives no other symbol's quote its time", async () => {
    const { alerts, skipped } = await liveRun(binance, [
      ...opening,
      binanceTrade('A', 2, 100, 50),
      binanceOffer('B', 50),
    ]);
    expect([alerts, skipped]).toEqual([[expect.stringMatching(/^B \d$/)], {}]);
  });

  test('as the first tick after a reconnection, it lengthens neither the gap nor what was missed', async () => {
    const options = { warmUp: [tradeFile(['A', -1], ['B', -1])] };
    const result = await liveRun(options, async ({ send, drop }) => {
      await send(bargainAt(0, 'B'));
      await drop();
      await send(tradeAt(245, 'A'));
      await send(bargainAt(5, 'B'), bargainAt(50, 'A'), bargainAt(70, 'A'), bargainAt(70, 'B'));
    });
    expect(result).toMatchObject({ alerts: ['B 0', 'A 70', 'B 70'], partial: [], skipped: { 'future-time': 1 } });
  });

  test("as a feed's first tick, it does not stop its symbol's clock", async () => {
    const { rows, skipped } = await liveRun({ windows: ['30s'] }, [tradeAt(240), bargainAt(0)]);
    expect([labelsOf(rows), rows[0].vwap, skipped]).toEqual([['X 0'], 100, { 'future-time': 1 }]);
  });

  test('a feed that really leaps loses no tick, and keeps their order', async () => {
    const ticks = [0, 0, 100, 100, 100, 900, 5000, 5000, 5001, DAY].map((seconds, index) =>
      tradeAt(seconds, index % 4 === 1 ? 'B' : 'A'),
    );
    expect(await decoded('json', ticks)).toMatchObject({ ticks, skipped: {} });
  });

  test('with no tick after it, it is believed in the end, unless the feed runs in the present', async () => {
    const feeds = [Date.parse(at(0)), Date.now()].map(async (startMs) => {
      const ticks = [0, 0, 240_000].map((afterMs) => trade(1, 1, { time: startMs + afterMs }));
      const record = recordFeed({ feed: 'json', url: (await scriptedVenue(({ send }) => send(ticks))).url });
      await expect.poll(() => record.ticks().length + (record.skipped()['future-time'] ?? 0)).toBe(3);
      return record.ticks().length;
    });
    expect(await Promise.all(feeds)).toEqual([3, 2]);
  });
});

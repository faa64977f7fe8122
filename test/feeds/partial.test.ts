// Which windows are partial. `at(0)` is 15:00 UTC, or 10:00 in New York.
import { once } from 'node:events';
import { describe, expect, test } from 'vitest';
import { WebSocket } from 'ws';
import { startServer, tickwright } from '../support/command.js';
import { feedClient } from '../support/feed-client.js';
import { jsonLines, scratchFile, scratchFolder } from '../support/files.js';
import { bargainAt, labelsOf, liveRun, tradeFile } from '../support/live-run.js';
import { recordFeed, scriptedVenue } from '../support/scripted-venue.js';
import { at, offer, toCsv, trade } from '../support/ticks.js';
import { binanceOffer, binanceTrade, SNAPSHOT_VENUES, steadyClock } from '../support/venue-frames.js';

const HOUR = 3600;
const both = (seconds) => [...bargainAt(seconds, 'A'), ...bargainAt(seconds, 'B')];
const wholeSoFar = () => ({ journal: scratchFolder(), warmUp: [tradeFile(['A', -5], ['B', -5], ['X', -5])] });

describe('at the start', () => {
  test('in mid-session: partial rows, a notice and no alert, until the next session', async () => {
    const { partial, alerts, log } = await liveRun({}, [bargainAt(0), bargainAt(HOUR), bargainAt(9.5 * HOUR)]);
    expect([partial, alerts]).toEqual([['X 0', 'X 3600'], ['X 34200']]);
    expect(log).toMatch(/window session is partial.*--warm-up/);
  });

  test('--allow-partial alerts all the same, and a count window is never partial', async () => {
    const allowed = await liveRun({ rule: { allowPartial: true } }, [bargainAt(0)]);
    expect(allowed).toMatchObject({ partial: ['X 0'], alerts: ['X 0'] });
    expect(await liveRun({ windows: [1] }, [bargainAt(0)])).toMatchObject({ partial: [], alerts: ['X 0'] });
  });

  test('a time window is whole once it lacks no more than a minute', async () => {
    const { partial, alerts } = await liveRun(
      { windows: ['5m'] },
      [0, 230, 250].map((seconds) => bargainAt(seconds)),
    );
    expect([partial, alerts]).toEqual([['X 0', 'X 230'], ['X 250']]);
  });

  test.each([
    ['03:00', 65, []],
    ['04:03', 2, ['X -21300']],
  ])('connected at %s in New York, with a first tick at 04:05', async (_, minutes, expected) => {
    const pass = steadyClock();
    const { partial } = await liveRun({ timezone: 'America/New_York' }, async ({ send }) => {
      await send();
      pass(60 * minutes);
      await send(bargainAt(-6 * HOUR + 300));
    });
    expect(partial).toEqual(expected);
  });

  test('an old first tick does not make a feed of the present older than it is', async () => {
    const [now, dayOld] = [new Date(), new Date(Date.now() - 86_400_000)];
    const ticks = [
      trade(1, 1, { time: dayOld, symbol: 'OLD' }),
      trade(9, 1, { time: now }),
      offer(8, 1, { time: now }),
    ];
    expect((await liveRun({ windows: ['1h'] }, [ticks])).rows).toMatchObject([{ partial: true }]);
  });
});

describe('after a warm-up', () => {
  test.each([
    ['20 minutes early', -1200, ['X 0'], []],
    ['30 seconds early', -30, [], ['X 0']],
  ])('that ends %s', async (_, seconds, partial, alerts) => {
    const warmUp = [tradeFile(['X', -2 * HOUR], ['X', seconds])];
    expect(await liveRun({ warmUp }, [bargainAt(0)])).toMatchObject({ partial, alerts });
  });

  test.each([
    ['is quiet in a file that goes on', () => [tradeFile(['B', -1200], ['A', -5])], []],
    ['is in no file', () => [tradeFile(['A', -5])], ['B 0']],
    ['has a file that ends early', () => [tradeFile(['A', -5]), tradeFile(['B', -1200])], ['B 0']],
    [
      'has quotes to the end, and trades that end early',
      () => [
        tradeFile(['A', -5]),
        tradeFile(['B', -1200]),
        scratchFile('quotes.csv', toCsv([offer(1, 1, { symbol: 'B', time: at(-5) })])),
      ],
      ['B 0'],
    ],
  ])('a symbol that %s', async (_, files, expected) => {
    const { partial, alerts } = await liveRun({ warmUp: files() }, [both(0)]);
    expect([partial, alerts]).toEqual([expected, ['A 0', 'B 0'].filter((label) => !expected.includes(label))]);
  });

  test("a symbol's hole outlasts a run in which it had no tick", async () => {
    const journal = scratchFolder();
    await liveRun({ journal, warmUp: [tradeFile(['A', -5]), tradeFile(['B', -1200])] }, [bargainAt(0, 'A')]);
    expect((await liveRun({ journal }, [both(10)])).partial).toEqual(['B 10']);
  });

  test('with a tick from the future, the server is refused', async () => {
    const warmUp = [scratchFile('wrong.csv', toCsv([trade(1, 1, { time: new Date(Date.now() + 3e6).toISOString() })]))];
    const args = ['--feed', 'json', '--url', (await scriptedVenue()).url, '--port', 0, '--engine', 'cpu'];
    const { status, stderr } = await tickwright(['serve', ...args, '--warm-up', warmUp]);
    expect([status, stderr]).toEqual([2, expect.stringMatching(/in the future.*--timezone/)]);
  });
});

describe('after a restart', () => {
  test('a short stop leaves the session whole, and a long one or a lost journal does not', async () => {
    const options = wholeSoFar();
    expect((await liveRun(options, [bargainAt(0)])).alerts).toEqual(['X 0']);
    expect(await liveRun(options, [bargainAt(20), bargainAt(100)])).toMatchObject({ partial: [], alerts: ['X 100'] });
    expect((await liveRun({}, [bargainAt(101)])).partial).toEqual(['X 101']);
    const late = await liveRun(options, [bargainAt(400), bargainAt(500)]);
    expect(late).toMatchObject({ partial: ['X 400', 'X 500'], alerts: [] });
  });

  test('a warm-up cannot go before a journal, and says so', async () => {
    const { journal, warmUp } = wholeSoFar();
    await liveRun({ journal }, [bargainAt(0)]);
    const { partial, log } = await liveRun({ journal, warmUp }, [bargainAt(10)]);
    expect([partial, log]).toEqual([['X 10'], expect.stringContaining('give --journal an empty folder')]);
  });

  test('the silence before a clean stop was not missed', async () => {
    const [options, pass] = [wholeSoFar(), steadyClock()];
    await liveRun(options, async ({ send }) => {
      await send(bargainAt(0));
      pass(600);
      await send('[]');
    });
    expect((await liveRun(options, [bargainAt(610)])).partial).toEqual([]);
  });

  test('a symbol that the last run did not ask for is partial', async () => {
    const options = wholeSoFar();
    await liveRun(options, [both(0)]);
    await liveRun({ ...options, symbols: ['A'] }, [bargainAt(5, 'A'), bargainAt(600, 'A')]);
    expect((await liveRun(options, [both(605), bargainAt(605, 'NEW')])).partial).toEqual(['B 605', 'NEW 605']);
  });

  test.each([
    ['fills the hole', -5, []],
    ['starts late in it', 900, ['X 1205']],
  ])('a warm-up that %s', async (_, firstSeconds, expected) => {
    const { journal, warmUp } = wholeSoFar();
    await liveRun({ journal, warmUp }, [bargainAt(0)]);
    const again = await liveRun({ journal, warmUp: [tradeFile(['X', firstSeconds], ['X', 1200])] }, [bargainAt(1205)]);
    expect(again.partial).toEqual(expected);
  });
});

describe('after a lost connection', () => {
  test.each([
    [20, [], ['X 0', 'X 400']],
    [300, ['X 300', 'X 400'], ['X 0']],
  ])('of %i s', async (seconds, partial, alerts) => {
    const result = await liveRun(wholeSoFar(), async ({ send, drop }) => {
      await send(bargainAt(0));
      await drop();
      await send(bargainAt(seconds), bargainAt(400));
    });
    expect(result).toMatchObject({ partial, alerts });
  });

  test('the silence before and after it was not missed', async () => {
    const pass = steadyClock();
    const { partial } = await liveRun(wholeSoFar(), async ({ send, drop }) => {
      await send(bargainAt(0));
      pass(300);
      await send('[]');
      await drop();
      await send();
      pass(300);
      await send(bargainAt(601));
    });
    expect(partial).toEqual([]);
  });

  test('a late report, as the first tick, shortens neither it nor the minute without alerts', async () => {
    const pass = steadyClock();
    const options = { ...wholeSoFar(), windows: [1, 'session'] };
    const { partial, alerts } = await liveRun(options, async ({ send, drop }) => {
      await send(bargainAt(0));
      pass(300);
      await drop();
      await send(trade(1, 1, { symbol: 'A', time: at(10) }), bargainAt(301));
    });
    expect([partial, alerts]).toEqual([['X 301'], ['X 0']]);
  });

  test('a healthy socket that is silent for 63 s has missed nothing', async () => {
    const options = { ...wholeSoFar(), times: { staleAfterMs: 200, firstRetryMs: 5 } };
    const result = await liveRun(options, async ({ send, venue, client }) => {
      await send(bargainAt(0));
      await client.got('row');
      await venue.connection(venue.connections.length);
      await send(bargainAt(63));
    });
    expect(result).toMatchObject({ gaps: [], partial: [], alerts: ['X 0', 'X 63'] });
  });

  test('a busy socket that falls silent, and whose successor is busy at once, was deaf', async () => {
    const frames = [Array(1000).fill(trade(100, 1)), bargainAt(63)];
    const venue = await scriptedVenue(({ send }, index) => index < 2 && send(frames[index]), { isWhole: true });
    const record = recordFeed({ feed: 'json', url: venue.url, times: { staleAfterMs: 200 } });
    await expect.poll(record.ticks).toHaveLength(1003);
    expect(record.gaps()).toEqual([{ reason: expect.stringContaining('no tick for') }]);
    const [{ fromUs, toUs }] = record.missed();
    expect((toUs - fromUs) / 1e6).toBeGreaterThan(60);
  });
});

describe('where the venue numbers its trades', () => {
  const bargain = (symbol, id, seconds) => [
    binanceTrade(symbol, id, 100, seconds),
    binanceOffer(symbol, 50),
    binanceOffer(symbol, 200),
  ];
  const binance = () => ({ ...wholeSoFar(), feed: 'binance' });

  test('after a reconnection, only a symbol whose ids have a hole has missed anything', async () => {
    const result = await liveRun(binance(), async ({ send, drop }) => {
      await send(...bargain('A', 1, 0), ...bargain('B', 1, 0));
      await drop();
      await send(binanceOffer('A', 200), ...bargain('A', 2, 300), ...bargain('B', 9, 300));
    });
    expect(result).toMatchObject({ partial: ['B 300'], alerts: ['A 0', 'B 0', 'A 300'] });
    expect(result.gaps).toMatchObject([{ symbol: 'B', missedTrades: 7 }]);
  });

  test('the same holds after a restart', async () => {
    const options = binance();
    await liveRun(options, [...bargain('A', 1, 0), ...bargain('B', 1, 0)]);
    const result = await liveRun(options, [...bargain('A', 2, 300), ...bargain('B', 9, 300)]);
    expect(result).toMatchObject({ partial: ['B 300'], alerts: ['A 300'], gaps: [{ symbol: 'B' }] });
  });

  test('a symbol raises no alert until a trade has shown that it missed none', async () => {
    const { alerts, gaps } = await liveRun(binance(), async ({ send, drop, client }) => {
      await send(binanceTrade('A', 1, 100, 0));
      await drop();
      await send(binanceOffer('A', 50), binanceOffer('A', 200));
      await client.got('row', 2);
      await send(...bargain('A', 2, 40));
    });
    expect(alerts).toEqual(['A 40']);
    expect(gaps.map(({ missedTrades }) => missedTrades)).toEqual([undefined, 0]);
  });

  test('a hole with no lost connection lasts from the trade before it', async () => {
    const { partial } = await liveRun(binance(), [
      ...bargain('A', 1, 0),
      ...bargain('A', 3, 50),
      ...bargain('A', 5, 99),
    ]);
    expect(partial).toEqual(['A 99']);
  });

  test("one socket's outage leaves the other's symbols alone", async () => {
    const symbols = Array.from({ length: 513 }, (_, index) => `S${index}`);
    const venue = await scriptedVenue(undefined, { isWhole: true });
    const record = recordFeed({ feed: 'binance', url: venue.url, symbols });
    await expect.poll(() => venue.connections.filter(({ requests }) => requests.length > 0)).toHaveLength(2);
    const [small, large] = venue.connections.toSorted(
      (a, b) => a.requests[0].params.length - b.requests[0].params.length,
    );
    small.send({ result: null });
    await small.read();
    small.socket.terminate();
    large.send(binanceTrade('S0', 1, 1, 300));
    (await venue.connection(2)).send(binanceTrade('S512', 1, 1, 300));
    await expect.poll(record.ticks).toHaveLength(2);
    expect([record.gaps(), record.missed()]).toMatchObject([[{ symbol: 'S512' }], [{ symbol: 'S512' }]]);
  });

  describe.each(Object.entries(SNAPSHOT_VENUES))('%s', (feed, { trades, offer }) => {
    test('a snapshot after a warm-up counts each trade once, closes the hole, and still does after a restart', async () => {
      // The file ends between two trades of one millisecond, to which it cuts its times.
      const options = { feed, journal: scratchFolder(), warmUp: [tradeFile(['X', -1230], ['X', -1200.001])] };
      const past = [
        [1, 100, -1230],
        [2, 100, -1200.0007],
        [3, 100, -1200.0005],
        [4, 140, -30],
      ];
      const first = await liveRun(options, [trades('snapshot', ...past), offer(50, 0)]);
      expect(first).toMatchObject({ rows: [{ vwap: 110 }], partial: [], alerts: ['X 0'], skipped: { repeated: 2 } });
      const second = await liveRun(options, [trades('snapshot', ...past, [5, 160, 100]), offer(50, 200)]);
      expect(second).toMatchObject({ rows: [{ vwap: 120 }], partial: [], gaps: [] });
    });

    test('a snapshot that does not reach back to the warm-up leaves a hole', async () => {
      const frames = [trades('snapshot', [7, 100, -600], [8, 100, -1]), offer(50, 0)];
      expect((await liveRun({ feed, warmUp: [tradeFile(['X', -1200])] }, frames)).partial).toEqual(['X 0']);
    });

    test('a snapshot fills the hole of a lost connection', async () => {
      const result = await liveRun({ ...wholeSoFar(), feed }, async ({ send, drop }) => {
        await send(trades('snapshot', [1, 100, -5], [2, 100, 0]));
        await drop();
        await send(offer(50, 300), trades('snapshot', [2, 100, 0], [3, 130, 100], [4, 150, 290]));
      });
      expect(result).toMatchObject({ rows: [{ vwap: 120 }], partial: [], gaps: [], alerts: ['X 300'] });
    });
  });
});

describe('a replay', () => {
  const file = () => scratchFile('ticks.csv', toCsv([0, 100, 200, 300].flatMap(both)));

  test("from a file's start gives the backtest's alerts for count, session and time windows", async () => {
    const path = file();
    const config = scratchFile(
      'rules.yaml',
      'rules:\n  count: { window: 2 }\n  day: { window: session }\n  recent: { window: 5m }\n',
    );
    const [backtest, replay] = await Promise.all([
      tickwright(['backtest', path, '--config', config, '--engine', 'cpu', '--alerts', '-']),
      startServer(['replay', path, '--speed', 'max']),
    ]);
    const expected = jsonLines(backtest.stdout);
    expect(new Set(expected.map(({ rule }) => rule)).size).toBe(3);
    const args = ['--feed', 'alpaca', '--url', replay.url, '--timezone', 'UTC', '--engine', 'cpu', '--config', config];
    const client = await feedClient((await startServer(['serve', ...args])).url, {
      channels: ['alerts'],
      since: 'oldest',
    });
    expect((await client.got('alert', expected.length)).map(({ type, seq, ...alert }) => alert)).toEqual(expected);
  });

  test('with --from is partial', async () => {
    const { url } = await startServer(['replay', file(), '--speed', 'max', '--from', at(300), '--protocol', 'json']);
    const server = await startServer([
      'serve',
      '--feed',
      'json',
      '--url',
      url,
      '--window',
      'session',
      '--engine',
      'cpu',
    ]);
    const rows = await (await feedClient(server.url, { since: 'oldest' })).got('row', 4);
    expect(labelsOf(rows.filter(({ partial }) => partial))).toEqual(['A 300', 'B 300']);
  });

  test('does not tell a client that may go on from the middle that it has the start', async () => {
    const { url } = await startServer(['replay', file(), '--speed', 'max', '--protocol', 'json']);
    const connect = async () => {
      const socket = new WebSocket(url);
      const [[{ headers }]] = await Promise.all([once(socket, 'upgrade'), once(socket, 'open')]);
      return { socket, header: headers['tickwright-replay'] };
    };
    const { socket, header } = await connect();
    expect(header).toBe('from-start');
    socket.send('{}');
    await once(socket, 'message');
    socket.terminate();
    await expect.poll(() => connect().then((next) => next.socket.close(1000) ?? next.header)).toBe('midway');
  });
});

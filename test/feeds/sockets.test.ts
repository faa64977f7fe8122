import { from } from 'rxjs';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { LiveFeed } from '../../src/feeds/live-feed.js';
import { tickwright } from '../support/command.js';
import { decoded, recordFeed, scriptedVenue } from '../support/scripted-venue.js';
import { at, offer, run, trade } from '../support/ticks.js';

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

const START_MS = Date.parse(at(0));
const binanceTrade = (t, p, q, T = START_MS) => ({ e: 'trade', s: 'X', t, p: String(p), q: String(q), T });
const binanceQuote = (u, a) => ({ u, s: 'X', b: '1', B: '1', a: String(a), A: '1' });

/** A feed whose venue sends each list of frames on a connection of its own, and cuts all but the last. */
async function acrossDrops(feed, ...lists) {
  const venue = await scriptedVenue();
  const record = recordFeed({ feed, url: venue.url });
  for (const [index, frames] of lists.entries()) {
    const { send, read, socket } = await venue.connection(index);
    send(...frames);
    await read();
    if (index < lists.length - 1) socket.terminate();
  }
  record.feed.stop();
  await record.ended;
  return record;
}

describe('a connection', () => {
  test('one tick and then only pongs: stale, and subscribed again, ever more patiently', async () => {
    const venue = await scriptedVenue(({ send }, index) => index === 0 && send(trade(10, 1)));
    const { states } = recordFeed({ feed: 'json', url: venue.url, times: { staleAfterMs: 100, pingIntervalMs: 5000 } });
    const { requests } = await venue.connection(4);
    await expect.poll(() => requests).toEqual([{ action: 'subscribe', symbols: ['*'] }]);
    const silences = states
      .filter(({ state }) => state === 'stale')
      .map(({ reason }) => Number(reason.match(/[\d.]+/)));
    for (const [index, least] of [0.1, 0.2, 0.4, 0.8].entries()) expect(silences[index]).toBeGreaterThanOrEqual(least);
  });

  test('a socket that answers no pings is replaced', async () => {
    const venue = await scriptedVenue(undefined, { autoPong: false });
    const { states } = recordFeed({ feed: 'json', url: venue.url, times: { pingIntervalMs: 20 } });
    await venue.connection(1);
    expect(states.find(({ reason }) => reason).reason).toContain('no answer to pings');
  });

  test('a clean close by the server is a drop like any other, and gives a gap', async () => {
    const venue = await scriptedVenue(({ socket, send }, index) => (index ? send(trade(10, 1)) : socket.close(1000)));
    const record = recordFeed({ feed: 'json', url: venue.url });
    await expect.poll(record.ticks).toHaveLength(1);
    expect(record.gaps()).toEqual([{ reason: expect.stringContaining('code 1000') }]);
    expect(record.feed.reconnects).toBe(1);
  });

  test.each([
    [503, 'tried again'],
    [401, 'final'],
  ])('HTTP status %i is %s', async (status) => {
    let attempts = 0;
    const venue = await scriptedVenue(undefined, { verifyClient: (_, done) => done(++attempts > 2, status) });
    const record = recordFeed({ feed: 'json', url: venue.url });
    if (status === 503) await venue.connection();
    else expect((await record.ended).message).toContain('HTTP status 401');
    expect(attempts).toBe(status === 503 ? 3 : 1);
  });

  test("Binance's HTTP status 451 is a block of the region, and no fault of any key", async () => {
    const venue = await scriptedVenue(undefined, { verifyClient: (_, done) => done(false, 451, 'Unavailable') });
    const { message } = await recordFeed({ feed: 'binance', url: venue.url }).ended;
    expect(message).toMatch(/451.*blocks.*region/);
    expect(message).not.toContain('key');
  });

  test('junk is counted, and the ticks around it are kept', async () => {
    const junk = ['{"time":', 'null', '[7]', trade('abc', 1), trade(1, 1, { time: 'soon' }), { type: 'bar' }];
    const { ticks, skipped, notices } = await decoded('json', [trade(10, 1), ...junk, [null, trade(11, 1)]]);
    expect(ticks.map(({ price }) => price)).toEqual([10, 11]);
    expect(skipped).toEqual({ 'bad-row': 7 });
    expect(notices).toHaveLength(1);
  });

  test('a consumer that stalls pauses the socket, and loses nothing', async () => {
    const frame = JSON.stringify(Array(1000).fill(offer(1, 1)));
    const venue = await scriptedVenue(({ send }) => send(...Array(300).fill(frame)));
    const feed = new LiveFeed({ feed: 'json', url: venue.url });
    let [ticks, holds] = [0, []];
    const subscription = feed.ticks().subscribe((batch) => {
      ticks += batch.length;
      holds?.push(batch.backpressure.hold());
    });
    await expect.poll(() => feed.pauses).toBe(1);
    expect(feed.intake.queue.ticks).toBeLessThan(220_000);
    for (const release of holds) release();
    holds = undefined;
    await expect.poll(() => ticks).toBe(300_000);
    subscription.unsubscribe();
  });
});

describe('repeats, gaps and times', () => {
  test('a trade that comes again after a drop counts once', async () => {
    const [first, second, third] = [binanceTrade(1, 10, 1), binanceTrade(2, 20, 1), binanceTrade(3, 30, 2)];
    const record = await acrossDrops('binance', [first, second], [second, third, binanceQuote(1, 5)]);
    expect((await run(from(record.batches), { engine: 'cpu' })).rows).toMatchObject([{ vwap: 22.5 }]);
    expect(record.skipped()).toEqual({ repeated: 1 });
  });

  test('look-alikes with different ids, or from different exchanges, both count', async () => {
    expect((await decoded('binance', [binanceTrade(1, 10, 1), binanceTrade(2, 10, 1)])).ticks).toHaveLength(2);
    const alpacaTrade = (x) => ({ T: 't', S: 'X', i: 1, x, p: 10, s: 1, t: at(0) });
    expect((await decoded('alpaca', [['V', 'D', 'V'].map(alpacaTrade)])).ticks).toHaveLength(2);
  });

  test('ids 1, 2, a drop and 5 give a gap of 2 trades', async () => {
    const record = await acrossDrops(
      'binance',
      [binanceTrade(1, 1, 1), binanceTrade(2, 1, 1)],
      [binanceTrade(5, 1, 1)],
    );
    expect(record.gaps().filter(({ symbol }) => symbol)).toMatchObject([{ symbol: 'X', missedTrades: 2 }]);
  });

  test.each([
    ['seconds behind', 30_000],
    ['seconds ahead of', -30_000],
    ['years ahead of', -1e11],
  ])("a quote with no time, when this machine's clock is %s the venue's", async (_, offsetMs) => {
    const venueMs = Date.now() + offsetMs;
    const venue = await scriptedVenue();
    const record = recordFeed({ feed: 'binance', url: venue.url });
    const { send, read } = await venue.connection();
    let steadyMs = performance.now();
    vi.spyOn(performance, 'now').mockImplementation(() => steadyMs);
    send(binanceQuote(1, 9), binanceTrade(1, 10, 1, venueMs), binanceQuote(2, 9), binanceTrade(2, 20, 1, venueMs + 1));
    await read();
    steadyMs += 10_500;
    send(binanceQuote(3, 9), binanceTrade(3, 30, 1, venueMs + 10_400), binanceQuote(4, 9));
    await read();
    record.feed.stop();
    await record.ended;
    const { rows, batches } = await run(from(record.batches), { engine: 'cpu', windows: ['10s'] });
    expect(rows.map(({ vwap, time }) => [vwap, Date.parse(time) - venueMs])).toEqual([
      [10, 0],
      [30, 10_400],
    ]);
    expect(batches.filter(({ counts }) => counts.late > 0)).toEqual([]);
    expect(record.skipped()).toEqual({ 'no-time': 1 });
  });

  test('a tick from the future, an official price and a cancellation are skipped', async () => {
    const base = { T: 't', S: 'X', p: 10, s: 1, t: at(0) };
    const frame = [
      { ...base, t: new Date(Date.now() + 600_000) },
      { ...base, c: ['@', 'M'] },
      { ...base, T: 'x' },
      base,
    ];
    const { ticks, skipped } = await decoded('alpaca', [frame]);
    expect(ticks).toHaveLength(1);
    expect(skipped).toEqual({ 'future-time': 1, 'sale-condition': 1, corrected: 1 });
  });

  test("Massive's fractions of a share count, and lots become shares", async () => {
    const frame = [
      { ev: 'T', sym: 'X', p: 10, s: 0, ds: '0.25', t: START_MS },
      { ev: 'Q', sym: 'X', ap: 10, as: 3, t: START_MS },
    ];
    const { ticks } = await decoded('massive', [frame], { quoteSizeMultiplier: 100 });
    expect(ticks).toMatchObject([{ size: 0.25 }, { askSize: 300 }]);
  });
});

describe("venues' rules", () => {
  const KEY = 'Zq7xK4mW9pLr2Vn8Tb5c';

  test.each([
    ['alpaca', { APCA_API_KEY_ID: 'some-id', APCA_API_SECRET_KEY: KEY }, { T: 'error', code: 402, msg: `bad ${KEY}` }],
    // So long a text is cut, and here in the middle of the key.
    [
      'massive',
      { MASSIVE_API_KEY: KEY },
      { ev: 'status', status: 'auth_failed', message: `${'no '.repeat(16)}${KEY}` },
    ],
  ])('a wrong key for %s: one error, no retry, and the key in no log', async (feed, env, refusal) => {
    const venue = await scriptedVenue(({ socket, send }) => socket.on('message', () => send([refusal])));
    const args = ['serve', '--feed', feed, '--url', venue.url, '--port', 0, '--engine', 'cpu'];
    const { status, stdout, stderr } = await tickwright(args, { env });
    expect(status).toBe(2);
    expect(stderr.match(/refused us.*_KEY/g)).toHaveLength(1);
    expect(stdout + stderr).not.toContain(KEY.slice(0, 6));
    expect(venue.connections).toHaveLength(1);
    expect(JSON.stringify(venue.connections[0].requests)).toContain(KEY);
  });

  test("Binance's limit of streams spreads 600 symbols over two sockets", async () => {
    const symbols = Array.from({ length: 600 }, (_, index) => `S${index}`);
    const venue = await scriptedVenue();
    recordFeed({ feed: 'binance', url: venue.url, symbols });
    const streams = () => venue.connections.map(({ requests }) => requests.flatMap(({ params }) => params));
    await expect.poll(() => new Set(streams().flat()).size).toBe(1200);
    expect(streams().map(({ length }) => length)).toEqual(expect.arrayContaining([1024, 176]));
  });

  test("Alpaca's 'slow client' reconnects, and Kraken goes on without one wrong pair", async () => {
    const venue = await scriptedVenue(
      ({ send }, index) => index === 0 && send([{ T: 'error', code: 407, msg: 'slow' }]),
    );
    recordFeed({ feed: 'alpaca', url: venue.url });
    await venue.connection(1);
    const refusal = { method: 'subscribe', success: false, error: 'Currency pair not supported NO/PE' };
    const { notices } = await decoded('kraken', [refusal, refusal], { symbols: ['BTC/USD', 'NO/PE'] });
    expect(notices).toEqual([expect.stringContaining('NO/PE')]);
  });
});

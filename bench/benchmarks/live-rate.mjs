import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { lastValueFrom, reduce } from 'rxjs';
import { WebSocketServer } from 'ws';
import { generateMarket, indicators, pulled, rowsOf } from '../../dist/index.js';
import { alpacaFrames, inScratchFolder, sendAll, serveAlpaca, subscribe } from '../live.mjs';
import { inTurns, median, verdict, withSpread } from '../timing.mjs';
import { MAIN, releaseCommand } from '../workload.mjs';

export const title = 'Live, Alpaca frames, journal on, one subscriber to bargains';

/** The frames are made beforehand and held in memory, so that the venue is never the limit. */
const MAX_TICKS = 4_000_000;

const BARE_LOOP = `
  const socket = new (require('ws'))(process.argv[1]);
  let left = Number(process.argv[2]);
  socket.on('message', (frame) => {
    left -= JSON.parse(frame).length;
    if (left === 0) socket.send('done', () => process.exit());
  });`;

const tally = (total, rows) => ({
  count: total.count + rows.length,
  vwapSum: rows.reduce((sum, { vwap }) => sum + vwap, total.vwapSum),
  last: rows.at(-1) ?? total.last,
});
const NO_ROWS = { count: 0, vwapSum: 0 };

export async function measure({ ticks: askedTicks, runs, device }) {
  const ticks = Math.min(askedTicks, MAX_TICKS);
  const market = { symbols: 640, ticks, seed: 1, startUs: Date.UTC(2025, 0, 15, 14, 30) * 1000 };
  const frames = alpacaFrames(market);
  const expected = await lastValueFrom(
    pulled(() => generateMarket(market)).pipe(
      indicators({ engine: 'cpu', windows: [64] }),
      reduce((total, batch) => tally(total, rowsOf(batch, 'bargains')), NO_ROWS),
    ),
  );
  const venue = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  await once(venue, 'listening');
  const url = `ws://127.0.0.1:${venue.address().port}`;

  async function rateOf(socket, done) {
    const startMs = performance.now();
    await Promise.all([sendAll(socket, frames), done]);
    return ticks / (performance.now() - startMs) / 1000;
  }

  async function bare() {
    spawn(process.execPath, ['--eval', BARE_LOOP, url, ticks], { cwd: import.meta.dirname, stdio: 'inherit' });
    const [socket] = await once(venue, 'connection');
    return rateOf(socket, once(socket, 'message'));
  }

  async function served(journal, main) {
    const [[socket], server] = await Promise.all([
      once(venue, 'connection'),
      serveAlpaca(url, journal, device, { main }),
    ]);
    const received = [];
    const client = await subscribe(server.url, 'bargains', (frame) => {
      received.push(frame);
      if (frame.includes(`"${expected.last.time}","symbol":"${expected.last.symbol}"`, -400)) client.emit('last');
    });
    const rate = await rateOf(socket, once(client, 'last', { signal: AbortSignal.timeout(300_000) }));
    await server.stop();
    const { count, vwapSum } = received.reduce((total, frame) => tally(total, JSON.parse(frame)), NO_ROWS);
    if (count !== expected.count || !(Math.abs(vwapSum / expected.vwapSum - 1) < 1e-9))
      throw new Error(`The subscriber's ${count} bargains are not the backtest's ${expected.count}.`);
    return rate;
  }

  const servers = [await releaseCommand(), MAIN].map(
    (main) => () => inScratchFolder((journal) => served(journal, main)),
  );
  const [bareRates, releaseRates, ourRates] = await inTurns(runs, [bare, ...servers]);
  venue.close();
  const ratio = median(ourRates) / median(releaseRates);
  return {
    headers: [
      `${ticks} ticks, ${expected.count} bargains`,
      'Million ticks a second',
      "Times release 0.1's",
      'At least',
    ],
    rows: [
      ['ws and JSON.parse alone', withSpread(bareRates), '', ''],
      ['Release 0.1', withSpread(releaseRates), '', ''],
      ['tickwright serve', withSpread(ourRates), ratio.toFixed(2), `1: ${verdict(ratio >= 1)}`],
    ],
  };
}

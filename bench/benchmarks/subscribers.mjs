import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { inScratchFolder, latencyBoundMs, megabytes, pacedVenue, serveAlpaca, subscribe } from '../live.mjs';

export const title = '200 subscribers to the bargains of 10,000 ticks a second, with and without one that stalls';

const SUBSCRIBERS = 200;
const SECONDS = 20;
/** Small enough that the stalled subscriber falls out of it within the run. */
const HISTORY_ROWS = 50_000;

async function serveAll(journal, device, hasStalled) {
  const venue = await pacedVenue(10_000);
  const server = await serveAlpaca(venue.url, journal, device, { flags: ['--history-rows', HISTORY_ROWS] });
  const bytes = Array(SUBSCRIBERS - Number(hasStalled)).fill(0);
  let gaps = 0;
  const readers = await Promise.all(
    bytes.map((_, index) =>
      subscribe(server.url, 'bargains', (frame) => {
        bytes[index] += frame.length;
        gaps += Number(frame.subarray(0, 20).includes('"gap"'));
      }),
    ),
  );
  const stalled = hasStalled
    ? await subscribe(server.url, 'rows', (frame) => frame.includes('"gap"') && stalled.emit('gap'))
    : undefined;
  stalled?.pause();
  venue.begin();
  await delay(3000);
  const before = await server.metrics();
  await delay(1000 * SECONDS);
  const after = await server.metrics();
  stalled?.resume();
  if (stalled) await once(stalled, 'gap', { signal: AbortSignal.timeout(30_000) });
  await Promise.all([...readers.map((socket) => once(socket, 'close')), server.stop()]);
  venue.close();
  if (gaps > 0 || bytes[0] === 0 || new Set(bytes).size > 1)
    throw new Error('The subscribers did not all get every row.');
  return [
    hasStalled ? 'One stalled, which got a gap' : 'All reading',
    ...[0.5, 0.99].map((share) => `≤ ${latencyBoundMs(before, after, share)} ms`),
    megabytes(after).toFixed(0),
    ((bytes[0] * bytes.length) / 2 ** 20).toFixed(0),
  ];
}

export async function measure({ device }) {
  const rows = [];
  for (const hasStalled of [false, true])
    rows.push(await inScratchFolder((journal) => serveAll(journal, device, hasStalled)));
  return { headers: ['', 'Median', 'p99', 'Memory, MB', 'Sent, MB'], rows };
}

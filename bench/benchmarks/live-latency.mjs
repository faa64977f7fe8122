import { setTimeout as delay } from 'node:timers/promises';
import { backtest } from '../../dist/index.js';
import { inScratchFolder, latencyBoundMs, megabytes, pacedVenue, serveAlpaca, subscribe, ticksIn } from '../live.mjs';
import { hasManyCores, median, verdict } from '../timing.mjs';

export const title = 'Live at 100,000 ticks a second, journal on, one subscriber to bargains';

const RATE = 100_000;
const MOST_P99_MS = hasManyCores ? 5 : 10;
/** The compiler and the device's first launch are left out. */
const SETTLING_MS = 5000;
const READINGS = 40;

function countRows(frame) {
  let count = 0;
  for (let at = frame.indexOf('"seq"'); at >= 0; at = frame.indexOf('"seq"', at + 100)) count++;
  return count;
}

async function watch(journal, { seconds, device }) {
  const venue = await pacedVenue(RATE);
  const server = await serveAlpaca(venue.url, journal, device);
  let bargains = 0;
  await subscribe(server.url, 'bargains', (frame) => {
    bargains += countRows(frame);
  });
  venue.begin();
  await delay(SETTLING_MS);
  const readings = [];
  for (let reading = 0; reading <= READINGS; reading++) {
    if (reading > 0) await delay((1000 * seconds) / READINGS);
    readings.push({ ...(await server.metrics()), atMs: performance.now() });
  }
  await server.stop();
  venue.close();
  const expected = (await backtest(journal, { windows: [64], engine: 'cpu' })).windows[64].bargains;
  if (bargains !== expected)
    throw new Error(`The subscriber got ${bargains} bargains, and the journal has ${expected}.`);
  return readings;
}

export async function measure(options) {
  const readings = await inScratchFolder((journal) => watch(journal, options));
  const [first, last] = [readings[0], readings.at(-1)];
  const rate = (1000 * (ticksIn(last) - ticksIn(first))) / (last.atMs - first.atMs);
  const [p50, p99] = [0.5, 0.99].map((share) => latencyBoundMs(first, last, share));
  const quarter = (index) =>
    median(readings.slice((index * READINGS) / 4, ((index + 1) * READINGS) / 4).map(megabytes));
  const [early, late] = [quarter(1), quarter(3)];
  return {
    headers: [`Over ${options.seconds} s`, 'Measured', 'Target', ''],
    rows: [
      ['Ticks a second', rate.toFixed(0), String(RATE), verdict(rate > 0.98 * RATE)],
      ["A batch's first frame received to its rows sent, median", `≤ ${p50} ms`, '', ''],
      ['The same, p99', `≤ ${p99} ms`, `${MOST_P99_MS} ms`, verdict(p99 <= MOST_P99_MS)],
      [
        'Memory, second and last quarter',
        `${early.toFixed(0)}, ${late.toFixed(0)} MB`,
        'within 10%',
        verdict(late < 1.1 * early),
      ],
    ],
  };
}

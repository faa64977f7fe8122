import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { seededRandom } from '../../dist/support/random.js';
import { exitOnSignals, removeAtExit } from '../interrupts.mjs';
import { inScratchFolder, startCommand, ticksIn } from '../live.mjs';
import { audit } from '../soak/audit.mjs';
import { faultyWebhook, subscriberFaults, witness } from '../soak/consumers.mjs';
import { faultyVenue, SYMBOLS, TICKS_PER_SECOND } from '../soak/venue.mjs';
import { median, verdict } from '../timing.mjs';

export const title = `Live with faults: ${TICKS_PER_SECOND} ticks a second over ${SYMBOLS} symbols, journal on`;

const SEED = Number(process.env.FAULT_SEED ?? 1);
const COMPUTATION = {
  windows: ['64', '30s', 'session'],
  // Gaps come so often that the first is mostly silent, which a backtest has to get right too.
  rules: [{ name: 'strict' }, { name: 'partial', allowPartial: true, cooldown: '5m' }],
};
/** The mean seconds between two faults of a kind, in a run of ten minutes or more. */
const PAUSES = {
  drop: 180,
  close: 300,
  stall: 300,
  repeat: 20,
  junk: 20,
  visitors: 10,
  'stalled subscriber': 120,
  'webhook outage': 90,
};
/** As shares of the run. They come early, so that the last process lives long enough to show a leak. */
const KILLS = [0.015, 0.04, 0.08];
const PERIODS = 6;
const SAMPLES = 720;
const MAX_GROWTH = 1.1;

async function writeConfig(folder, venue, webhook, device) {
  const { windows, rules } = COMPUTATION;
  const inKebabCase = (key) => key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  const config = {
    feed: 'alpaca',
    url: venue.url,
    journal: join(folder, 'journal'),
    device,
    window: windows,
    indicator: ['rsi:14@5s'],
    'stale-after': '3s',
    rules: rules.map((rule) => Object.fromEntries(Object.entries(rule).map(([key, is]) => [inKebabCase(key), is]))),
    destinations: [{ name: 'hook', type: 'webhook', url: webhook.url }],
  };
  await writeFile(join(folder, 'soak.yaml'), JSON.stringify(config));
  return join(folder, 'soak.yaml');
}

/** Causes each fault again and again, until `signal`. Gives their counts. */
function causeFaults(faults, seconds, signal) {
  const keepCausing = async ([name, cause], index) => {
    const random = seededRandom(100 * SEED + index);
    const pauseMs = () => 2000 * PAUSES[name] * Math.min(1, seconds / 600) * random();
    let count = 0;
    for (; await delay(pauseMs(), true, { signal }).catch(() => false); count++) cause();
    return [name, count];
  };
  return Promise.all(Object.entries(faults).map(keepCausing));
}

async function watch(server, lengthMs) {
  const [samples, startMs] = [[], performance.now()];
  for (let atMs = 0; atMs < lengthMs || samples.length < 2 * PERIODS; atMs = performance.now() - startMs) {
    samples.push({ ...(await server.metrics()), atMs: performance.now() - startMs });
    await delay(Math.max(250, lengthMs / SAMPLES));
  }
  return samples;
}

async function awaitDelivery(server) {
  const waiting = async () => (await server.metrics())['queued_alerts{destination="hook"}'];
  for (let tries = 0; tries < 180 && (await waiting()) > 0; tries++) await delay(1000);
}

async function runWithFaults(folder, { seconds, device }) {
  const [venue, webhook] = [await faultyVenue(SEED), await faultyWebhook(seededRandom(SEED))];
  const args = ['serve', '--config', await writeConfig(folder, venue, webhook, device)];
  const witnesses = [];
  async function start() {
    const started = await startCommand(args);
    witnesses.push(await witness(started.url));
    return started;
  }

  let server = await start();
  const [startMs, calm] = [performance.now(), new AbortController()];
  const msUntil = (share) => startMs + 1000 * seconds * share - performance.now();
  const faults = { ...venue.faults, ...webhook.faults, ...subscriberFaults(() => server.url, seededRandom(SEED + 1)) };
  const counting = causeFaults(faults, seconds, calm.signal);
  for (const share of KILLS) {
    await delay(Math.max(2000, msUntil(share)));
    server.signal('SIGKILL');
    await server.stop().catch(() => {});
    server = await start();
  }
  const samples = await watch(server, Math.max(10_000, msUntil(1)));
  calm.abort();
  venue.close();
  await delay(2000);
  await awaitDelivery(server);
  await server.stop();
  webhook.close();
  const heard = await Promise.all(witnesses.map(({ ended }) => ended));
  for (const { problem } of heard) if (problem) throw new Error(`A subscriber was told ${JSON.stringify(problem)}.`);
  const published = heard.map(({ digest }) => digest);
  return { samples, faults: await counting, published, connections: venue.connections, alertIds: webhook.ids };
}

function memoryTable(samples) {
  const periods = Array.from({ length: PERIODS }, (_, index) =>
    samples.filter((_, at) => Math.floor((PERIODS * at) / samples.length) === index),
  );
  const megabytes = (period, name) => period.map((sample) => sample[`${name}_memory_bytes`] / 2 ** 20);
  const shown = (values) => `${median(values).toFixed(1)} (${Math.max(...values).toFixed(1)})`;
  const growth = (name) => {
    const [middle, last] = [PERIODS / 2 - 1, PERIODS - 1].map((index) => median(megabytes(periods[index], name)));
    return `${(last / middle).toFixed(2)}, ${verdict(last <= MAX_GROWTH * middle)}`;
  };
  const rows = periods.map((period) => {
    const [first, last] = [period[0], period.at(-1)];
    return [
      [first, last].map(({ atMs }) => (atMs / 60_000).toFixed(1)).join(' to '),
      ((1000 * (ticksIn(last) - ticksIn(first))) / (last.atMs - first.atMs)).toFixed(0),
      shown(megabytes(period, 'resident')),
      shown(megabytes(period, 'device')),
    ];
  });
  return {
    headers: ['Minutes of the last process', 'Ticks a second', 'Host MiB (most)', 'Device MiB (most)'],
    rows: [...rows, [`Last over third, target ${MAX_GROWTH}`, '', growth('resident'), growth('device')]],
  };
}

function outcomeTable({ samples, faults, published, connections, alertIds }, { ticks, unseenRows, alerts }) {
  const metrics = (prefix) =>
    Object.entries(samples.at(-1))
      .filter(([name]) => name.startsWith(prefix))
      .map(([name, value]) => `${value} ${/"(.*)"/.exec(name)?.[1] ?? ''}`.trim())
      .join(', ');
  const rows = [
    ...[['kill -9', KILLS.length], ...faults].map(([name, count]) => [`Fault: ${name}`, count]),
    ['Ticks sent', `${connections.at(-1).end}, on ${connections.length} connections`],
    ['Ticks in the journal, each once', ticks],
    ["Rows received, all the backtest's", published.reduce((sum, digest) => sum + digest.rows, 0)],
    ['Rows in the journal that a kill kept back', unseenRows],
    ["Alerts delivered, exactly the backtest's", `${alerts}, and ${alertIds.length - alerts} repeats`],
    ...['skipped_total', 'gaps_total', 'delivery_failures_total', 'divergences_total', 'on_device'].map((name) => [
      `Last process: ${name}`,
      metrics(name),
    ]),
  ];
  return { headers: [`Seed ${SEED}`, ''], rows: rows.map((row) => row.map(String)) };
}

export function measure(options) {
  exitOnSignals();
  process.env.TICKWRIGHT_WEBHOOK_SECRET = 'soak';
  return inScratchFolder(async (folder) => {
    removeAtExit(folder);
    const run = await runWithFaults(folder, options);
    return [outcomeTable(run, await audit(join(folder, 'journal'), COMPUTATION, run)), memoryTable(run.samples)];
  });
}

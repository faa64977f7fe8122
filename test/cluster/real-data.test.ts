import { expect } from 'vitest';
import { readTicks } from '../../src/index.js';
import { valuesOf } from '../../src/market/values.js';
import { bargainAlerts } from '../../src/rules/alerts.js';
import { expectStatus, natsServer } from '../support/cluster.js';
import { startServer } from '../support/command.js';
import { feedClient } from '../support/feed-client.js';
import { realData, testWithRealData } from '../support/files.js';
import { scriptedVenue } from '../support/scripted-venue.js';
import { expectSameRows, run, ticksOf } from '../support/ticks.js';

const WINDOWS = ['4', '10s', 'session'];
const RULE = { minGapBps: 1, cooldown: '20s' };
const INDICATORS = ['bars@10s', 'vwap_bands'];
const FRAME_TICKS = 250;

/** Three workers, an ingest and a gateway, as the real commands. `disturb` runs while IBM's file streams through. */
async function expectTheBacktest(disturb) {
  const file = realData('ibm-streams/TradesAndQuotes.csv.gz');
  const { rows, batches } = await run(readTicks(file), {
    engine: 'cpu',
    windows: WINDOWS,
    rules: [RULE],
    indicators: INDICATORS,
  });
  const [alerts, ticks] = [batches.flatMap(bargainAlerts), ticksOf(batches.map((batch) => batch.ticks))];
  const [nats, venue] = [await natsServer(), await scriptedVenue(undefined, { isWhole: true })];
  const member = (...args) => startServer([...args, '--nats', nats.url]);
  const options = ['--window', WINDOWS, '--min-gap-bps', RULE.minGapBps, '--cooldown', RULE.cooldown];
  options.push(...INDICATORS.flatMap((name) => ['--indicator', name]));
  const startWorker = (partitions) => member('serve', '--feed', 'nats', '--partitions', partitions, ...options);
  const [ingest, gateway, ...workers] = await Promise.all([
    member('ingest', '--feed', 'json', '--url', venue.url, '--partition-count', 5),
    member('gateway'),
    ...['0-1', '2,4', '3'].map(startWorker),
  ]);
  const client = await feedClient(gateway.url, { channels: ['rows', 'indicators', 'alerts', 'status'] });
  const { send } = await venue.connection();
  const sendFrames = (count) => {
    for (let frame = 0; frame < count && ticks.length > 0; frame++) send(ticks.splice(0, FRAME_TICKS));
  };
  /** Resolves as the first of their rows arrives, and so while most are on their way. */
  async function inMidStream() {
    const before = client.of('row').length;
    sendFrames(12);
    await client.got('row', before + 1);
    sendFrames(8);
  }

  await disturb({ nats, workers, startWorker, client, inMidStream });
  sendFrames(Infinity);
  await client.got('row', rows.length);
  const quotes = batches.reduce((sum, { counts }) => sum + counts.offers, 0);
  await expectStatus(client, { state: 'live', engine: 'opencl', quotes });
  for (const server of [ingest, ...workers, gateway]) expect((await server.stop()).status).toBe(0);
  await client.closed;
  expectSameRows(client.of('row'), rows);
  const byId = (list) => list.map(({ type, seq, ...alert }) => alert).sort((a, b) => a.id.localeCompare(b.id));
  expect(alerts.length).toBeGreaterThan(100);
  expect(byId(client.of('alert'))).toEqual(byId(alerts));
  const bySymbol = (values) =>
    values
      .toSorted((a, b) => (a.symbol < b.symbol ? -1 : Number(a.symbol > b.symbol)))
      .map(({ symbol, time, indicator, over, values }) => JSON.stringify([symbol, time, indicator, over, values]));
  expect(client.of('indicator').length).toBeGreaterThan(1000);
  expect(bySymbol(client.of('indicator'))).toEqual(bySymbol(batches.flatMap(valuesOf)));
  expect(client.of('gap')).toEqual([]);
}

testWithRealData("three workers give one backtest's rows and alerts", () => expectTheBacktest(() => {}));

testWithRealData('they still do when a worker is killed, and when the broker is', () =>
  expectTheBacktest(async ({ nats, workers, startWorker, client, inMidStream }) => {
    await inMidStream();
    await inMidStream();
    await workers[0].stop('SIGKILL');
    await expectStatus(client, { state: 'reconnecting', reason: 'no worker answers for partition 0, 1' });
    await inMidStream();
    workers[0] = await startWorker('0-1');
    await inMidStream();
    await nats.kill();
    await expectStatus(client, { reason: 'NATS is away' });
    await nats.restart();
  }),
);

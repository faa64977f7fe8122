import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { lastValueFrom, reduce } from 'rxjs';
import { WebSocketServer } from 'ws';
import { Appender } from '../../dist/cluster/appender.js';
import { Broker } from '../../dist/cluster/broker.js';
import { startBroker } from '../../dist/cluster/local-broker.js';
import { parsePartitions, sharePartitions } from '../../dist/cluster/partitions.js';
import { Registry } from '../../dist/cluster/registry.js';
import { Stream } from '../../dist/cluster/stream.js';
import { TickSplitter } from '../../dist/cluster/tick-records.js';
import { generateMarket, indicators, pulled } from '../../dist/index.js';
import { forEachRow } from '../../dist/market/rows.js';
import { findNatsServer } from '../../scripts/programs.mjs';
import { exitOnSignals, removeAtExit } from '../interrupts.mjs';
import { alpacaFrames, inScratchFolder, sendAll, startCommand, ticksIn } from '../live.mjs';
import { inTurns, median, withSpread } from '../timing.mjs';

export const title = 'A cluster on one machine: 10,000 symbols, 8 partitions, window 64, each stage timed by itself';

const WORKER_COUNTS = [1, 2, 4];
const PARTITIONS = parsePartitions('all', 8);
const MAX_TICKS = 10_000_000;
const MAX_INGESTED_TICKS = 2_000_000;
const MARKET = { symbols: 10_000, seed: 1, startUs: Date.UTC(2025, 0, 15, 14, 30) * 1000, ticksPerSecond: 1_000_000 };

function withBroker(work) {
  return inScratchFolder(async (store) => {
    const { child, url } = await startBroker({ program: findNatsServer(), store });
    removeAtExit(store);
    return work(url).finally(() => child.stop());
  });
}

/** Million ticks a second, from `begin` until the members' metrics show them all. */
async function rateOf(ticks, members, begin) {
  const startMs = performance.now();
  await begin();
  const done = async () =>
    (await Promise.all(members.map(({ metrics }) => metrics()))).reduce((sum, one) => sum + ticksIn(one), 0);
  while (members.length > 0 && (await done()) < ticks) await delay(20);
  return ticks / (performance.now() - startMs) / 1000;
}

async function timeIngest(nats, frames, ticks) {
  const venue = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  await once(venue, 'listening');
  const args = ['ingest', '--feed', 'alpaca', '--url', `ws://127.0.0.1:${venue.address().port}`, '--nats', nats];
  const [[socket], ingest] = await Promise.all([once(venue, 'connection'), startCommand(args, /Listening/)]);
  const rate = await rateOf(ticks, [ingest], () => sendAll(socket, frames));
  await ingest.stop();
  venue.close();
  return rate;
}

/** The workers and the gateway are started, and then held with SIGSTOP until their turn. */
async function timeStages(nats, workerCount, { records, ticks, published, device }) {
  const broker = await Broker.open({ nats: [nats] }, console, async (opened) => opened);
  await new Registry(broker).establish(
    { partitionCount: PARTITIONS.length, zone: 'UTC', feed: 'alpaca' },
    { rowBufferMb: 512 },
  );
  const worker = ['serve', '--feed', 'nats', '--nats', nats, '--window', 64, '--device', device];
  const [gateway, ...workers] = await Promise.all([
    startCommand(['gateway', '--nats', nats], /Listening/),
    ...sharePartitions(PARTITIONS.length, workerCount).map((share) =>
      startCommand([...worker, '--partitions', share], /is live/),
    ),
  ]);
  const signal = (members, name) => members.map((member) => member.signal(name));
  signal([gateway, ...workers], 'SIGSTOP');
  const streams = (kind) => PARTITIONS.map((partition) => new Stream(broker, kind, partition));
  const store = async (stream, partition) => {
    const appender = await Appender.open(stream);
    for (const split of records) if (split[partition]) await appender.append(split[partition]);
  };
  const rates = {
    broker: await rateOf(ticks, [], () => Promise.all(streams('ticks').map(store))),
    workers: await rateOf(ticks, workers, () => signal(workers, 'SIGCONT')),
    gateway: await rateOf(ticks, [gateway], () => signal([gateway], 'SIGCONT')),
  };
  const { published_total: total } = await gateway.metrics();
  if (total !== published)
    throw new Error(`The gateway published ${total} rows and alerts, and a backtest gives ${published}.`);
  const busiest = Math.max(...(await Promise.all(workers.map(({ metrics }) => metrics()))).map(ticksIn)) / ticks;
  const bytesOf = async (kind) =>
    (await Promise.all(streams(kind).map((stream) => stream.state()))).reduce((sum, { bytes }) => sum + bytes, 0) /
    ticks;
  const bytes = [await bytesOf('ticks'), await bytesOf('rows')];
  await Promise.all([gateway, ...workers].map(({ stop }) => stop()));
  await broker.close();
  return { ...rates, busiest, bytes };
}

function countPublished(market) {
  const add = (count, batch) => {
    let rows = 0;
    forEachRow(batch, 'quotes', () => rows++);
    return count + rows + batch.signals.filter(({ isAlert }) => isAlert).length;
  };
  const compute = indicators({ engine: 'cpu', windows: [64], rules: [{}] });
  return lastValueFrom(pulled(() => generateMarket(market)).pipe(compute, reduce(add, 0)));
}

export async function measure({ ticks: askedTicks, runs, device }) {
  exitOnSignals();
  const [ticks, ingested] = [MAX_TICKS, MAX_INGESTED_TICKS].map((most) => Math.min(askedTicks, most));
  const splitter = new TickSplitter(PARTITIONS.length, PARTITIONS);
  const records = Array.from(generateMarket({ ...MARKET, ticks }), (batch) =>
    splitter.split({ ...batch, tradeId: new Float64Array(batch.length) }),
  );
  const work = { records, ticks, device, published: await countPublished({ ...MARKET, ticks }) };
  const frames = alpacaFrames({ ...MARKET, ticks: ingested });
  const [ingestRates, ...results] = await inTurns(runs, [
    () => withBroker((nats) => timeIngest(nats, frames, ingested)),
    ...WORKER_COUNTS.map((count) => () => withBroker((nats) => timeStages(nats, count, work))),
  ]);
  const column = (list, name) => list.map((result) => result[name]);
  const [tickBytes, rowBytes] = results[0][0].bytes.map((bytes) => `${bytes.toFixed(0)} bytes a tick`);
  return {
    headers: [`${ticks} ticks`, 'Million ticks a second', ''],
    rows: [
      ['Ingest, from Alpaca frames', withSpread(ingestRates), ''],
      ['Broker, storing ticks', withSpread(column(results.flat(), 'broker')), tickBytes],
      ...results.map((list, index) => [
        `Workers: ${WORKER_COUNTS[index]}`,
        withSpread(column(list, 'workers')),
        `the busiest has ${(100 * median(column(list, 'busiest'))).toFixed(0)}%`,
      ]),
      ['Gateway, no subscriber', withSpread(column(results.flat(), 'gateway')), rowBytes],
    ],
  };
}

import { expect, test } from 'vitest';
import { partitionOf } from '../../src/cluster/partitions.js';
import { clusterParts, openBroker } from '../support/cluster.js';
import { feedClient } from '../support/feed-client.js';
import { bargainAt, labelsOf } from '../support/live-run.js';

const HOUR = 3600;
const MIDNIGHT = 9 * HOUR;
/** A symbol of each of two partitions. */
const [ZERO, ONE] = [0, 1].map((partition) => [...'ABCDEFGH'].find((name) => partitionOf(name, 2) === partition));

async function cluster(ingestOptions) {
  const parts = await clusterParts(undefined, { isWhole: false });
  const running = { ingest: await parts.ingest(ingestOptions), worker: await parts.worker() };
  const client = await feedClient((await parts.gateway()).url, { channels: ['rows', 'alerts'], since: 'oldest' });

  /** Sends a bargain of each symbol, and resolves with the symbols whose rows are partial. */
  async function partialAt(seconds, ...symbols) {
    const before = client.of('row').length;
    await parts.send(symbols.flatMap((symbol) => bargainAt(seconds, symbol)));
    const rows = (await client.got('row', before + 2 * symbols.length)).slice(before);
    return symbols.filter((name) => rows.some(({ symbol, partial }) => symbol === name && partial));
  }

  async function restart(member, options) {
    await running[member].stop();
    running[member] = await parts[member](options);
  }

  return { ...parts, running, client, partialAt, restart };
}

test('an ingest that starts in mid-session: partial rows in every partition, a notice, and no alert that day', async () => {
  const { running, client, partialAt, restart } = await cluster();
  expect(await partialAt(0, ZERO)).toEqual([ZERO]);
  expect(running.worker.log.join()).toContain('session is partial');
  await restart('worker');
  expect(await partialAt(HOUR, ZERO, ONE)).toEqual([ZERO, ONE]);
  expect(await partialAt(MIDNIGHT + HOUR, ZERO)).toEqual([]);
  expect(labelsOf(await client.got('alert'))).toEqual([`${ZERO} ${MIDNIGHT + HOUR}`]);
});

test("an ingest's restart costs the time in between, however quiet a partition, and the past of a new symbol", async () => {
  const symbols = [ZERO, ONE, 'QUIET'];
  const { partialAt, restart } = await cluster({ symbols });
  expect(await partialAt(MIDNIGHT + 1, ZERO, ONE)).toEqual([]);
  expect(await partialAt(MIDNIGHT + HOUR, ZERO)).toEqual([]);
  await restart('ingest', { symbols: [...symbols, 'NEW'] });
  expect(await partialAt(MIDNIGHT + HOUR + 10, ...symbols, 'NEW')).toEqual(['NEW']);
  await restart('ingest', { symbols });
  expect(await partialAt(MIDNIGHT + HOUR + 200, ...symbols)).toEqual(symbols);
});

test("a stream that has lost only yesterday's ticks leaves today's session whole", async () => {
  const { nats, partialAt, restart } = await cluster();
  await partialAt(0, ZERO);
  await (await openBroker(nats.url)).manager.streams.purge('tickwright_ticks_0');
  await restart('worker');
  expect(await partialAt(MIDNIGHT + HOUR, ZERO)).toEqual([]);
});

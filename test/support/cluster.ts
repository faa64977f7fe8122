import { expect, onTestFinished } from 'vitest';
import { findNatsServer } from '../../scripts/programs.mjs';
import { Broker } from '../../src/cluster/broker.js';
import { gateway } from '../../src/cluster/gateway.js';
import { ingest } from '../../src/cluster/ingest.js';
import { startBroker } from '../../src/cluster/local-broker.js';
import { work } from '../../src/cluster/worker.js';
import { keptLog } from './feed-client.js';
import { scratchFolder } from './files.js';
import { QUICK_RETRIES, scriptedVenue } from './scripted-venue.js';

/** A real NATS server on loopback, with a store of its own. */
export async function natsServer(...args) {
  const options = { program: findNatsServer(), store: scratchFolder(), args };
  let { child, url } = await startBroker(options);
  onTestFinished(() => child.stop('SIGKILL'));
  const restart = async () => {
    ({ child } = await startBroker({ ...options, port: Number(new URL(url).port) }));
  };
  return { url, restart, kill: () => child.stop('SIGKILL'), signal: (name) => child.process.kill(name) };
}

export async function openBroker(url, options = {}) {
  const broker = await Broker.open({ nats: [url], ...options }, keptLog(), async (opened) => opened);
  onTestFinished(() => broker.close());
  return broker;
}

/** A broker and a venue, and functions that start members of a cluster in this process. */
export async function clusterParts(broker, { isWhole = true } = {}) {
  const [nats, venue] = [broker ?? (await natsServer()), await scriptedVenue(undefined, { isWhole })];
  const member = (start, defaults) => async (options) => {
    const log = keptLog();
    const server = await start({ nats: [nats.url], port: 0, log, ...defaults, ...options });
    onTestFinished(() => server.stop().catch(() => {}));
    return { ...server, log: log.lines };
  };
  const startIngest = member(ingest, { feed: 'json', url: venue.url, times: QUICK_RETRIES, partitionCount: 2 });

  /** Resolves once the latest ingest has read them. */
  async function send(...frames) {
    const connection = await venue.connection(Math.max(0, venue.connections.length - 1));
    connection.send(...frames);
    await connection.read();
  }

  return {
    nats,
    venue,
    send,
    async ingest(options) {
      const known = venue.connections.length;
      const server = await startIngest(options);
      await venue.connection(known);
      return server;
    },
    worker: member(work, { engine: 'cpu', windows: ['session'] }),
    gateway: member(gateway, {}),
  };
}

export const expectStatus = (client, status) => expect.poll(() => client.of('status').at(-1)).toMatchObject(status);

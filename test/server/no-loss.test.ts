import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { fedServer, feedClient, metricsOf } from '../support/feed-client.js';
import { jsonLines, scratchFolder } from '../support/files.js';
import { offer, trade } from '../support/ticks.js';

describe('alerts for a destination that is down', () => {
  const COUNT = 10_500;
  const SYMBOLS = Array.from({ length: COUNT }, (_, index) => `S${index}`);

  /** Raises an alert for each symbol, for a file whose folder is not there yet. */
  async function setUp(options = {}) {
    const folder = join(scratchFolder(), 'later');
    const path = join(folder, 'alerts.jsonl');
    const start = () =>
      fedServer({
        windows: [1],
        destinations: [{ name: 'log', type: 'file', path }],
        deliveryTimes: { firstRetryMs: 20, longestRetryMs: 20 },
        ...options,
      });
    const server = await start();
    await server.send(SYMBOLS.flatMap((symbol) => [trade(100, 1, { symbol }), offer(90, 1, { symbol })]));
    await expect.poll(async () => (await metricsOf(server.url))['queued_alerts{destination="log"}']).toBe(COUNT);
    const delivered = () => (existsSync(path) ? jsonLines(readFileSync(path, 'utf8')).map(({ symbol }) => symbol) : []);
    return { server, start, mend: () => mkdirSync(folder), delivered };
  }

  test('all arrive in order once it is up, though memory holds fewer', async () => {
    const { mend, delivered } = await setUp();
    mend();
    await expect.poll(delivered).toEqual(SYMBOLS);
  });

  test('all arrive after a restart with a journal', async () => {
    const journal = scratchFolder();
    const { server, start, mend, delivered } = await setUp({ journal });
    await server.stop();
    expect(readdirSync(journal).join()).not.toContain('alerts');
    mend();
    await start();
    await expect.poll(delivered).toEqual(SYMBOLS);
  });

  test('are in the log after a stop without one', async () => {
    const { server } = await setUp();
    await server.stop();
    expect(server.log.flatMap((line) => /^Not delivered to log: (\S+) ask 90/.exec(line)?.[1] ?? [])).toEqual(SYMBOLS);
  });
});

test('a client that resumes after a row has missed no divergence', async () => {
  const server = await fedServer({ engine: 'opencl', kernel: 'float', check: 'all', windows: [1] });
  const channels = ['rows', 'divergences', 'status'];
  const whole = await feedClient(server.url, { channels });
  // The textbook kernel takes this tie for a bargain.
  await server.send([trade(10.04, 7), offer(10.04, 5)]);
  const [[row]] = await Promise.all([whole.got('row'), whole.got('divergence')]);
  const beforeDrop = whole.messages.slice(0, whole.messages.indexOf(row));

  const resumed = await feedClient(server.url, { channels, runId: whole.of('subscribed')[0].runId, since: row.seq });
  await resumed.got('status');
  expect([...beforeDrop, ...resumed.messages].filter(({ type }) => type === 'divergence')).toHaveLength(1);
});

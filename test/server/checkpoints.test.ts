import { cpSync, existsSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { backtest, queryLatest, readTicks, valuesOf } from '../../src/index.js';
import { readCheckpoint } from '../../src/journal/checkpoint-files.js';
import { applyRetention } from '../../src/journal/retention.js';
import { bargainAlerts } from '../../src/rules/alerts.js';
import { seededRandom } from '../../src/support/random.js';
import { fedServer, feedClient, metricsOf } from '../support/feed-client.js';
import { scratchFile, scratchFolder } from '../support/files.js';
import { keysIn } from '../support/outputs.js';
import { at, offer, run, trade } from '../support/ticks.js';
import { startWebhook } from '../support/webhook.js';

const OPTIONS = {
  windows: ['4', '5s', `since:${at(-1)}`],
  let: { smooth: 'ema(price, 5)', flow: 'sum(size, 10s)' },
  rules: [{ hours: 'all', cooldown: '7s', window: '4', allowPartial: true, when: 'mid < smooth + 0.2' }],
};
const LATEST = 'latest.checkpoint';

/** Ten seconds of three symbols. */
function frame(number) {
  const random = seededRandom(number + 1);
  return Array.from({ length: 60 }, (_, index) => {
    const price = (1000 + Math.floor(90 * random())) / 100;
    const more = { symbol: `S${index % 3}`, time: at(10 * number + index / 6), id: 60 * number + index };
    return random() < 0.4 && index < 59
      ? trade(price, 1 + index, more)
      : offer(price, 5, { ...more, bid: 9.9, bidSize: 1 });
  });
}

/** One run, a record for each frame. */
async function served(journal, numbers, options = {}) {
  const server = await fedServer({ ...OPTIONS, journal, ...options });
  const client = await feedClient(server.url, { channels: ['rows', 'indicators', 'alerts'], since: 'oldest' });
  for (const number of numbers) {
    await server.send(frame(number));
    await expect.poll(() => client.of('row').at(-1)?.time, { interval: 2 }).toBe(frame(number)[59].time);
  }
  await server.stop();
  await client.closed;
  const [rows, values, alerts] = ['row', 'indicator', 'alert'].map((name) =>
    client.of(name).map(({ type, seq, prices, ...fields }) => fields),
  );
  return { published: { rows, values, alerts }, log: server.log.join('\n') };
}

/** The backtest's results from a frame on. */
async function backtested(journal, firstFrame, options = OPTIONS) {
  const { rows, batches } = await run(readTicks(journal), { engine: 'cpu', onNotice() {}, ...options });
  const all = { rows, values: batches.flatMap(valuesOf), alerts: batches.flatMap(bargainAlerts) };
  const later = (list) => list.filter(({ time }) => time >= at(10 * firstFrame));
  return Object.fromEntries(Object.entries(all).map(([name, list]) => [name, later(list)]));
}

function copyOf(folder) {
  const copy = scratchFolder();
  cpSync(folder, copy, { recursive: true, filter: (path) => !/lock|\.new$/.test(path.slice(folder.length)) });
  return copy;
}

test('after a stop or a crash, a restart reads only what follows the checkpoint, and goes on as the backtest does', async () => {
  const journal = scratchFolder();
  await served(journal, [0, 1]);
  const server = await fedServer({ ...OPTIONS, journal, checkpointEveryMs: 0 });
  const written = (count) =>
    expect.poll(async () => (await metricsOf(server.url))['checkpoints_total{result="written"}']).toBe(count);
  // The gap since the stop is a batch too, which a frame that came at once might or might not join.
  await written(2);
  await server.send(frame(2));
  await written(3);
  await server.send(frame(3));
  await written(4);
  const crashed = copyOf(journal);
  await server.stop();

  for (const folder of [journal, crashed]) {
    // A restart that read the first segment would refuse it.
    const first = join(folder, 'ticks-0000000001.twj');
    const whole = readFileSync(first);
    writeFileSync(first, Buffer.from(whole).fill(1, whole.length - 20));
    const again = await fedServer({ ...OPTIONS, journal: folder });
    await again.send([...frame(1), ...frame(3)].filter(({ type }) => type === 'trade'));
    await expect.poll(async () => (await metricsOf(again.url))['skipped_total{reason="repeated"}']).toBeGreaterThan(30);
    expect((await metricsOf(again.url))['ticks_total{type="trade"}']).toBe(0);
    await again.stop();
    const { published, log } = await served(folder, [4, 5]);
    expect(log).not.toContain('checkpoint');
    writeFileSync(first, whole);
    expect(published.alerts.length).toBeGreaterThan(2);
    expect(published).toEqual(await backtested(folder, 4));
  }
});

test('a checkpoint that is damaged, or of other options, another version or other ticks, is rebuilt', async () => {
  const [original, other] = [scratchFolder(), scratchFolder()];
  await Promise.all([served(original, [0, 1]), served(other, [0, 2])]);
  const { length } = readFileSync(join(original, LATEST));
  const flip = (offset) => (path) =>
    writeFileSync(
      path,
      readFileSync(path).map((byte, at) => byte ^ Number(at === offset)),
    );
  const unchanged = () => {};
  for (const [words, spoil, options] of [
    ['is damaged', flip(40)],
    ['is damaged', flip(length - 100)],
    ['is damaged', (path) => truncateSync(path, length - 1)],
    ['is of another version', flip(9)],
    ['is of ticks that the journal lacks', (path) => cpSync(join(other, LATEST), path)],
    ['was made with other options', unchanged, { ...OPTIONS, let: { ...OPTIONS.let, flow: 'sum(size, 15s)' } }],
    ['was made with other options', unchanged, { ...OPTIONS, minTrades: 3 }],
  ]) {
    const journal = copyOf(original);
    spoil(join(journal, LATEST));
    const { published, log } = await served(journal, [2], options);
    expect(log).toContain(`${words}, so the whole journal is read`);
    expect(published).toEqual(await backtested(journal, 2, options));
    expect(readCheckpoint(join(journal, LATEST)).symbols).toEqual(['S0', 'S1', 'S2']);
  }
});

test("a since: window and an EMA outlive the journal's retention, live and in a backtest", async () => {
  const [kept, pruned] = [scratchFolder(), scratchFolder()];
  const retention = { segmentBytes: 1, maxBytes: 40_000 };
  const numbers = [0, 1, 2, 3, 4, 5, 6, 7];
  await Promise.all([served(kept, numbers), served(pruned, numbers, { retention })]);
  expect(existsSync(join(pruned, 'ticks-0000000003.twj'))).toBe(false);
  expect(readdirSync(pruned).filter((name) => name.startsWith('ticks-0000000003'))).toEqual([]);
  rmSync(join(pruned, LATEST));
  const [whole, carried] = await Promise.all([served(kept, [8]), served(pruned, [8])]);
  expect(carried.published).toEqual(whole.published);
  expect(await backtested(pruned, 8)).toEqual(whole.published);

  // Its counts are those of the ticks that are left.
  const summary = await backtest(pruned, { ...OPTIONS, engine: 'cpu', onNotice() {} });
  const { values } = await backtested(pruned, 0);
  expect(summary).toMatchObject({ symbols: 3 });
  expect(summary.indicators[0].values).toBe(values.filter(({ indicator }) => indicator === 'smooth').length);
});

test('an output that lacks rows from before the checkpoint gets them', async () => {
  const [journal, out] = [scratchFolder(), join(scratchFolder(), 'rows.csv')];
  for (const [number, options] of [{ out }, {}, { out }].entries()) await served(journal, [number], options);
  expect(await keysIn(out)).toHaveLength((await backtested(journal, 0)).rows.length);
});

test('undelivered alerts and open positions come back from a checkpoint', async () => {
  vi.stubEnv('TICKWRIGHT_WEBHOOK_SECRET', 'signing-key');
  const [journal, down, hook] = [scratchFolder(), await startWebhook(() => [503]), await startWebhook()];
  const rules = [{ hours: 'all', trade: { size: 1 } }];
  const start = ({ url }) =>
    fedServer({ journal, windows: [1], rules, destinations: [{ name: 'bot', type: 'webhook', url }] });
  const first = await start(down);
  await first.send([trade(100, 1), offer(50, 1), offer(51, 1, { time: at(1), bid: 49, bidSize: 1 })]);
  const [{ body: alert }] = await down.received(1);
  const { positions } = await queryLatest(first.url);
  expect(positions).toMatchObject([{ symbol: 'X', entryPrice: 50 }]);
  await first.stop();

  const second = await start(hook);
  expect(await hook.received(1)).toMatchObject([{ body: { id: alert.id } }]);
  await expect.poll(async () => (await queryLatest(second.url)).positions).toMatchObject([{ entryPrice: 50, size: 1 }]);
});

test('retention keeps the segments between two checkpoints together', async () => {
  const left = async (maxBytes) => {
    const folder = scratchFolder();
    for (const number of [1, 2, 3, 4, 5]) scratchFile(`ticks-000000000${number}.twj`, 'x'.repeat(100), folder);
    for (const name of ['1.checkpoint', '2.index', '4.checkpoint']) scratchFile(`ticks-000000000${name}`, 'x', folder);
    await applyRetention(folder, 'ticks-0000000006.twj', { keepMs: 1e9, maxBytes, onNotice() {} });
    return readdirSync(folder).map((name) => name.slice(15));
  };
  expect(await left(503)).toHaveLength(8);
  expect(await left(502)).toEqual(['4.checkpoint', '4.twj', '5.twj']);
  expect(await left(150)).toEqual(['5.twj']);
});

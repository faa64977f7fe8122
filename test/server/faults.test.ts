import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readTicks, valuesOf } from '../../src/index.js';
import { seededRandom } from '../../src/support/random.js';
import { startServer } from '../support/command.js';
import { fedServer, feedClient } from '../support/feed-client.js';
import { scratchFolder } from '../support/files.js';
import { EXTENSIONS, keyOf, keysIn } from '../support/outputs.js';
import { scriptedVenue } from '../support/scripted-venue.js';
import { at, expectSameRows, offer, run, ticksOf, trade } from '../support/ticks.js';

const SEED = Number(process.env.FAULT_SEED ?? 1);
const WINDOWS = ['4', '2s', 'session'];
const JUNK = ['', '{"type":"trade"', '[null,3]', '\u0000', JSON.stringify(trade('x', 1))];

/** Frames in which every tick has a time of its own, which therefore names its rows. */
function market(random) {
  let count = 0;
  const tick = () => {
    const more = { symbol: `S${Math.floor(5 * random())}`, time: at(++count / 100), id: count };
    return (random() < 0.3 ? trade : offer)(
      (1000 + Math.floor(9 * random())) / 100,
      1 + Math.floor(99 * random()),
      more,
    );
  };
  return () => Array.from({ length: 1 + Math.floor(60 * random()) }, tick);
}

test(`drops, repeats, stalls, junk and kill -9: all published rows are the journal's (seed ${SEED})`, async () => {
  const random = seededRandom(SEED);
  const [journal, venue, nextFrame] = [scratchFolder(), await scriptedVenue(), market(random)];
  const args = ['serve', '--feed', 'json', '--url', venue.url, '--journal', journal, '--window', WINDOWS];
  const [runs, sentTrades] = [[], []];
  const current = () => venue.connections.at(-1);
  const sendFrames = (count) => {
    for (const frame of Array.from({ length: count }, nextFrame)) {
      sentTrades.push(...frame.filter(({ type }) => type === 'trade'));
      current().send(frame);
    }
  };
  const reconnection = () => venue.connection(venue.connections.length);
  const faults = {
    drop: () => Promise.all([reconnection(), current().socket.terminate()]),
    repeat: () => current().send(sentTrades.slice(-40)),
    stall: reconnection,
    junk: () => current().send(...JUNK),
  };

  for (const signal of ['SIGKILL', 'SIGKILL', 'SIGKILL', 'SIGTERM']) {
    const [server] = await Promise.all([startServer([...args, '--stale-after', '500ms']), reconnection()]);
    const client = await feedClient(server.url, { since: 'oldest' });
    /** A stall may also come by itself on a busy machine, so it sends until rows come. */
    const flowing = (before = client.of('row').length) =>
      expect.poll(() => sendFrames(3) ?? client.of('row').length).toBeGreaterThan(before);
    faults.repeat();
    const order = Object.values(faults).map((fault) => [random(), fault]);
    for (const [, fault] of order.sort((a, b) => a[0] - b[0])) {
      await flowing();
      await fault();
    }
    await flowing();
    sendFrames(100);
    await flowing();
    expect((await server.stop(signal)).stderr).toContain('no tick for');
    await client.closed;
    runs.push(client.of('row'));
  }

  const { rows, batches } = await run(readTicks(journal, { onNotice() {} }), {
    engine: 'cpu',
    windows: WINDOWS,
    onNotice() {},
  });
  let end = 0;
  for (const published of runs) {
    const start = rows.findIndex(({ time }) => time === published[0].time);
    expect(start).toBeGreaterThanOrEqual(end);
    end = start + published.length;
    expectSameRows(published, rows.slice(start, end));
  }
  expect(end).toBe(rows.length);
  const times = ticksOf(batches.map(({ ticks }) => ticks)).map(({ time }) => time);
  expect(new Set(times).size).toBe(times.length);
  const skipped = new Set(batches.flatMap(({ counts }) => Object.keys(counts.skipped)));
  expect([...skipped].sort()).toEqual(['bad-row', 'repeated']);
  const reasons = batches.flatMap(({ gaps }) => gaps.map(({ reason }) => reason)).join();
  for (const words of ['not running', 'code 1006']) expect(reasons).toContain(words);
});

test.each(EXTENSIONS)(
  `kill -9 while writing %s: after a restart it has each published row once (seed ${SEED})`,
  async (extension) => {
    const random = seededRandom(SEED + EXTENSIONS.indexOf(extension));
    const [journal, folder, venue, nextFrame] = [
      scratchFolder(),
      scratchFolder(),
      await scriptedVenue(),
      market(random),
    ];
    const [out, values] = ['rows', 'values'].map((name) => join(folder, `${name}.${extension}`));
    const options = { engine: 'cpu', windows: WINDOWS, indicators: ['sma:1@trades'] };
    const flags = [
      '--engine',
      'cpu',
      '--window',
      WINDOWS,
      '--indicator',
      options.indicators,
      '--out',
      out,
      '--values',
      values,
    ];
    const published = [];

    // The first kill comes when the file has some of the rows, and the second at any moment.
    for (const [index, waitsForWrite] of [true, false].entries()) {
      const server = await startServer(['serve', '--feed', 'json', '--url', venue.url, '--journal', journal, ...flags]);
      const [{ send }, client] = [await venue.connection(index), await feedClient(server.url, { since: 'oldest' })];
      const sendUntil = (count, least) => expect.poll(() => send(nextFrame()) ?? count()).toBeGreaterThan(least);
      if (waitsForWrite) await sendUntil(async () => (await keysIn(out)).length, 0);
      await sendUntil(() => client.of('row').length, client.of('row').length + 300 * random());
      await server.stop('SIGKILL');
      await client.closed;
      published.push(...client.of('row'));
    }
    const last = await fedServer({ ...options, journal, out, values });
    await last.send(nextFrame());
    await last.stop();

    const { rows, batches } = await run(readTicks(journal, { onNotice() {} }), { ...options, onNotice() {} });
    const offerRows = rows.filter(({ branch }) => branch);
    expect(await keysIn(out)).toEqual(offerRows.map(keyOf));
    expect(await keysIn(values)).toEqual(
      batches.flatMap(valuesOf).map((value) => keyOf({ ...value, ...value.values })),
    );
    const written = new Set(offerRows.map((row) => row.time + keyOf(row)));
    expect(published.filter((row) => !written.has(row.time + keyOf(row)))).toEqual([]);
  },
);

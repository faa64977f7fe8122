import { execFileSync } from 'node:child_process';
import { closeSync, constants, openSync, readdirSync, renameSync, utimesSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startServer } from '../support/command.js';
import { fedServer, feedClient } from '../support/feed-client.js';
import { fixture, jsonLines, scratchFile, scratchFolder } from '../support/files.js';
import { vwapsIn } from '../support/outputs.js';
import { scriptedVenue } from '../support/scripted-venue.js';
import { offer, trade } from '../support/ticks.js';

async function serving(...args) {
  const venue = await scriptedVenue();
  const server = await startServer([
    'serve',
    '--feed',
    'json',
    '--url',
    venue.url,
    '--engine',
    'cpu',
    '--window',
    1,
    ...args,
  ]);
  return { ...server, client: await feedClient(server.url, {}), ...(await venue.connection()) };
}

const MANY_ROWS = [trade(10, 1), ...Array(15_000).fill(offer(11, 1))];

test('SIGHUP stops a server cleanly, with a log line and a status that is not 0', async () => {
  const out = join(scratchFolder(), 'rows.parquet');
  const { send, read, stop } = await serving('--out', out);
  send([trade(10, 1), offer(11, 1)]);
  await read();
  const { status, stderr } = await stop('SIGHUP');
  expect(status).toBe(129);
  expect(jsonLines(stderr)).toContainEqual(expect.objectContaining({ level: 'warn', msg: 'Stopping on SIGHUP.' }));
  expect(await vwapsIn(out)).toEqual([10]);
});

test.each([
  ['SIGTERM', 0],
  ['SIGHUP', 129],
])('%s stops a replay with a log line and the status %d', async (signal, status) => {
  const server = await startServer(['replay', fixture('ticks.csv')]);
  expect(await server.stop(signal)).toMatchObject({
    status,
    stderr: expect.stringContaining(`Stopping on ${signal}.`),
  });
});

describe('standard output', () => {
  test('that closes under the rows ends the server, with the cause', async () => {
    const { child, send, ended } = await serving('--out', '-');
    child.stdout.destroy();
    send(MANY_ROWS);
    expect(await ended).toMatchObject({ status: 1, stderr: expect.stringContaining('its reader has closed it') });
  });

  test('that closes under the alerts does not, and the log says so', async () => {
    const { child, send, printed, client, stop } = await serving('--allow-partial');
    child.stdout.destroy();
    send([trade(10, 1), offer(9, 1)]);
    await printed(/Alerts are not reaching the terminal/);
    send([offer(8, 1)]);
    await client.got('row', 2);
    expect(await stop()).toMatchObject({ status: 0 });
  });

  test('that blocks does not hold up a stop, and the lost rows show in the status', async () => {
    const { child, send, client, printed, ended } = await serving('--out', '-');
    child.stdout.pause();
    send(MANY_ROWS);
    await client.got('row', 15_000);
    child.kill();
    await printed(/Cannot write standard output: its reader has stalled/);
    // Nothing is read until the process has gone.
    await expect.poll(() => child.exitCode).toBe(1);
    child.stdout.resume();
    await ended;
  });
});

test('a named pipe that blocks does not hold up a stop', async () => {
  const out = join(scratchFolder(), 'rows.csv');
  execFileSync('mkfifo', [out]);
  const reader = openSync(out, constants.O_RDONLY | constants.O_NONBLOCK);
  onTestFinished(() => closeSync(reader));
  const { send, client, stop } = await serving('--out', out);
  send(MANY_ROWS);
  await client.got('row', 15_000);
  expect(await stop()).toMatchObject({ status: 1, stderr: expect.stringContaining('its reader has stalled') });
});

describe("a journal's lock", () => {
  const lockName = (pid) => `writer-${pid}-0123abcd@${encodeURIComponent(hostname())}.lock`;

  test('holds while its process is frozen, and lapses once that is killed, though its id is in use again', async () => {
    const journal = scratchFolder();
    const server = await serving('--journal', journal);
    server.child.kill('SIGSTOP');
    const lock = join(
      journal,
      readdirSync(journal).find((name) => name.endsWith('.lock')),
    );
    utimesSync(lock, 0, 0);
    await expect(fedServer({ journal })).rejects.toThrow('in use');
    await server.stop('SIGKILL');
    utimesSync(lock, new Date(), new Date());
    renameSync(lock, join(journal, lockName(process.ppid)));
    await fedServer({ journal });
  });

  test('that does not say when its process started holds only while it is refreshed', async () => {
    const journal = scratchFolder();
    const lock = scratchFile(lockName(process.ppid), '', journal);
    const refreshing = setInterval(() => utimesSync(lock, new Date(), new Date()), 20);
    await expect(fedServer({ journal }).finally(() => clearInterval(refreshing))).rejects.toThrow('in use');
    const aMinuteAgo = new Date(Date.now() - 60_000);
    utimesSync(lock, aMinuteAgo, aMinuteAgo);
    await fedServer({ journal });
  });
});

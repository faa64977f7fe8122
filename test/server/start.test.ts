import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { InputError } from '../../src/index.js';
import { Journal } from '../../src/journal/journal.js';
import { openDevice } from '../../src/opencl/index.js';
import { change, market, overTrades, tradesAt } from '../indicators/support.js';
import { fedServer, feedClient, keptLog, metricsOf } from '../support/feed-client.js';
import { scratchFolder } from '../support/files.js';
import { scriptedVenue } from '../support/scripted-venue.js';

test.each([
  ['a device', { engine: 'opencl', device: 'no such device' }],
  ['an indicator', { indicators: ['no_such'] }],
  ['a file of values', { indicators: ['sma'], values: 'no/such/values.csv' }],
  ['a warm-up file', { warmUp: ['no-such.csv'] }],
])('%s is refused before the log names an address, or a venue is called', async (_, options) => {
  const [log, venue] = [keptLog(), await scriptedVenue()];
  const ended = fedServer({ ...options, log, url: venue.url }).then((server) => server.ended);
  await expect(ended).rejects.toThrow(InputError);
  expect(log.lines.join()).not.toMatch(/Listening|connecting/);
  expect(venue.connections).toEqual([]);
});

test('no value is written whose tick the journal lacks', async () => {
  const values = join(scratchFolder(), 'values.ndjson');
  const server = await fedServer({ journal: scratchFolder(), values, indicators: ['sma:1@trades'] });
  await server.send(tradesAt([10]));
  await expect.poll(() => existsSync(values) && readFileSync(values, 'utf8')).toContain('"value":10');
  const append = vi.spyOn(Journal.prototype, 'append').mockRejectedValue(new Error('planted'));
  onTestFinished(() => append.mockRestore());
  server.venue.connections[0].send(tradesAt([20]));
  await expect(server.ended).rejects.toThrow('planted');
  expect(readFileSync(values, 'utf8')).not.toContain('"value":20');
});

test("the metrics count an indicator's divergences, and follow the device's buffers", async () => {
  const server = await fedServer({ engine: 'opencl', check: 'all', indicators: [overTrades(change('1000'))] });
  const client = await feedClient(server.url, { channels: ['divergences'] });
  await server.send(market(200, 1));
  const { length } = await client.got('indicator-divergence');
  const metrics = await metricsOf(server.url);
  expect(metrics['divergences_total{kind="indicator"}']).toBe(length);
  expect(metrics.device_memory_bytes).toBeGreaterThan(0);

  const context = await openDevice();
  const mebibytes = async () => Math.round((await metricsOf(server.url)).device_memory_bytes / 2 ** 26) * 64;
  context.buffer(Uint32Array, 2 ** 26);
  expect(await mebibytes()).toBe(256);
  context.release();
  await expect.poll(mebibytes).toBe(0);
});

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findOclgrind } from '../../scripts/programs.mjs';
import { generateMarket } from '../../src/index.js';
import { runScript, summaryOf } from '../support/command.js';
import { scratchFile, scratchFolder } from '../support/files.js';
import { ticksOf, toCsv } from '../support/ticks.js';

/** Oclgrind simulates a GPU, and exits with 0 whatever it finds, so its log is what counts. */
function underOclgrind() {
  const folder = scratchFolder();
  scratchFile('oclgrind.icd', findOclgrind(), folder);
  const log = join(folder, 'log');
  const env = { OCL_ICD_VENDORS: folder, OCLGRIND_DATA_RACES: '1', OCLGRIND_LOG: log, TICKWRIGHT_CACHE_DIR: folder };
  return { env, findings: () => (existsSync(log) ? readFileSync(log, 'utf8') : '') };
}

const market = () =>
  scratchFile(
    'ticks.csv',
    toCsv(ticksOf([...generateMarket({ symbols: 3, ticks: 900, seed: 1, ticksPerSecond: 20 })])),
  );

test('Oclgrind does find a planted race', async () => {
  const { env, findings } = underOclgrind();
  const script = `import { openDevice } from 'tickwright/opencl';
    const context = await openDevice();
    const program = await context.build('kernel void race(global int *x) { x[0] = get_global_id(0); }');
    await program.kernel('race').run(8, context.buffer(Int32Array, 1));`;
  await runScript(script, { env }).ended;
  expect(findings()).toContain('data race');
});

test.each([
  ['exact', 'f64'],
  ['exact', 'f32'],
  ['float', 'f32'],
])('the %s kernel in %s has no race or bad access', async (kernel, precision) => {
  const { env, findings } = underOclgrind();
  const summary = await summaryOf(
    [
      'backtest',
      market(),
      '--window',
      '4,100,1s,session',
      '--rows',
      'all',
      '--kernel',
      kernel,
      '--precision',
      precision,
      '--check',
      'all',
    ],
    { env },
  );
  expect(findings()).toBe('');
  expect(summary.device).toContain('Oclgrind');
  if (kernel === 'exact') expect(summary.check).toMatchObject({ branch: 0, tolerance: 0 });
});

test("a CPU's kernel of tiles has no race or bad access", async () => {
  const { env, findings } = underOclgrind();
  const script = `import { generateMarket } from 'tickwright';
    import { listDevices } from 'tickwright/opencl';
    import { Engine } from './dist/engine/engine.js';
    import { OpenClBackend } from './dist/engine/opencl/opencl-backend.js';
    import { resolveSettings } from './dist/engine/settings.js';
    const settings = resolveSettings({ windows: [4, '1s', 'session'], rows: 'all', check: 'all' });
    const asCpu = { ...(await listDevices())[0], type: 'cpu', sharesHostMemory: true };
    const backend = await OpenClBackend.open(asCpu, 'f64', settings);
    const [ticks] = generateMarket({ symbols: 3, ticks: 301, seed: 1, ticksPerSecond: 20 });
    const { computedBy, divergences } = await new Engine(settings, backend).process(ticks);
    console.log(backend.launcher.usesTiles, computedBy.engine, divergences.length);`;
  expect(await runScript(script, { env }).ended).toMatchObject({ stdout: 'true opencl 0\n' });
  expect(findings()).toBe('');
});

test("the sweep's kernels have no race or bad access", async () => {
  const { env, findings } = underOclgrind();
  const result = await summaryOf(
    ['sweep', market(), '--window', '4,2s', '--thresholds', '0,1,2.5', '--horizon', '1s', '--check', 'all'],
    { env },
  );
  expect(findings()).toBe('');
  expect(result).toMatchObject({ device: expect.stringContaining('Oclgrind'), check: { cells: 6, divergent: 0 } });
  expect(result.cells[0].signals).toBeGreaterThan(5);
});

test("the scanner's kernels have no race or bad access", async () => {
  const { env, findings } = underOclgrind();
  const script = `import { readFileSync } from 'node:fs';
    import { DeviceParser } from './dist/files/text/device-parser.js';
    import { FastCsvScanner } from './dist/files/text/fast-csv-scanner.js';
    import { findTextDialect } from './dist/files/text/text-dialect.js';
    const bytes = readFileSync(${JSON.stringify(market())});
    const dialect = findTextDialect(bytes, 'ticks.csv', {});
    const block = { memory: new SharedArrayBuffer(bytes.length + 128), start: dialect.leadingBytes, end: bytes.length };
    bytes.copy(Buffer.from(block.memory));
    const scanner = new FastCsvScanner(dialect);
    scanner.scan(block);
    const parsed = await (await DeviceParser.open(scanner, dialect, bytes.length)).parse(block, 1 / 40);
    console.log(parsed.kind.filter((kind) => kind < 2).length);`;
  expect(await runScript(script, { env }).ended).toMatchObject({ stdout: '900\n' });
  expect(findings()).toBe('');
});

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { inTurns, median, verdict, withSpread } from './timing.mjs';

export const MAIN = join(import.meta.dirname, '../bundle/cli/main.js');
export const NINE_WINDOWS = [4, 8, 16, 32, 64, 128, 256, 512, 1024];
const DATA = join(import.meta.dirname, 'data');
const RELEASE_COMMIT = '36e6b19';

/** Runs a whole process, and gives its time and the JSON that it printed. */
export async function timed([program, ...args], stdin = 'ignore') {
  const startMs = performance.now();
  const child = spawn(program, args.map(String), { stdio: [stdin, 'pipe', 'pipe'] });
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  const seconds = (performance.now() - startMs) / 1000;
  if (status !== 0) throw new Error(`${[program, ...args].join(' ')} failed: ${stderr}`);
  return { seconds, stderr, result: stdout && JSON.parse(stdout) };
}

export const tickwright = (...args) => [process.execPath, MAIN, ...args];

export const backtestOf = (file, windows, ...flags) =>
  tickwright('backtest', file, '--window', windows, '--json', ...flags);

/** The path of a workload's file, which `write` makes if it is not there yet. */
export async function dataFile(name, write) {
  mkdirSync(DATA, { recursive: true });
  if (!existsSync(join(DATA, name))) await write(join(DATA, name));
  return join(DATA, name);
}

export const madeFile = (name, ...command) => dataFile(name, (path) => timed(tickwright(...command, '--out', path)));

export const marketFile = (ticks, format, symbols = 640) =>
  madeFile(`market-${symbols}-${ticks}.${format}`, 'generate', '--symbols', symbols, '--ticks', ticks);

/** The main file of release 0.1, which is built from this repository's history. */
export async function releaseCommand() {
  const folder = await dataFile('release-0.1', (path) => {
    const cwd = `${path}.building`;
    mkdirSync(cwd, { recursive: true });
    const input = execFileSync('git', ['archive', RELEASE_COMMIT], { cwd: join(DATA, '../..'), maxBuffer: 2 ** 28 });
    execFileSync('tar', ['-x'], { cwd, input });
    execFileSync('npm', ['ci', '--include=dev', '--no-audit', '--no-fund'], { cwd });
    renameSync(cwd, path);
  });
  return join(folder, 'dist/cli/main.js');
}

/** Times commands in turns, after a round that compiles kernels and brings files into memory. */
export async function race(runs, contestants) {
  const timers = contestants.map(({ command, check }) => async () => {
    const run = await timed(command);
    check?.(run.result);
    return run;
  });
  const rounds = await inTurns(runs + 1, timers);
  return contestants.map(({ name }, index) => {
    const [{ result }, ...timedRuns] = rounds[index];
    return { name, result, times: timedRuns.map(({ seconds }) => seconds) };
  });
}

/** A race as a table, in which each may take `mostRatio` times as long as the first. */
export function againstFirst(results, mostRatio) {
  const rows = results.map(({ name, times }, index) => {
    const ratio = median(times) / median(results[0].times);
    return [name, withSpread(times), ratio.toFixed(2), index > 0 ? `${mostRatio}: ${verdict(ratio <= mostRatio)}` : ''];
  });
  return { headers: ['Work', 'Seconds', 'Times the first', 'At most'], rows };
}

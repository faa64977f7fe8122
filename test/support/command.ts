import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { ROOT } from './files.js';

export const MAIN = join(ROOT, 'bundle/cli/main.js');

/** Starts a program, and kills it when the test ends. */
export function startProgram(program, args, { env = {}, cwd = ROOT } = {}) {
  const child = spawn(program, args.map(String), { cwd, env: { ...process.env, ...env } });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
      child.emit('output');
    });
  }
  child.stdin.on('error', () => {});
  const ended = once(child, 'close').then(([status, signal]) => ({ status, signal, ...output }));
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await ended;
  });

  /** Resolves with the match, once either stream has printed it. */
  async function printed(pattern) {
    for (let isOver = false; ; ) {
      const match = pattern.exec(output.stdout) ?? pattern.exec(output.stderr);
      if (match) return match;
      if (isOver) throw new Error(`It ended without printing ${pattern}: ${output.stderr}`);
      isOver = await Promise.race([once(child, 'output').then(() => false), ended.then(() => true)]);
    }
  }

  const stop = (signal = 'SIGTERM') => child.kill(signal) && ended;
  return { child, output, ended, printed, stop };
}

export const start = (args, options) => startProgram(process.execPath, [MAIN, ...args], options);

/** Runs the built command to its end. */
export function tickwright(args, { input = '', ...options } = {}) {
  const { child, ended } = start(args, options);
  child.stdin.end(input);
  return ended;
}

export async function summaryOf(args, options) {
  const { status, stdout, stderr } = await tickwright([...args, '--json'], options);
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout);
}

/** Starts `serve`, or another command that listens, on a free port. */
export async function startServer(args, options) {
  const server = start([...args, '--port', 0], options);
  const [url] = await server.printed(/ws:\/\/127\.0\.0\.1:\d+(?:\/feed)?(?=["\s;])/);
  return { ...server, url };
}

/** Runs a script that imports the built package. */
export function runScript(source, { flags = [], ...options } = {}) {
  return startProgram(process.execPath, [...flags, '--input-type=module', '--eval', source], options);
}

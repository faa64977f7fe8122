import type { Html } from '../charts/html.js';
import type { Point } from '../charts/line-chart.js';
import type { TextTable } from '../charts/text-table.js';
import type { BuildOptions, Context, Device, Program } from '../opencl/index.js';
import { InputError } from '../support/errors.js';

export interface LabOptions {
  /** How many times each case is timed, after one run to warm up. */
  readonly runs: number;
  /** The size of a memory experiment's largest buffer. */
  readonly megabytes?: number;
}

export interface Outcome {
  readonly title: string;
  /** What was run, timed and verified. */
  readonly method: string;
  readonly measurements: readonly object[];
  readonly table: TextTable;
  /** By a name that is fit for a file. */
  readonly charts: Readonly<Record<string, Html>>;
  /** What the figures show, as sentences. */
  readonly findings: readonly string[];
}

export interface Spread {
  readonly mean: number;
  /** The sample's standard deviation. */
  readonly deviation: number;
}

export function spreadOf(values: readonly number[]): Spread {
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  const squares = values.reduce((sum, value) => sum + (value - mean) ** 2, 0);
  return { mean, deviation: Math.sqrt(squares / Math.max(1, values.length - 1)) };
}

/** The results of `runs` runs, after one that is thrown away. */
export async function repeat<T>(runs: number, run: () => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  for (let count = 0; count <= runs; count++) results.push(await run());
  return results.slice(1);
}

export const gigabytesPerSecond = (bytes: number, timesMs: readonly number[]): Spread =>
  spreadOf(timesMs.map((timeMs) => bytes / 1e6 / timeMs));

export function spreadText({ mean, deviation }: Spread): string {
  const places = mean >= 100 ? 0 : mean >= 10 ? 1 : mean >= 0.1 ? 2 : 3;
  return `${mean.toFixed(places)} ± ${deviation.toFixed(places)}`;
}

/** With an error bar of one deviation, kept above zero for a log scale. */
export const pointOf = (x: number, { mean, deviation }: Spread): Point => [
  x,
  mean,
  Math.max(mean - deviation, mean / 2),
  mean + deviation,
];

export function verify(isRight: boolean, what: string): void {
  if (!isRight) throw new Error(`The device gave a wrong result for ${what}, so its times mean nothing.`);
}

export function buildLabKernels(context: Context, name: string, options?: BuildOptions): Promise<Program> {
  return context.buildFiles([new URL(`../../kernels/lab/${name}`, import.meta.url)], options);
}

/** How many 32-bit words a buffer gets. By default several times a cache, which would otherwise be what is timed. */
export function bufferWords({ type, maxBufferBytes }: Device, megabytes?: number): number {
  const mostMegabytes = Math.floor(maxBufferBytes / 2 ** 20);
  if (megabytes !== undefined && megabytes > mostMegabytes) {
    throw new InputError(`A buffer on this device holds at most ${mostMegabytes} MB; give a smaller --megabytes.`);
  }
  return (megabytes ?? Math.min(type === 'cpu' ? 64 : 256, mostMegabytes)) * 2 ** 18;
}

/** Each word is its own position plus one, so that a misplaced or unwritten word shows. */
export function numberedWords(length: number): Uint32Array<ArrayBuffer> {
  const words = new Uint32Array(length);
  for (let index = 0; index < length; index++) words[index] = index + 1;
  return words;
}

import { barChart } from '../charts/bar-chart.js';
import { COLOURS, MUTED_COLOUR } from '../charts/svg.js';
import { percent } from '../charts/text-table.js';
import { type Context, type DeviceEvent, uint } from '../opencl/index.js';
import { count } from '../support/counts.js';
import {
  bufferWords,
  buildLabKernels,
  gigabytesPerSecond,
  type LabOptions,
  numberedWords,
  type Outcome,
  repeat,
  type Spread,
  spreadText,
  verify,
} from './experiment.js';

const TILE = 64;
const MOST_ROWS = 4;
const VARIANTS = [
  { name: "copy, the driver's", kernel: undefined, transposes: false },
  { name: 'copy, by a kernel', kernel: 'copy', transposes: false },
  { name: 'naive', kernel: 'naive', transposes: true },
  { name: 'tiled', kernel: 'tiled', transposes: true },
  { name: 'tiled with padding', kernel: 'padded', transposes: true },
];

interface Measurement {
  readonly name: string;
  readonly transposes: boolean;
  readonly gigabytesPerSecond: Spread;
}

/** Whether a matrix holds numbered words, transposed or as they were. */
export function holdsMatrix(words: Uint32Array, side: number, transposed: boolean): boolean {
  const [rowStep, columnStep] = transposed ? [1, side] : [side, 1];
  for (let row = 0; row < side; row++) {
    for (let column = 0; column < side; column++)
      if (words[row * side + column] !== row * rowStep + column * columnStep + 1) return false;
  }
  return true;
}

export async function transpose(context: Context, { runs, megabytes }: LabOptions): Promise<Outcome> {
  const rows = Math.max(1, Math.min(MOST_ROWS, Math.floor(context.device.maxWorkGroupSize / TILE)));
  const program = await buildLabKernels(context, 'transpose.cl', { defines: { TILE, ROWS: rows } });
  const fill = (await buildLabKernels(context, 'memory.cl')).kernel('fill');
  const tiles = Math.floor(Math.sqrt(bufferWords(context.device, megabytes)) / TILE);
  const side = tiles * TILE;
  const words = numberedWords(side * side);
  const [source, target] = [await context.upload(words), context.buffer(Uint32Array, words.length)];
  const range = { global: [side, tiles * rows], local: [TILE, rows] };

  const measurements: Measurement[] = [];
  for (const { name, kernel: kernelName, transposes } of VARIANTS) {
    const kernel = kernelName && program.kernel(kernelName);
    const enqueue = (): DeviceEvent =>
      kernel ? context.queue.launch(kernel, range, [uint(side), source, target]) : context.queue.copy(source, target);
    await fill.run({ items: words.length }, uint(words.length), target, uint(0));
    const timesMs = await repeat(runs, async () => (await enqueue().timing()).ranMs);
    await context.queue.read(target, words).done();
    verify(holdsMatrix(words, side, transposes), name);
    measurements.push({ name, transposes, gigabytesPerSecond: gigabytesPerSecond(2 * words.byteLength, timesMs) });
  }
  return describe(measurements, side);
}

function describe(measurements: readonly Measurement[], side: number): Outcome {
  const fastest = (transposes: boolean): Measurement =>
    measurements
      .filter((one) => one.transposes === transposes)
      .sort((a, b) => b.gigabytesPerSecond.mean - a.gigabytesPerSecond.mean)[0];
  const share = (one: Measurement): string =>
    percent(one.gigabytesPerSecond.mean / fastest(false).gigabytesPerSecond.mean);
  const bars = measurements.map(({ name, transposes, gigabytesPerSecond }) => ({
    name,
    value: gigabytesPerSecond.mean,
    text: spreadText(gigabytesPerSecond),
    colour: transposes ? COLOURS[0] : MUTED_COLOUR,
  }));
  return {
    title: 'Transposing a matrix',
    method: `A matrix of ${count(side)} by ${count(side)} words is moved in tiles of ${TILE}, and every word is then checked. The rate counts the bytes read and written, by device events.`,
    measurements,
    table: {
      headers: ['Variant', 'GB/s', 'Of the faster copy'],
      rows: measurements.map((one) => [one.name, spreadText(one.gigabytesPerSecond), share(one)]),
    },
    charts: { rate: barChart('Transposing a matrix, in GB/s', bars) },
    findings: [`The best transpose is ${fastest(true).name}, at ${share(fastest(true))} of the copy rate.`],
  };
}

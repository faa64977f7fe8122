import type { WindowPlan } from '../../engine/window-plan.js';
import { GrowingBuffer } from '../../opencl/growing-buffer.js';
import {
  type ArrayType,
  type Context,
  type Device,
  type DeviceBuffer,
  type DeviceEvent,
  double,
  type Kernel,
  type KernelArgument,
  openDevice,
  type Program,
  uint,
} from '../../opencl/index.js';
import { DeviceInputs, type PartInputs, SEGMENT_WORDS } from './device-inputs.js';
import { emptyTable, type Grid, PERIODS } from './grid.js';
import { padGrid, trimTable } from './padding.js';
import { cutIntoParts } from './parts.js';
import { QUOTE_DOUBLES, type Tape } from './tape.js';

const KERNEL_FILES = ['types.cl', 'wide.cl', 'sweep/layout.cl', 'sweep/levels.cl', 'sweep/scores.cl'].map(
  (name) => new URL(`../../../kernels/${name}`, import.meta.url),
);
const KERNEL_NAMES = ['total_trades', 'find_levels', 'find_markouts', 'score_segments', 'add_tables'] as const;
const TOTALS_WORDS = 6;
/** A CPU is fastest on what stays near its caches, and a GPU on all at once. */
const PART_BYTES = { cpu: 64 << 20, other: 2 ** 31 };
const GPU_LANES = 64;

type KernelName = (typeof KERNEL_NAMES)[number];
type Numbers = Uint8Array | Uint32Array | Float64Array;

/** The sweep on an OpenCL device. Each tick crosses once, and only a table comes back for each part. */
export class DeviceSweep {
  /** When set, it receives each launch's event, for timing. */
  onLaunch: ((name: string, event: DeviceEvent) => void) | undefined;
  parts = 0;
  private readonly kernels: Record<KernelName, Kernel>;
  private readonly buffers = new Map<string, GrowingBuffer<Numbers>>();

  private constructor(
    private readonly context: Context,
    program: Program,
    private readonly grid: Grid,
    private readonly paddedGrid: Grid,
  ) {
    this.kernels = Object.fromEntries(KERNEL_NAMES.map((name) => [name, program.kernel(name)])) as typeof this.kernels;
  }

  static async open(device: Device, grid: Grid): Promise<DeviceSweep> {
    const context = await openDevice(device);
    const paddedGrid = padGrid(grid);
    const defines = {
      USE_FP64: 1,
      PERCENT_GAP: Number(grid.engine.gapUnit === 'percent'),
      BY_INDEX: Number(grid.byIndex),
      THRESHOLDS: paddedGrid.thresholds.length,
      HORIZONS: paddedGrid.markouts.horizons.length,
      LANES: lanesOf(device),
    };
    const program = await context.buildFiles(KERNEL_FILES, { defines, flags: ['-w'] });
    return new DeviceSweep(context, program, grid, paddedGrid);
  }

  /** `waitFor` is given each part's completion, so that the caller can set a deadline on it. */
  async run(
    tapes: readonly Tape[],
    plan: WindowPlan,
    partBytes?: number,
    waitFor = (done: Promise<void>) => done,
  ): Promise<Float64Array> {
    const { context, grid, paddedGrid } = this;
    const inputs = new DeviceInputs(plan, grid, paddedGrid);
    const [table, sums] = [emptyTable(paddedGrid), emptyTable(paddedGrid)];
    for (const part of cutIntoParts(tapes, plan, paddedGrid, partBytesOn(context.device, partBytes))) {
      await waitFor(context.queue.read(this.enqueue(inputs.of(part), plan, sums.length / PERIODS), sums).done());
      for (let at = 0; at < table.length; at++) table[at] += sums[at];
      this.parts++;
    }
    return trimTable(table, paddedGrid, grid);
  }

  close(): void {
    this.context.release();
  }

  /** Returns the buffer in which the part's two tables will be. */
  private enqueue(inputs: PartInputs, plan: WindowPlan, tableLength: number): DeviceBuffer<Float64Array> {
    const { engine, rule, markouts: settings } = this.paddedGrid;
    const [pieceCount, windowCount] = [inputs.quotes.length, plan.windows.length];
    const segmentCount = lengthOf(inputs.segments) / SEGMENT_WORDS;
    const quoteCount = lengthOf(inputs.quotes) / QUOTE_DOUBLES;
    const { pieces, segments, quotes, spans, trades, baselines, carried, windows, horizons, thresholds } =
      this.upload(inputs);
    const totals = this.reserve('totals', Uint32Array, (lengthOf(inputs.trades) / 2 + pieceCount) * TOTALS_WORDS);
    const levels = this.reserve('levels', Uint8Array, quoteCount * windowCount);
    const markouts = this.reserve('markouts', Float64Array, quoteCount * settings.horizons.length);
    const tables = this.reserve('tables', Float64Array, segmentCount * tableLength);
    const sums = this.reserve('sums', Float64Array, PERIODS * tableLength);

    const lanes = lanesOf(this.context.device);
    const ticks = [segments, pieces, quotes];
    const levelGrid = [uint(windowCount), uint(quoteCount), levels];
    const windowing = [totals, windows, spans, uint(plan.spanned.length)];
    const conditions = [thresholds, uint(engine.minTrades), uint(Number(rule.allowPartial))];
    const costs = [settings.latencyUs, settings.costBps, settings.maxQuoteAgeUs].map(double);
    const scoring = [carried, markouts, baselines, tables];
    this.launch('total_trades', pieceCount, 1, [uint(pieceCount), pieces, trades, totals]);
    this.launch('find_levels', segmentCount, lanes, [...ticks, ...windowing, ...conditions, ...levelGrid]);
    this.launch('find_markouts', segmentCount, lanes, [...ticks, horizons, ...costs, markouts]);
    this.launch('score_segments', segmentCount * windowCount, lanes, [...ticks, ...levelGrid, ...scoring]);
    const adding = [uint(segmentCount), uint(tableLength), segments, tables, sums];
    this.launch('add_tables', Math.ceil(tableLength / GPU_LANES), GPU_LANES, adding);
    return sums;
  }

  private launch(name: KernelName, groups: number, groupSize: number, args: KernelArgument[]): void {
    const event = this.context.queue.launch(this.kernels[name], { global: groups * groupSize, local: groupSize }, args);
    this.onLaunch?.(name, event);
  }

  private reserve<T extends Numbers>(name: string, type: ArrayType<T>, length: number): DeviceBuffer<T> {
    const buffer = this.buffers.get(name) ?? new GrowingBuffer<Numbers>(this.context, type);
    this.buffers.set(name, buffer);
    return buffer.reserve(length) as DeviceBuffer<T>;
  }

  private upload(inputs: PartInputs): Record<keyof PartInputs, DeviceBuffer> {
    const buffers = Object.entries<Numbers[]>(inputs).map(([name, arrays]) => {
      const buffer = this.reserve(name, arrays[0].constructor as ArrayType<Numbers>, lengthOf(arrays));
      let offset = 0;
      for (const array of arrays) {
        if (array.length > 0) this.context.queue.write(buffer, array, { offset });
        offset += array.length;
      }
      return [name, buffer];
    });
    return Object.fromEntries(buffers);
  }
}

const lengthOf = (arrays: readonly Numbers[]): number => arrays.reduce((sum, { length }) => sum + length, 0);

function lanesOf({ type, maxWorkGroupSize }: Device): number {
  return type === 'cpu' ? 1 : Math.min(GPU_LANES, maxWorkGroupSize);
}

/** Whatever is asked for, a buffer with its room to spare has to fit the device, and its indexes 32 bits. */
function partBytesOn({ type, computeUnits, maxBufferBytes, globalMemoryBytes }: Device, asked = Infinity): number {
  const usual = type === 'cpu' ? PART_BYTES.cpu * Math.ceil(computeUnits / 2) : PART_BYTES.other;
  return Math.min(asked, usual, PART_BYTES.other, maxBufferBytes / 2, globalMemoryBytes / 4);
}

import type { EngineInfo } from '../../market/rows.js';
import { isPocl } from '../../opencl/devices.js';
import { GrowingBuffer } from '../../opencl/growing-buffer.js';
import {
  type Context,
  type DeviceBuffer,
  type DeviceEvent,
  double,
  type Kernel,
  type KernelArgument,
  type Program,
  uint,
} from '../../opencl/index.js';
import { TILE_ROWS } from '../digest.js';
import type { Settings } from '../settings.js';
import { type Layout, SYMBOL_WORDS, TOTALS_WORDS } from './layout.js';

const KERNEL_FOLDER = new URL('../../../kernels/', import.meta.url);
const TOTALS_FILES = ['wide.cl', 'running-totals.cl', 'window-sums.cl'];
const KERNEL_FILES = {
  exact: [...TOTALS_FILES, 'exact.cl'],
  tiles: [...TOTALS_FILES, 'tile-sums.cl', 'digest.cl', 'exact-tiles.cl'],
  float: ['textbook.cl'],
};
const DIGEST_FILES = ['digest.cl', 'digest-results.cl'];
const GPU_SCAN_GROUP_SIZE = 128;
/** For each work-item of a GPU's scan. Odd, which spreads their totals over the banks of local memory. */
const ITEM_TRADES = 5;
/**
 * PoCL aborts if a launch is wider than any before while other threads run its kernel. So there each kernel's first
 * launch is padded to the less of these, which is more than a batch needs.
 */
const FIRST_LAUNCH = { groups: 49_152, items: 1 << 22 };
const UNCUT = 2 ** 32 - 1;

/** A launch's buffers on the device. */
export interface Launch {
  readonly layout: Layout;
  readonly input: DeviceBuffer<Uint8Array>;
  readonly results: DeviceBuffer<Uint8Array>;
  readonly symbols: DeviceBuffer;
  readonly ring: DeviceBuffer;
  readonly leastGapBps?: number;
}

/** The engine's kernels on one device, with the memory that only they use. */
export class Launcher {
  readonly pieceTrades: number;
  readonly realBytes: number;
  /** Its `groupSize` may be set: the rows of a work-group, which whole tiles round up. */
  readonly evaluateKernel: Kernel;
  private readonly appendKernel: Kernel;
  private readonly sumKernel: Kernel | undefined;
  private readonly digestKernel: Kernel | undefined;
  private readonly launched = new Set<Kernel>();
  private readonly slotWords: number;
  private readonly pieceSums: GrowingBuffer<Uint32Array>;
  private readonly symbols: GrowingBuffer<Uint32Array>;
  private readonly ring: GrowingBuffer<Uint32Array>;

  static async build(context: Context, info: EngineInfo, { gapUnit }: Settings): Promise<Launcher> {
    const { type, sharesHostMemory } = context.device;
    const usesTiles = type === 'cpu' && sharesHostMemory && info.kernel === 'exact' && info.precision === 'f64';
    const names = ['types.cl', 'decimal.cl', 'bargain.cl', ...KERNEL_FILES[usesTiles ? 'tiles' : info.kernel]];
    if (!usesTiles && info.precision === 'f64') names.push(...DIGEST_FILES);
    const files = names.map((name) => new URL(name, KERNEL_FOLDER));
    const defines = {
      USE_FP64: Number(info.precision === 'f64'),
      PERCENT_GAP: Number(gapUnit === 'percent'),
      NVIDIA_PTX: Number(context.device.platform === 'NVIDIA CUDA'),
      SCAN_GROUP_SIZE: scanGroupSize(context),
      ITEM_TRADES,
      TILE_ROWS,
    };
    return new Launcher(context, await context.buildFiles(files, { defines, flags: ['-w'] }), info, usesTiles);
  }

  private constructor(
    private readonly context: Context,
    program: Program,
    { kernel, precision }: EngineInfo,
    /** The kernel of tiles always gives a digest. */
    readonly usesTiles: boolean,
  ) {
    this.pieceTrades = scanGroupSize(context) === 1 ? UNCUT : ITEM_TRADES * scanGroupSize(context);
    this.realBytes = precision === 'f64' ? 8 : 4;
    this.slotWords = kernel === 'exact' ? TOTALS_WORDS : this.realBytes / 2;
    this.evaluateKernel = program.kernel('evaluate');
    this.appendKernel = program.kernel('append_trades');
    this.sumKernel = kernel === 'exact' ? program.kernel('sum_pieces') : undefined;
    this.digestKernel = !usesTiles && precision === 'f64' ? program.kernel('digest') : undefined;
    [this.pieceSums, this.symbols, this.ring] = [0, 1, 2].map(() => new GrowingBuffer(context, Uint32Array));
  }

  givesDigest(isWanted: boolean): boolean {
    return this.usesTiles || (isWanted && this.digestKernel !== undefined);
  }

  reserve(symbolCount: number, slotCount: number): Pick<Launch, 'symbols' | 'ring'> {
    // The pool has its own room to spare.
    const ringWords = slotCount * this.slotWords;
    return { symbols: this.symbols.reserve(symbolCount * SYMBOL_WORDS), ring: this.ring.reserve(ringWords, ringWords) };
  }

  /** Enqueues the kernels that bring the rings up to date. */
  append({ layout, input, symbols, ring }: Launch, after: readonly DeviceEvent[] = []): DeviceEvent[] {
    const { pieces, runs } = layout.counts;
    const local = scanGroupSize(this.context);
    const range = { items: pieces * local, groupSize: local };
    const args = [layout.argument, input, this.pieceSums.reserve(pieces * TOTALS_WORDS)];
    const summed = this.sumKernel && pieces > runs ? [this.enqueue(this.sumKernel, range, args, after)] : [];
    return [...summed, this.enqueue(this.appendKernel, range, [...args, symbols, ring], after)];
  }

  evaluate(
    launch: Launch,
    firstRow = 0,
    endRow = launch.layout.counts.rows,
    after: readonly DeviceEvent[] = [],
  ): DeviceEvent {
    const { layout, input, symbols, ring, results, leastGapBps = Number.POSITIVE_INFINITY } = launch;
    if (this.usesTiles) {
      const groupRows = TILE_ROWS * Math.ceil(this.evaluateKernel.groupSize / TILE_ROWS);
      const range = { items: Math.ceil(endRow / groupRows), groupSize: 1 };
      const args = [layout.argument, uint(groupRows), double(leastGapBps), input, symbols, ring, results];
      return this.enqueue(this.evaluateKernel, range, args, after);
    }
    const args = [layout.argument, uint(firstRow), uint(endRow), input, symbols, ring, results];
    return this.enqueue(this.evaluateKernel, { items: endRow - firstRow }, args, after);
  }

  /** Enqueues what the digest still needs, once all rows are evaluated. */
  digest({ layout, results, leastGapBps = Number.POSITIVE_INFINITY }: Launch): DeviceEvent[] {
    if (!layout.hasDigest || !this.digestKernel) return [];
    const range = { items: Math.ceil(layout.columnLength / TILE_ROWS) };
    return [this.enqueue(this.digestKernel, range, [layout.argument, double(leastGapBps), results], [])];
  }

  private enqueue(
    kernel: Kernel,
    range: { readonly items: number; readonly groupSize?: number },
    args: readonly KernelArgument[],
    after: readonly DeviceEvent[],
  ): DeviceEvent {
    const paddedItems = Math.min(FIRST_LAUNCH.items, FIRST_LAUNCH.groups * (range.groupSize ?? kernel.groupSize));
    const leastItems = isPocl(this.context.device) && !this.launched.has(kernel) ? paddedItems : 0;
    this.launched.add(kernel);
    return this.context.queue.launch(kernel, { ...range, items: Math.max(range.items, leastItems) }, args, { after });
  }
}

function scanGroupSize({ device }: Context): number {
  return device.type === 'cpu' ? 1 : Math.min(GPU_SCAN_GROUP_SIZE, device.maxWorkGroupSize);
}

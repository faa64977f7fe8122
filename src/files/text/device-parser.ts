import { withDeadline } from '../../market/deadline.js';
import { borrowBuffer } from '../../market/spare-buffers.js';
import { BYTES_PER_TICK, firstTicks, type TickColumns, tickColumns } from '../../market/ticks.js';
import { UTC } from '../../market/zone.js';
import { GrowingBuffer } from '../../opencl/growing-buffer.js';
import {
  type Context,
  type DeviceBuffer,
  type Kernel,
  listDevices,
  openDevice,
  type Program,
  selectDevice,
  uint,
} from '../../opencl/index.js';
import { DATE, TIME } from '../layouts/layout.js';
import type { Block } from './blocks.js';
import type { FastCsvScanner } from './fast-csv-scanner.js';
import { MAX_LINE_BYTES } from './fields.js';
import type { TextDialect } from './text-dialect.js';

const KERNEL_FILES = ['fields.cl', 'splitter.cl', 'lines.cl'].map(
  (name) => new URL(`../../../kernels/scan/${name}`, import.meta.url),
);
/** A core wants a few long chunks, and a GPU many short ones. */
const SHAPES = { cpu: { chunkBytes: 32_768, groupSize: 1 }, other: { chunkBytes: 256, groupSize: 32 } };
/** A reader looks a little past a line's end. */
const SPARE_BYTES = 64;
const SPARE_LINES = 1.05;
const MAX_COLUMNS = 32;
const DEADLINE_MS = 30_000;

/** Whether the kernel knows this file's spellings, and if so, whether its times are ISO 8601. */
export function deviceSpelling(dialect: TextDialect): { readonly isoTimes: boolean } | undefined {
  const { separator, newline, roles, timeFormat = 'epoch', priceShift, filters, firstRow } = dialect;
  const isSimple = separator !== undefined && newline === '\n' && roles.length <= MAX_COLUMNS && !roles.includes(DATE);
  if (!isSimple || timeFormat !== 'epoch' || priceShift || (filters.quoteSizeMultiplier ?? 1) !== 1) return undefined;
  const time = firstRow[roles.indexOf(TIME)] ?? '';
  return /^\d{10,19}$|^\d{4}-\d\d-\d\d[T ][\d:.]+Z?$/.test(time) ? { isoTimes: time.includes('-') } : undefined;
}

/**
 * Parses CSV blocks with an OpenCL kernel, several times faster than JavaScript can. It does only the plain
 * lines, and knows only the symbols that `scanner` has met; `scanner.complete` reads the lines that it marks.
 */
export class DeviceParser {
  private readonly kernels: Record<'count' | 'sum' | 'parse', Kernel>;
  private readonly counts: DeviceBuffer<Uint32Array>;
  /** For the text and the ticks. A GPU's are slow to make; where memory is shared, the kernels work on our arrays. */
  private readonly kept: readonly GrowingBuffer<Uint8Array>[] | undefined;
  private tokens: { readonly count: number; readonly buffers: DeviceBuffer[] } | undefined;

  private constructor(
    private readonly context: Context,
    program: Program,
    private readonly scanner: FastCsvScanner,
    private readonly shape: (typeof SHAPES)['cpu'],
    blockBytes: number,
  ) {
    this.kernels = {
      count: program.kernel('count_lines'),
      sum: program.kernel('sum_counts'),
      parse: program.kernel('parse_lines'),
    };
    if (!context.device.sharesHostMemory)
      this.kept = [0, 1].map(() => new GrowingBuffer<Uint8Array>(context, Uint8Array));
    this.counts = context.buffer(Uint32Array, Math.ceil((blockBytes + 1) / shape.chunkBytes) + shape.groupSize + 1);
  }

  /** Undefined where there is no device with 64-bit floats. */
  static async open(
    scanner: FastCsvScanner,
    dialect: TextDialect,
    blockBytes: number,
    selector: string | number = 'auto',
  ): Promise<DeviceParser | undefined> {
    const devices = await listDevices();
    if (devices.length === 0) return undefined;
    // Left the choice, it spares the text the way over a bus.
    const isFree = selector === 'auto' || selector === 'all';
    const device = isFree
      ? (devices.find(({ type }) => type === 'cpu') ?? selectDevice(devices))
      : selectDevice(devices, selector);
    if (!device.hasFp64) return undefined;
    const shape = device.type === 'cpu' ? SHAPES.cpu : SHAPES.other;
    const defines = {
      COLUMN_ROLES: dialect.roles.join(','),
      FIRST_MARKET: [...Buffer.from(dialect.market ?? ''), 0].join(','),
      SEPARATOR: (dialect.separator as string).charCodeAt(0),
      DECIMAL_MARK: scanner.decimalMark,
      ISO_TIMES: Number(deviceSpelling(dialect)?.isoTimes),
      ZONE_IS_UTC: Number(dialect.zone === UTC),
      CHUNK_BYTES: shape.chunkBytes,
      MAX_LINE_BYTES,
    };
    const context = await openDevice(device);
    try {
      return new DeviceParser(
        context,
        await context.buildFiles(KERNEL_FILES, { defines, flags: ['-w'] }),
        scanner,
        shape,
        blockBytes,
      );
    } catch (error) {
      context.release();
      throw error;
    }
  }

  /** An entry for each line, or undefined if there are more than `linesPerByte` led to expect. */
  async parse({ memory, start, end }: Block, linesPerByte: number): Promise<TickColumns | undefined> {
    const { context, kernels, counts, shape, kept } = this;
    const { queue } = context;
    const length = end - start;
    if (length === 0) return undefined;
    const capacity = 8 * Math.ceil((length * linesPerByte * SPARE_LINES) / 8 + 8);
    const output = new Uint8Array(borrowBuffer(capacity * BYTES_PER_TICK), 0, capacity * BYTES_PER_TICK);
    const input = new Uint8Array(memory, start, length + SPARE_BYTES);
    const [bytes, ticks] = [input, output].map(
      (array, role) => kept?.[role].reserve(array.length) ?? context.wrap(array),
    );
    const range = {
      global: shape.groupSize * Math.ceil(length / shape.chunkBytes / shape.groupSize),
      local: shape.groupSize,
    };
    const lines = new Uint32Array(1);

    // The queue runs in order, so the blocks in flight can share buffers.
    queue.write(bytes, input);
    queue.launch(kernels.count, range, [bytes, uint(length), counts]);
    queue.launch(kernels.sum, { global: 1, local: 1 }, [counts, uint(range.global)]);
    queue.launch(kernels.parse, range, [bytes, uint(length), counts, ...this.tokenBuffers(), uint(capacity), ticks]);
    queue.read(counts, lines, { offset: range.global });
    await withDeadline(queue.read(ticks, output).done(), DEADLINE_MS);
    if (!kept) for (const buffer of [bytes, ticks]) buffer.release();
    return lines[0] <= capacity ? firstTicks(tickColumns(capacity, output.buffer), lines[0]) : undefined;
  }

  close(): void {
    this.context.release();
  }

  /** The scanner's token caches as kernels/scan/fields.cl wants them, uploaded again when they have grown. */
  private tokenBuffers(): DeviceBuffer[] {
    const { tokens: caches, absentValues } = this.scanner;
    const count = caches.reduce((sum, { values }) => sum + values.length, 0);
    if (this.tokens?.count === count) return this.tokens.buffers;

    const slots = new Uint32Array(caches.reduce((sum, cache) => sum + cache.slots.length, 0));
    const meanings = new Float64Array(absentValues.length + count);
    meanings.set(absentValues);
    let firstWord = 0;
    let firstValue = absentValues.length;
    const tables = caches.flatMap((cache) => {
      const table = [firstWord / 3, cache.slots.length / 3, cache.shift, firstValue];
      slots.set(cache.slots, firstWord);
      meanings.set(cache.values, firstValue);
      firstWord += cache.slots.length;
      firstValue += cache.values.length;
      return table;
    });
    for (const buffer of this.tokens?.buffers ?? []) buffer.release();
    const buffers = [Uint32Array.from(tables), slots, meanings].map((array) => {
      const buffer = this.context.buffer<typeof array>(
        array instanceof Uint32Array ? Uint32Array : Float64Array,
        array.length,
      );
      this.context.queue.write(buffer, array);
      return buffer;
    });
    this.tokens = { count, buffers };
    return buffers;
  }
}

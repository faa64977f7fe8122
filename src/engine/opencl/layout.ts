import type { Scalar } from '../../opencl/index.js';
import { type Digest, MARKED_WINDOWS, TILE_ROWS } from '../digest.js';
import type { Results } from '../step.js';
import type { WindowPlan } from '../window-plan.js';

// The host's side of kernels/types.cl, kernels/bargain.cl and kernels/digest.cl.
export const TOTALS_WORDS = 6;
export const SYMBOL_WORDS = 6;
export const RUN_WORDS = TOTALS_WORDS + SYMBOL_WORDS + 6;
export const WINDOW_WORDS = 4;
export const OFF_DEVICE = 0xffffffff;
const RECORD_DOUBLES = 5;
/** A GPU reads a list fastest if it starts a cache line. */
const LIST_ALIGNMENT_BYTES = 128;

/** What one launch holds. */
export interface Counts {
  readonly plan: WindowPlan;
  readonly minTrades: number;
  readonly rows: number;
  readonly runs: number;
  readonly trades: number;
  readonly pieces: number;
  /** The most trades in a piece. */
  readonly pieceTrades: number;
}

/** A list with an entry for each row. */
export interface Column {
  readonly startByte: number;
  readonly bytesPerRow: number;
}

/** Where each list lies in a launch's one input buffer, and each column in its one buffer of results. */
export class Layout {
  readonly startBytes: Record<keyof ReturnType<typeof listBytes>, number>;
  readonly inputBytes: number;
  readonly resultBytes: number;
  /** From the start of one column of results to that of the next, in rows. */
  readonly columnLength: number;
  /** The kernels' `Layout`. */
  readonly argument: Scalar;
  /** Of the results. The digest follows them. */
  readonly columnBytes: number;

  constructor(
    readonly counts: Counts,
    readonly realBytes: number,
    rowAlignment: number,
    readonly hasDigest: boolean,
  ) {
    const { plan, rows, minTrades, pieces, pieceTrades } = counts;
    let endByte = 0;
    const starts = Object.entries(listBytes(counts)).map(([name, bytes]) => {
      const startByte = endByte;
      endByte += Math.ceil(bytes / LIST_ALIGNMENT_BYTES) * LIST_ALIGNMENT_BYTES;
      return [name, startByte] as const;
    });
    this.startBytes = Object.fromEntries(starts) as Layout['startBytes'];
    this.inputBytes = endByte;
    this.columnLength = Math.ceil(rows / rowAlignment) * rowAlignment;
    this.columnBytes = (3 * realBytes + 1) * plan.windows.length * this.columnLength;
    const { markColumns, records } = this.digestCounts();
    this.resultBytes =
      this.columnBytes + (hasDigest ? 4 * markColumns * this.columnLength + 8 * RECORD_DOUBLES * records : 0);
    const fields = [
      rows,
      this.columnLength,
      plan.windows.length,
      minTrades,
      pieces,
      pieceTrades,
      ...starts.map(([, startByte]) => startByte / 8),
    ];
    this.argument = { typeName: 'Layout', value: Uint32Array.from(fields) };
  }

  /** They come last in the input. */
  inputColumns(): Column[] {
    const { asks, askSizes, symbolIds, newTrades, spans } = this.startBytes;
    return [
      ...[asks, askSizes].map((startByte) => ({ startByte, bytesPerRow: 8 })),
      ...[symbolIds, newTrades].map((startByte) => ({ startByte, bytesPerRow: 4 })),
      ...columns(spans, this.counts.plan.spanned.length, this.counts.rows, 4),
    ];
  }

  resultColumns(): Column[] {
    const windowCount = this.counts.plan.windows.length;
    const { columnLength, columnBytes, realBytes } = this;
    const branches = columns(columnBytes - windowCount * columnLength, windowCount, columnLength, 1);
    return [...columns(0, 3 * windowCount, columnLength, realBytes), ...branches];
  }

  /** Views of a buffer of results. */
  readResults({ buffer, byteOffset }: Uint8Array): Results {
    const length = this.counts.plan.windows.length * this.columnLength;
    const Reals = this.realBytes === 8 ? Float64Array : Float32Array;
    const values = new Reals(buffer as ArrayBuffer, byteOffset, 3 * length);
    const branches = new Uint8Array(buffer, byteOffset + values.byteLength, length);
    return { values, branches, columnLength: this.columnLength };
  }

  readDigest({ buffer, byteOffset }: Uint8Array): Digest {
    const { markColumns, records } = this.digestCounts();
    const marksAt = (column: number): number => byteOffset + this.columnBytes + 4 * column * this.columnLength;
    const doubles = new Float64Array(buffer, marksAt(markColumns), RECORD_DOUBLES * records);
    const { windows } = this.counts.plan;
    const total = (window: number, field: number): number =>
      sumOfEvery(doubles, window * RECORD_DOUBLES + field, windows.length * RECORD_DOUBLES);
    return {
      sums: windows.map((_, window) => ({
        rows: total(window, 0),
        bargains: total(window, 1),
        vwapSum: total(window, 2),
        indexSum: Math.min(total(window, 3), Number.MAX_VALUE),
      })),
      allFinite: windows.map((_, window) => Number.isFinite(total(window, 4))),
      marks: Array.from(
        { length: markColumns },
        (_, column) => new Int32Array(buffer, marksAt(column), this.counts.rows),
      ),
    };
  }

  private digestCounts(): { markColumns: number; records: number } {
    const { length } = this.counts.plan.windows;
    return {
      markColumns: Math.ceil(length / MARKED_WINDOWS),
      records: length * Math.ceil(this.columnLength / TILE_ROWS),
    };
  }
}

function sumOfEvery(values: Float64Array, first: number, stride: number): number {
  let sum = 0;
  for (let at = first; at < values.length; at += stride) sum += values[at];
  return sum;
}

function columns(startByte: number, length: number, rows: number, bytesPerRow: number): Column[] {
  return Array.from({ length }, (_, index) => ({ startByte: startByte + index * rows * bytesPerRow, bytesPerRow }));
}

/** In the order of the kernels' `Layout`. */
function listBytes({ plan, rows, runs, trades, pieces }: Counts) {
  return {
    windows: 4 * WINDOW_WORDS * plan.windows.length,
    runs: 4 * RUN_WORDS * runs,
    pieces: 4 * pieces,
    bases: 4 * TOTALS_WORDS * runs * plan.baseCount,
    trades: 16 * trades,
    asks: 8 * rows,
    askSizes: 8 * rows,
    symbolIds: 4 * rows,
    newTrades: 4 * rows,
    spans: 4 * rows * plan.spanned.length,
  };
}

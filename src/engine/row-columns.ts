import { orderOf } from '../market/frame.js';
import type { RowTicks, WindowColumns } from '../market/rows.js';
import { type TickColumns, TRADE } from '../market/ticks.js';
import { sortedIndexOf } from '../support/arrays.js';
import { borrowBytes } from '../support/spare-buffers.js';
import type { Job, WalkResults } from './job.js';

export type ResultColumns = Omit<WindowColumns, 'window' | 'flag'>;

/** Uninitialized memory for a walk's rows. */
export function newRowBytes(rowCount: number, windowCount: number): Uint8Array {
  const length = rowCount * (8 + 25 * windowCount);
  return borrowBytes(length);
}

/** A column of bids; for each window one of VWAPs, of gaps and of indexes; and for each window one of branches. */
export function rowColumns(bytes: Uint8Array, windowCount: number): { bid: Float64Array; windows: ResultColumns[] } {
  const length = bytes.length / (8 + 25 * windowCount);
  const doubles = (column: number): Float64Array => new Float64Array(bytes.buffer, 8 * column * length, length);
  const windows = Array.from({ length: windowCount }, (_, window) => ({
    vwap: doubles(1 + 3 * window),
    gapBps: doubles(2 + 3 * window),
    bargainIndex: doubles(3 + 3 * window),
    branch: new Uint8Array(bytes.buffer, (8 + 24 * windowCount + window) * length, length),
  }));
  return { bid: doubles(0), windows };
}

/** Uninitialized memory for what rows take from their ticks. */
export function newPickedBytes(rowCount: number): Uint8Array {
  return borrowBytes(28 * rowCount);
}

/** A column each of times, asks, their sizes and symbols. */
function pickedColumns({ buffer }: Uint8Array, length: number) {
  const [timeUs, ask, askSize] = [0, 1, 2].map((column) => new Float64Array(buffer, 8 * column * length, length));
  return { symbolId: new Uint32Array(buffer, 24 * length, length), timeUs, ask, askSize };
}

/** The ticks that give rows: offers and, if asked for, trades. `ticks` has room for one more than all. */
export function listRowTicks(
  { length, kind, size }: TickColumns,
  withTrades: boolean,
  ticks: Uint32Array,
): Uint32Array {
  const leftOut = withTrades ? -1 : TRADE;
  let rowCount = 0;
  for (let tick = 0; tick < length; tick++) {
    ticks[rowCount] = tick;
    rowCount += +(size[tick] > 0) & +(kind[tick] !== leftOut);
  }
  return ticks.subarray(0, rowCount);
}

/** For each tick its row, or -1. */
export function rowsOfTicks(job: Job): Int32Array {
  if (job.tickRows) return job.tickRows;
  const rows = new Int32Array(job.frame.columns.length).fill(-1);
  for (let row = 0; row < job.rowTicks.length; row++) rows[job.rowTicks[row]] = row;
  job.tickRows = rows;
  return rows;
}

/** A tick's row, or -1. For a few ticks, a search is quicker than making the table of `rowsOfTicks`. */
export function rowOfTick({ rowTicks }: Job, tick: number): number {
  return sortedIndexOf(rowTicks, Math.min(tick + 1, rowTicks.length), tick);
}

/** Visits the rows of one run in their order. */
export function forEachRowOf(job: Job, run: number, visit: (row: number, tick: number) => void): void {
  const [order, rows] = [orderOf(job.frame), rowsOfTicks(job)];
  for (let place = job.frame.starts[run]; place < job.frame.starts[run + 1]; place++)
    if (rows[order[place]] >= 0) visit(rows[order[place]], order[place]);
}

/** Joins the rows of a job that several walkers shared, and adds the columns that come from their ticks. */
export function joinRows(
  job: Job,
  walks: readonly WalkResults[],
  labels: readonly string[],
): RowTicks & { windows: WindowColumns[] } {
  const [first, ...others] = walks.map(({ rows = new Uint8Array(0) }) => rowColumns(rows, labels.length));
  const columnsOf = ({ bid, windows }: typeof first) => [bid, ...windows.flatMap((window) => Object.values(window))];
  const joined = columnsOf(first);
  for (const [at, other] of others.entries()) {
    const rows: number[] = [];
    for (const run of walks[at + 1].runs) forEachRowOf(job, run, (row) => rows.push(row));
    for (const [column, values] of columnsOf(other).entries())
      for (const row of rows) joined[column][row] = values[row];
  }
  const { length } = job.rowTicks;
  const flags = borrowBytes(length * labels.length).fill(0);
  const windows = labels.map((window, at) => ({
    window,
    ...first.windows[at],
    flag: flags.subarray(at * length, (at + 1) * length),
  }));
  const picked = walks.find(({ picked }) => picked)?.picked ?? pickTicks(job);
  const { symbolId, timeUs, ask, askSize } = pickedColumns(picked, length);
  return { length, symbols: job.frame.symbols, symbolId, timeUs, ask, askSize, bid: first.bid, windows };
}

/** The twin of `pick_ticks` in kernels/engine/group.cl. */
function pickTicks({ frame: { columns }, rowTicks }: Job): Uint8Array {
  const picked = newPickedBytes(rowTicks.length);
  const { symbolId, timeUs, ask, askSize } = pickedColumns(picked, rowTicks.length);
  pickTimes(columns.timeUs, columns.symbolId, rowTicks, timeUs, symbolId);
  pickOffers(columns.kind, columns.price, columns.size, rowTicks, ask, askSize);
  return picked;
}

function pickTimes(
  timeUs: Float64Array,
  symbolId: Uint32Array,
  ticks: Uint32Array,
  intoTimeUs: Float64Array,
  intoSymbolId: Uint32Array,
): void {
  for (let row = 0; row < ticks.length; row++) {
    intoTimeUs[row] = timeUs[ticks[row]];
    intoSymbolId[row] = symbolId[ticks[row]];
  }
}

/** A trade's row has zeros. */
function pickOffers(
  kind: Uint8Array,
  price: Float64Array,
  size: Float64Array,
  ticks: Uint32Array,
  ask: Float64Array,
  askSize: Float64Array,
): void {
  for (let row = 0; row < ticks.length; row++) {
    const tick = ticks[row];
    const isOffer = +(kind[tick] !== TRADE);
    ask[row] = isOffer * price[tick];
    askSize[row] = isOffer * size[tick];
  }
}

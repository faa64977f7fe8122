import type { RowTicks, TickCounts, WindowColumns } from '../market/rows.js';
import { borrowBuffer } from '../market/spare-buffers.js';
import type { SymbolHistory } from './symbol-history.js';
import type { PlannedWindow, WindowPlan } from './window-plan.js';

/** A batch that the ledger has admitted, ready to evaluate. It is valid until the next one is admitted. */
export interface Step {
  readonly plan: WindowPlan;
  readonly rows: RowTicks;
  readonly counts: TickCounts;
  /** Per row, its symbol's clock: later than the row's own time if the tick was late. */
  readonly clockUs: Float64Array;
  /** Per row, how many of its symbol's trades this batch has had so far. */
  readonly newTrades: Uint32Array;
  /** Per row, 1 if its quote is neither crossed nor old. */
  readonly isUsable: Uint32Array;
  /** For each window that is bounded by time, a column with the number of trades that it holds. */
  readonly spans: Uint32Array;
  /** The rows that the cross-check samples. */
  readonly sampled: readonly number[];
  /** By symbol id. */
  readonly histories: readonly SymbolHistory[];
  /** The symbols with a trade or an offer in this batch. */
  readonly touched: readonly SymbolHistory[];
}

/** The number of trades in a row's window. */
export function spanOf(step: Step, window: PlannedWindow, row: number, history: SymbolHistory): number {
  if (window.spanColumn >= 0) return step.spans[window.spanColumn * step.rows.length + row];
  return Math.min(window.trades, history.firstNew + step.newTrades[row]);
}

/** Results as kernels/bargain.cl lays them out. */
export interface Results<Values = Float64Array | Float32Array> {
  readonly values: Values;
  readonly branches: Uint8Array;
  readonly columnLength: number;
}

/** Views of `results`, or else of new ones that are yet to be filled. */
export function resultColumns({ plan, rows: { length } }: Step, results?: Results<Float64Array>): WindowColumns[] {
  const count = plan.windows.length * length;
  const flags = new Uint8Array(borrowBuffer(count), 0, count).fill(0);
  const { values, branches, columnLength } = results ?? newResults(plan.windows.length, length);
  const range = (column: number): [number, number] => [column * columnLength, column * columnLength + length];
  return plan.windows.map(({ label }, index) => ({
    window: label,
    vwap: values.subarray(...range(3 * index)),
    gapBps: values.subarray(...range(3 * index + 1)),
    bargainIndex: values.subarray(...range(3 * index + 2)),
    branch: branches.subarray(...range(index)),
    flag: flags.subarray(index * length, (index + 1) * length),
  }));
}

function newResults(windowCount: number, columnLength: number): Results<Float64Array> {
  const count = windowCount * columnLength;
  const buffer = borrowBuffer(25 * count);
  return {
    values: new Float64Array(buffer, 0, 3 * count),
    branches: new Uint8Array(buffer, 24 * count, count),
    columnLength,
  };
}

import { borrowBuffer } from '../support/spare-buffers.js';
import type { TickBatch, TickColumns } from './ticks.js';

/**
 * A batch, grouped by symbol. A *run* is one symbol's ticks in their order, and a tick's *place* is its position once
 * the runs lie end to end. A frame is valid until the next is made.
 */
export interface Frame {
  readonly ticks: TickBatch;
  /**
   * The columns of `ticks`, in an object of one fixed shape. Batches have many shapes, and V8 recompiles a loop for
   * each.
   */
  readonly columns: TickColumns;
  readonly symbols: readonly string[];
  /** By run. */
  readonly symbolIds: Uint32Array;
  /** Each run's first place, and then the number of ticks. */
  readonly starts: Uint32Array;
  /** A tick's place is its symbol's first place plus its rank. The first is by symbol id, and the second by tick. */
  readonly firstPlaces: Uint32Array;
  readonly ranks: Uint32Array;
  /** Some tick is older than one of its symbol before it. If not, the next two are the ticks' own times. */
  readonly hasLateTicks: boolean;
  /** For each tick, the latest time among its symbol's trades and offers, or its own if that is later. */
  readonly clockUs: Float64Array;
  /** For each tick, the latest time among all of its symbol's ticks. */
  readonly latestUs: Float64Array;
  /** For each run, the clock at its first tick and the latest time at its last. */
  readonly runTimesUs: Float64Array;
  /** A `CENSUS_TRADE` for each, with its clock as its time, run after run. */
  readonly trades: Float64Array;
  readonly tradeStarts: Uint32Array;
  /** Trades and offers behind their symbol's clock. */
  readonly late: number;
  /** Symbols whose first trade or offer is in this frame. */
  readonly newSymbols: number;
  /** The earliest and the latest of the ticks' own times. */
  readonly timeRangeUs: readonly [first: number, last: number] | undefined;
  /** Once `orderOf` has made it. */
  order: Uint32Array | undefined;
}

/** For each place, its tick. A device moves the ticks itself, so this is made only for work on the CPU. */
export function orderOf(frame: Frame): Uint32Array {
  frame.order ??= placeTicks(frame.columns.symbolId, frame.firstPlaces, frame.ranks);
  return frame.order;
}

function placeTicks(symbolId: Uint32Array, firstPlaces: Uint32Array, ranks: Uint32Array): Uint32Array {
  const order = new Uint32Array(borrowBuffer(4 * ranks.length), 0, ranks.length);
  for (let tick = 0; tick < ranks.length; tick++) order[firstPlaces[symbolId[tick]] + ranks[tick]] = tick;
  return order;
}

// Each loop over ticks is a function of its own that takes plain arrays. V8 compiles such a function once, and quickly.

import { withRoom } from '../support/arrays.js';
import { bytesOf } from './batch-codec.js';
import type { Frame } from './frame.js';
import { type Stage, SymbolState } from './stage.js';
import { type TickBatch, type TickColumns, TRADE } from './ticks.js';

// Each symbol has two times, and two counts that are zero between frames.
const [CLOCK_US, LATEST_US] = [0, 1];
const [TICK_COUNT, LAST_TICK] = [0, 1];

/** Makes frames, and keeps the symbols' clocks. A small frame costs little, however many symbols there are. */
export class Framer implements Stage<Float64Array> {
  readonly key = 'clocks';
  private readonly clocks = new SymbolState([Number.NEGATIVE_INFINITY, Number.NEGATIVE_INFINITY]);
  // By symbol.
  private counts = new Int32Array(0);
  private firstPlaces = new Uint32Array(0);
  private tradePlaces = new Uint32Array(0);
  private firstTicks = new Uint32Array(0);
  // By run.
  private symbolIds = new Uint32Array(0);
  private starts = new Uint32Array(0);
  private tradeStarts = new Uint32Array(0);
  private runTimesUs = new Float64Array(0);
  // By tick.
  private ranks = new Uint32Array(0);
  private trades = new Uint32Array(0);
  private runTrades = new Uint32Array(0);
  private lateTimesUs = new Float64Array(0);

  process(ticks: TickBatch): Frame {
    const { length, timeUs, price, size, bid, bidSize, symbolId, kind, exchange } = ticks;
    const columns = { length, timeUs, price, size, bid, bidSize, symbolId, kind, exchange };
    this.reserve(length, ticks.symbols.length);
    const runCount = rankTicks(symbolId, length, this.counts, this.ranks, this.firstTicks, this.symbolIds);
    // In the order of their ids, the symbols' states are read as they lie in memory.
    const symbolIds = this.symbolIds.subarray(0, runCount).sort();
    const isAfterClocks = this.beginRuns(columns, symbolIds);
    const clockless = this.countClockless(symbolIds);
    const isInOrder = isAfterClocks && isRising(timeUs, length);
    const { hasLateTicks, clockUs, latestUs, late } = isInOrder
      ? this.takeLastTimes(columns, symbolIds)
      : this.runClocks(columns);
    this.endRuns(symbolIds);
    const trades = this.trades.subarray(0, listTrades(kind, length, this.trades));
    this.groupTrades(symbolId, symbolIds, trades);
    return {
      ticks,
      columns,
      symbols: ticks.symbols,
      symbolIds,
      starts: this.starts.subarray(0, runCount + 1),
      firstPlaces: this.firstPlaces.subarray(0, ticks.symbols.length),
      ranks: this.ranks.subarray(0, length),
      hasLateTicks,
      clockUs,
      latestUs,
      runTimesUs: this.runTimesUs,
      trades,
      runTrades: this.runTrades,
      tradeStarts: this.tradeStarts,
      late,
      newSymbols: clockless - this.countClockless(symbolIds),
      timeRangeUs: length === 0 ? undefined : isInOrder ? [timeUs[0], timeUs[length - 1]] : rangeOf(timeUs, length),
      order: undefined,
    };
  }

  save(): Float64Array {
    return this.clocks.save();
  }

  load(saved: Float64Array): void {
    this.clocks.load(saved);
  }

  private reserve(length: number, symbolCount: number): void {
    const mostRuns = Math.min(length, symbolCount);
    this.clocks.reserve(symbolCount);
    this.counts = withRoom(this.counts, 2 * symbolCount);
    this.firstPlaces = withRoom(this.firstPlaces, symbolCount);
    this.tradePlaces = withRoom(this.tradePlaces, symbolCount);
    this.firstTicks = withRoom(this.firstTicks, symbolCount);
    this.symbolIds = withRoom(this.symbolIds, mostRuns);
    this.starts = withRoom(this.starts, mostRuns + 1);
    this.tradeStarts = withRoom(this.tradeStarts, mostRuns + 1);
    this.runTimesUs = withRoom(this.runTimesUs, 2 * mostRuns);
    this.ranks = withRoom(this.ranks, length);
    this.trades = withRoom(this.trades, length + 1);
  }

  /** Lays the runs end to end, and returns whether none starts before its symbol's latest time. */
  private beginRuns({ timeUs }: TickColumns, symbolIds: Uint32Array): boolean {
    const { firstTicks, starts, counts, firstPlaces, runTimesUs } = this;
    const clocks = this.clocks.values;
    let behind = 0;
    for (let run = 0; run < symbolIds.length; run++) {
      const id = symbolIds[run];
      const firstUs = timeUs[firstTicks[id]];
      firstPlaces[id] = starts[run];
      starts[run + 1] = starts[run] + counts[2 * id + TICK_COUNT];
      runTimesUs[2 * run] = Math.max(firstUs, clocks[2 * id + CLOCK_US]);
      behind += +(firstUs < clocks[2 * id + LATEST_US]);
    }
    return behind === 0;
  }

  /** Those that have yet to have a trade or an offer. */
  private countClockless(symbolIds: Uint32Array): number {
    const clocks = this.clocks.values;
    let count = 0;
    for (let run = 0; run < symbolIds.length; run++) count += +(clocks[2 * symbolIds[run] + CLOCK_US] === -Infinity);
    return count;
  }

  /** Where all ticks are in order, a symbol's clocks are the times of its last. */
  private takeLastTimes({ length, symbolId, timeUs, size }: TickColumns, symbolIds: Uint32Array): Times {
    const { counts } = this;
    const clocks = this.clocks.values;
    let unsettled = 0;
    for (let run = 0; run < symbolIds.length; run++) {
      const at = 2 * symbolIds[run];
      const tick = counts[at + LAST_TICK];
      clocks[at + LATEST_US] = timeUs[tick];
      if (size[tick] === 0) unsettled++;
      else {
        clocks[at + CLOCK_US] = timeUs[tick];
        counts[at + TICK_COUNT] = 0;
      }
    }
    // The last tick of these is a quote that is no offer, and leaves the clock alone.
    for (let tick = length - 1; unsettled > 0 && tick >= 0; tick--) {
      const at = 2 * symbolId[tick];
      if (counts[at + TICK_COUNT] === 0 || size[tick] === 0) continue;
      clocks[at + CLOCK_US] = timeUs[tick];
      counts[at + TICK_COUNT] = 0;
      unsettled--;
    }
    return { hasLateTicks: false, clockUs: timeUs, latestUs: timeUs, late: 0 };
  }

  private runClocks({ length, symbolId, timeUs, size }: TickColumns): Times {
    this.lateTimesUs = withRoom(this.lateTimesUs, 2 * length);
    const [clockUs, latestUs] = [this.lateTimesUs.subarray(0, length), this.lateTimesUs.subarray(length, 2 * length)];
    const late = advanceClocks(symbolId, timeUs, size, this.clocks.values, clockUs, latestUs);
    const hasLateTicks = Buffer.compare(bytesOf(latestUs), bytesOf(timeUs.subarray(0, length))) !== 0;
    return { hasLateTicks, clockUs, latestUs, late };
  }

  private endRuns(symbolIds: Uint32Array): void {
    const { counts, runTimesUs, tradePlaces } = this;
    const clocks = this.clocks.values;
    for (let run = 0; run < symbolIds.length; run++) {
      const id = symbolIds[run];
      counts[2 * id + TICK_COUNT] = tradePlaces[id] = 0;
      runTimesUs[2 * run + 1] = clocks[2 * id + LATEST_US];
    }
  }

  /** A counting sort. */
  private groupTrades(symbolId: Uint32Array, symbolIds: Uint32Array, trades: Uint32Array): void {
    this.runTrades = withRoom(this.runTrades, trades.length);
    countTrades(symbolId, trades, this.tradePlaces);
    startTrades(symbolIds, this.tradePlaces, this.tradeStarts);
    placeTrades(symbolId, trades, this.tradePlaces, this.runTrades);
  }
}

type Times = Pick<Frame, 'hasLateTicks' | 'clockUs' | 'latestUs' | 'late'>;

/** Numbers each symbol's ticks from zero, notes the first and last, lists the symbols, and returns their number. */
function rankTicks(
  symbolId: Uint32Array,
  length: number,
  counts: Int32Array,
  ranks: Uint32Array,
  firstTicks: Uint32Array,
  symbolIds: Uint32Array,
): number {
  let runCount = 0;
  for (let tick = 0; tick < length; tick++) {
    const at = symbolId[tick] << 1;
    const rank = counts[at];
    counts[at] = rank + 1;
    counts[at + LAST_TICK] = tick;
    ranks[tick] = rank;
    if (rank > 0) continue;
    firstTicks[symbolId[tick]] = tick;
    symbolIds[runCount++] = symbolId[tick];
  }
  return runCount;
}

function isRising(timeUs: Float64Array, length: number): boolean {
  let tick = 1;
  while (tick < length && timeUs[tick] >= timeUs[tick - 1]) tick++;
  return tick >= length;
}

/** Gives each tick its symbol's two times, and returns how many trades and offers are late. */
function advanceClocks(
  symbolId: Uint32Array,
  timeUs: Float64Array,
  size: Float64Array,
  clocks: Float64Array,
  clockUs: Float64Array,
  latestUs: Float64Array,
): number {
  let late = 0;
  for (let tick = 0; tick < clockUs.length; tick++) {
    const at = symbolId[tick] << 1;
    const ownUs = timeUs[tick];
    const nowUs = Math.max(ownUs, clocks[at + CLOCK_US]);
    if (ownUs > clocks[at + LATEST_US]) clocks[at + LATEST_US] = ownUs;
    clockUs[tick] = nowUs;
    latestUs[tick] = clocks[at + LATEST_US];
    if (size[tick] === 0) continue;
    clocks[at + CLOCK_US] = nowUs;
    late += +(ownUs < nowUs);
  }
  return late;
}

function listTrades(kind: Uint8Array, length: number, trades: Uint32Array): number {
  const trade = TRADE;
  let count = 0;
  // Without a branch, which would be as good as random.
  for (let tick = 0; tick < length; tick++) {
    trades[count] = tick;
    count += ((kind[tick] ^ trade) - 1) >>> 31;
  }
  return count;
}

function countTrades(symbolId: Uint32Array, trades: Uint32Array, counts: Uint32Array): void {
  for (let at = 0; at < trades.length; at++) counts[symbolId[trades[at]]]++;
}

/** Turns each symbol's count into its first place. */
function startTrades(symbolIds: Uint32Array, places: Uint32Array, starts: Uint32Array): void {
  for (let run = 0; run < symbolIds.length; run++) {
    starts[run + 1] = starts[run] + places[symbolIds[run]];
    places[symbolIds[run]] = starts[run];
  }
}

function placeTrades(symbolId: Uint32Array, trades: Uint32Array, places: Uint32Array, placed: Uint32Array): void {
  for (let at = 0; at < trades.length; at++) placed[places[symbolId[trades[at]]]++] = trades[at];
}

function rangeOf(timesUs: Float64Array, length: number): [first: number, last: number] {
  let [firstUs, lastUs] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
  for (let tick = 0; tick < length; tick++) {
    if (timesUs[tick] < firstUs) firstUs = timesUs[tick];
    if (timesUs[tick] > lastUs) lastUs = timesUs[tick];
  }
  return [firstUs, lastUs];
}

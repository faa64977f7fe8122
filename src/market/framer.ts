import { withRoom } from '../support/arrays.js';
import { bytesOf } from '../support/bytes.js';
import { returnBuffers } from '../support/spare-buffers.js';
import { CENSUS_TRADE, type Census, CensusTaker, censusOf, SYMBOL_CENSUS } from './census.js';
import type { Frame } from './frame.js';
import { type Stage, SymbolState } from './stage.js';
import type { TickBatch, TickColumns } from './ticks.js';

const [CLOCK_US, LATEST_US] = [0, 1];

type Times = Pick<Frame, 'hasLateTicks' | 'clockUs' | 'latestUs' | 'late'>;

/** Makes a frame from a batch's census, and keeps the symbols' clocks. */
export class Framer implements Stage<Float64Array> {
  readonly key = 'clocks';
  private readonly clocks = new SymbolState([Number.NEGATIVE_INFINITY, Number.NEGATIVE_INFINITY]);
  private readonly taker = new CensusTaker();
  /** By id, 1 for a symbol whose clock was loaded from another run, until it has a tick in this one. */
  private inherited = new Uint8Array(0);
  private latest: Frame | undefined;
  private firstPlaces = new Uint32Array(0);
  private starts = new Uint32Array(0);
  private tradeStarts = new Uint32Array(0);
  private runTimesUs = new Float64Array(0);
  private lateTimesUs = new Float64Array(0);

  process(ticks: TickBatch): Frame {
    const { length, symbols, timeUs, price, size, bid, bidSize, symbolId, kind, exchange, side } = ticks;
    const columns = { length, timeUs, price, size, bid, bidSize, symbolId, kind, exchange, side };
    const census = censusOf(ticks) ?? this.taker.take(columns, symbols.length);
    const { symbolIds, ranks, trades } = census;
    this.clocks.reserve(symbols.length);
    this.firstPlaces = withRoom(this.firstPlaces, symbols.length);
    this.starts = withRoom(this.starts, symbolIds.length + 1);
    this.tradeStarts = withRoom(this.tradeStarts, symbolIds.length + 1);
    this.runTimesUs = withRoom(this.runTimesUs, 2 * symbolIds.length);

    if (ticks.backfilled?.refill?.isFirst)
      for (const id of symbolIds) this.clocks.values.fill(timeUs[0], 2 * id, 2 * id + 2);
    const isInOrder = this.beginRuns(census, timeUs) === 0 && census.isRising;
    const clockless = this.countClockless(symbolIds) + this.claimInherited(symbolIds);
    if (isInOrder) this.takeLastTimes(census, timeUs);
    const { hasLateTicks, clockUs, latestUs, late } = isInOrder ? ownTimes(timeUs) : this.runClocks(columns, trades);
    this.endRuns(symbolIds);
    if (this.latest?.order) returnBuffers([this.latest.order]);
    this.latest = {
      ticks,
      columns,
      symbols,
      symbolIds,
      starts: this.starts.subarray(0, symbolIds.length + 1),
      firstPlaces: this.firstPlaces.subarray(0, symbols.length),
      ranks,
      hasLateTicks,
      clockUs,
      latestUs,
      runTimesUs: this.runTimesUs,
      trades,
      tradeStarts: this.tradeStarts,
      late,
      newSymbols: clockless - this.countClockless(symbolIds),
      timeRangeUs: length === 0 ? undefined : isInOrder ? [timeUs[0], timeUs[length - 1]] : rangeOf(timeUs, length),
      order: undefined,
    };
    return this.latest;
  }

  save(): Float64Array {
    return this.clocks.save();
  }

  load(saved: Float64Array): void {
    this.clocks.load(saved);
  }

  /** Makes the loaded symbols count as new when they next have a tick. */
  countAfresh(): void {
    const { values, symbolCount } = this.clocks;
    this.inherited = Uint8Array.from({ length: symbolCount }, (_, id) => +(values[2 * id + CLOCK_US] > -Infinity));
  }

  private claimInherited(symbolIds: Uint32Array): number {
    const { inherited } = this;
    let count = 0;
    for (let run = 0; inherited.length > 0 && run < symbolIds.length; run++) {
      if (symbolIds[run] >= inherited.length) continue;
      count += inherited[symbolIds[run]];
      inherited[symbolIds[run]] = 0;
    }
    return count;
  }

  /** Lays the runs end to end, and returns how many start before their symbol's latest time. */
  private beginRuns({ symbolIds, symbols }: Census, timeUs: Float64Array): number {
    const { starts, tradeStarts, firstPlaces, runTimesUs } = this;
    const clocks = this.clocks.values;
    let behind = 0;
    for (let run = 0; run < symbolIds.length; run++) {
      const id = symbolIds[run];
      const at = id * SYMBOL_CENSUS.WORDS;
      const firstUs = timeUs[symbols[at + SYMBOL_CENSUS.firstTick]];
      firstPlaces[id] = starts[run];
      starts[run + 1] = starts[run] + symbols[at + SYMBOL_CENSUS.tickCount];
      tradeStarts[run + 1] = tradeStarts[run] + symbols[at + SYMBOL_CENSUS.tradeCount];
      runTimesUs[2 * run] = Math.max(firstUs, clocks[2 * id + CLOCK_US]);
      behind += +(firstUs < clocks[2 * id + LATEST_US]);
    }
    return behind;
  }

  /** Those that have yet to have a trade or an offer. */
  private countClockless(symbolIds: Uint32Array): number {
    const clocks = this.clocks.values;
    let count = 0;
    for (let run = 0; run < symbolIds.length; run++) count += +(clocks[2 * symbolIds[run] + CLOCK_US] === -Infinity);
    return count;
  }

  /** Where all ticks are in order, a symbol's clocks are the times of its last. */
  private takeLastTimes({ symbolIds, symbols }: Census, timeUs: Float64Array): void {
    const clocks = this.clocks.values;
    for (let run = 0; run < symbolIds.length; run++) {
      const id = symbolIds[run];
      const sizedEnd = symbols[id * SYMBOL_CENSUS.WORDS + SYMBOL_CENSUS.sizedEnd];
      clocks[2 * id + LATEST_US] = timeUs[symbols[id * SYMBOL_CENSUS.WORDS + SYMBOL_CENSUS.lastTick]];
      if (sizedEnd > 0) clocks[2 * id + CLOCK_US] = timeUs[sizedEnd - 1];
    }
  }

  /** The slower way, tick by tick. A late trade gets its symbol's clock as its time. */
  private runClocks({ length, symbolId, timeUs, size }: TickColumns, trades: Float64Array): Times {
    this.lateTimesUs = withRoom(this.lateTimesUs, 2 * length);
    const [clockUs, latestUs] = [this.lateTimesUs.subarray(0, length), this.lateTimesUs.subarray(length, 2 * length)];
    const late = advanceClocks(symbolId, timeUs, size, this.clocks.values, clockUs, latestUs);
    for (let at = 0; late > 0 && at < trades.length; at += CENSUS_TRADE.DOUBLES)
      trades[at + CENSUS_TRADE.timeUs] = clockUs[trades[at + CENSUS_TRADE.tick]];
    const hasLateTicks = Buffer.compare(bytesOf(latestUs), bytesOf(timeUs.subarray(0, length))) !== 0;
    return { hasLateTicks, clockUs, latestUs, late };
  }

  private endRuns(symbolIds: Uint32Array): void {
    const { runTimesUs } = this;
    const clocks = this.clocks.values;
    for (let run = 0; run < symbolIds.length; run++) runTimesUs[2 * run + 1] = clocks[2 * symbolIds[run] + LATEST_US];
  }
}

const ownTimes = (timeUs: Float64Array): Times => ({ hasLateTicks: false, clockUs: timeUs, latestUs: timeUs, late: 0 });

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

function rangeOf(timesUs: Float64Array, length: number): [first: number, last: number] {
  let [firstUs, lastUs] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
  for (let tick = 0; tick < length; tick++) {
    if (timesUs[tick] < firstUs) firstUs = timesUs[tick];
    if (timesUs[tick] > lastUs) lastUs = timesUs[tick];
  }
  return [firstUs, lastUs];
}

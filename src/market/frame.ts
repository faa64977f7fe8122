import { withRoom } from '../support/arrays.js';
import { type Stage, SymbolState } from './stage.js';
import { type TickBatch, TRADE } from './ticks.js';

/**
 * A batch, grouped by symbol. A *run* is one symbol's ticks in their order, and a tick's *place* is its position once
 * the runs lie end to end. A frame is valid until the next is made.
 */
export interface Frame {
  readonly ticks: TickBatch;
  /** By run, in the order in which the symbols first appear. */
  readonly symbolIds: Uint32Array;
  /** Each run's first place, and then the number of ticks. */
  readonly starts: Uint32Array;
  /** For each tick, its run and then its position in that. */
  readonly numbering: Uint32Array;
  /** Some tick is older than one of its symbol before it. If not, the next two are the ticks' own times. */
  readonly hasLateTicks: boolean;
  /** For each tick, the latest time among its symbol's trades and offers, or its own if that is later. */
  readonly clockUs: Float64Array;
  /** For each tick, the latest time among all of its symbol's ticks. */
  readonly latestUs: Float64Array;
  /** For each run, the clock at its first tick and the latest time at its last. */
  readonly runTimesUs: Float64Array;
  /** The trades of each run in turn, as `TRADE_FIELDS` numbers each. */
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

export const [TRADE_CLOCK_US, TRADE_PRICE, TRADE_SIZE, TRADE_TICK, TRADE_FIELDS] = [0, 1, 2, 3, 4];

const [CLOCK_US, LATEST_US] = [0, 1];
const NO_RUN = -1;

/** For each place, its tick. A device moves the ticks itself, so this is made only for work on the CPU. */
export function orderOf(frame: Frame): Uint32Array {
  if (frame.order) return frame.order;
  const { numbering, starts, ticks } = frame;
  const order = new Uint32Array(ticks.length);
  for (let tick = 0; tick < order.length; tick++) order[starts[numbering[2 * tick]] + numbering[2 * tick + 1]] = tick;
  frame.order = order;
  return order;
}

/** Makes frames, and keeps the symbols' clocks. It is the engine's one pass on the host over every tick. */
export class Framer implements Stage<Float64Array> {
  readonly key = 'clocks';
  private readonly clocks = new SymbolState([Number.NEGATIVE_INFINITY, Number.NEGATIVE_INFINITY]);
  /** It is all `NO_RUN` between frames, so that a small frame costs little however many symbols there are. */
  private runOfSymbol = new Int32Array(0);
  private runCount = 0;
  private tradeCount = 0;
  private symbolIds = new Uint32Array(0);
  private starts = new Uint32Array(0);
  private runClocks = new Float64Array(0);
  private runTimesUs = new Float64Array(0);
  private numbering = new Uint32Array(0);
  private tradeTicks = new Uint32Array(0);
  private tradeStarts = new Uint32Array(0);
  private trades = new Float64Array(0);
  private lateTimesUs = new Float64Array(0);

  process(ticks: TickBatch): Frame {
    const { length, timeUs } = ticks;
    this.reserve(ticks);
    const hasLateTicks = this.number(ticks);
    const times = hasLateTicks ? this.runClocksOver(ticks) : { clockUs: timeUs, latestUs: timeUs, late: 0 };
    const { runCount } = this;
    const { newSymbols, timeRangeUs } = this.endRuns();
    this.groupTrades(ticks, times.clockUs);
    return {
      ticks,
      symbolIds: this.symbolIds.subarray(0, runCount),
      starts: this.starts.subarray(0, runCount + 1),
      numbering: this.numbering.subarray(0, 2 * length),
      hasLateTicks,
      ...times,
      runTimesUs: this.runTimesUs,
      trades: this.trades,
      tradeStarts: this.tradeStarts,
      newSymbols,
      timeRangeUs: length === 0 ? undefined : hasLateTicks ? rangeOf(timeUs) : timeRangeUs,
      order: undefined,
    };
  }

  save(): Float64Array {
    return this.clocks.save();
  }

  load(saved: Float64Array): void {
    this.clocks.load(saved);
  }

  private reserve({ length, symbols }: TickBatch): void {
    const mostRuns = Math.min(length, symbols.length);
    this.clocks.reserve(symbols.length);
    this.runOfSymbol = withRoom(this.runOfSymbol, symbols.length, NO_RUN);
    this.symbolIds = withRoom(this.symbolIds, mostRuns);
    this.starts = withRoom(this.starts, mostRuns + 1);
    this.tradeStarts = withRoom(this.tradeStarts, mostRuns + 2);
    this.runClocks = withRoom(this.runClocks, 2 * mostRuns);
    this.runTimesUs = withRoom(this.runTimesUs, 2 * mostRuns);
    this.numbering = withRoom(this.numbering, 2 * length);
    this.tradeTicks = withRoom(this.tradeTicks, length + 1);
    this.runCount = 0;
  }

  /** Counts each run's ticks in `starts`, lists the trades, and returns whether any tick is late. */
  private number({ length, symbolId, timeUs, size, kind }: TickBatch): boolean {
    const { runOfSymbol, numbering, starts, runClocks, tradeTicks } = this;
    let tradeCount = 0;
    let hasLateTicks = false;
    for (let tick = 0; tick < length; tick++) {
      let run = runOfSymbol[symbolId[tick]];
      const time = timeUs[tick];
      if (run === NO_RUN) run = this.beginRun(symbolId[tick], time);
      numbering[2 * tick] = run;
      numbering[2 * tick + 1] = starts[run]++;
      if (time < runClocks[2 * run + LATEST_US]) hasLateTicks = true;
      runClocks[2 * run + LATEST_US] = time;
      if (size[tick] > 0) runClocks[2 * run + CLOCK_US] = time;
      // Without a branch, which would be as good as random.
      tradeTicks[tradeCount] = tick;
      tradeCount += +(kind[tick] === TRADE);
    }
    this.tradeCount = tradeCount;
    return hasLateTicks;
  }

  private beginRun(id: number, timeUs: number): number {
    const run = this.runCount++;
    this.runOfSymbol[id] = run;
    this.symbolIds[run] = id;
    this.starts[run] = 0;
    this.resetClocks(run);
    this.runTimesUs[2 * run] = Math.max(timeUs, this.runClocks[2 * run + CLOCK_US]);
    return run;
  }

  private resetClocks(run: number): void {
    const at = 2 * this.symbolIds[run];
    this.runClocks[2 * run + CLOCK_US] = this.clocks.values[at + CLOCK_US];
    this.runClocks[2 * run + LATEST_US] = this.clocks.values[at + LATEST_US];
  }

  /** The slower way, for a frame whose ticks are not all in order. */
  private runClocksOver({ length, timeUs, size }: TickBatch): Pick<Frame, 'clockUs' | 'latestUs' | 'late'> {
    const { numbering, runClocks } = this;
    for (let run = 0; run < this.runCount; run++) this.resetClocks(run);
    this.lateTimesUs = withRoom(this.lateTimesUs, 2 * length);
    const [clockUs, latestUs] = [this.lateTimesUs.subarray(0, length), this.lateTimesUs.subarray(length, 2 * length)];
    let late = 0;
    for (let tick = 0; tick < length; tick++) {
      const at = 2 * numbering[2 * tick];
      clockUs[tick] = Math.max(timeUs[tick], runClocks[at + CLOCK_US]);
      latestUs[tick] = runClocks[at + LATEST_US] = Math.max(timeUs[tick], runClocks[at + LATEST_US]);
      if (size[tick] === 0) continue;
      runClocks[at + CLOCK_US] = clockUs[tick];
      late += +(timeUs[tick] < clockUs[tick]);
    }
    return { clockUs, latestUs, late };
  }

  /** Turns the runs' counts into their starts, and keeps their clocks. */
  private endRuns(): Pick<Frame, 'newSymbols' | 'timeRangeUs'> {
    const { starts, runClocks, runTimesUs, symbolIds, runOfSymbol } = this;
    const clocks = this.clocks.values;
    let [place, newSymbols, firstUs, lastUs] = [0, 0, Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
    for (let run = 0; run < this.runCount; run++) {
      const id = symbolIds[run];
      const length = starts[run];
      starts[run] = place;
      place += length;
      runOfSymbol[id] = NO_RUN;
      newSymbols += +(clocks[2 * id + CLOCK_US] === -Infinity && runClocks[2 * run + CLOCK_US] > -Infinity);
      clocks[2 * id + CLOCK_US] = runClocks[2 * run + CLOCK_US];
      runTimesUs[2 * run + 1] = clocks[2 * id + LATEST_US] = runClocks[2 * run + LATEST_US];
      firstUs = Math.min(firstUs, runTimesUs[2 * run]);
      lastUs = Math.max(lastUs, runTimesUs[2 * run + 1]);
    }
    starts[this.runCount] = place;
    return { newSymbols, timeRangeUs: [firstUs, lastUs] };
  }

  private groupTrades({ price, size }: TickBatch, clockUs: Float64Array): void {
    const { numbering, tradeTicks, tradeCount, runCount } = this;
    this.trades = withRoom(this.trades, TRADE_FIELDS * tradeCount);
    // Each run's count lies two further on, so that its start, one further on, can serve as its next place.
    const { trades, tradeStarts: places } = this;
    places.fill(0, 0, runCount + 2);
    for (let trade = 0; trade < tradeCount; trade++) places[numbering[2 * tradeTicks[trade]] + 2]++;
    for (let run = 2; run < runCount + 2; run++) places[run] += places[run - 1];
    for (let trade = 0; trade < tradeCount; trade++) {
      const tick = tradeTicks[trade];
      const at = TRADE_FIELDS * places[numbering[2 * tick] + 1]++;
      trades[at + TRADE_CLOCK_US] = clockUs[tick];
      trades[at + TRADE_PRICE] = price[tick];
      trades[at + TRADE_SIZE] = size[tick];
      trades[at + TRADE_TICK] = tick;
    }
  }
}

function rangeOf(timesUs: Float64Array): [first: number, last: number] {
  let [firstUs, lastUs] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
  for (let tick = 0; tick < timesUs.length; tick++) {
    if (timesUs[tick] < firstUs) firstUs = timesUs[tick];
    if (timesUs[tick] > lastUs) lastUs = timesUs[tick];
  }
  return [firstUs, lastUs];
}

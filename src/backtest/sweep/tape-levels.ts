import type { PlannedWindow } from '../../engine/window-plan.js';
import { MAX_PLACES, toBigUnits, toUnits } from '../../market/decimal.js';
import type { Grid } from './grid.js';
import { ASK, ASK_SIZE, type Tape } from './tape.js';

const ENDS_EPISODE = 255;
const CLOSE_CALL = 1e-13;
const PICO_BPS_PER_ONE = 10n ** BigInt(4 + MAX_PLACES);

/** How many thresholds each of a tape's rows meets. The twin of kernels/sweep/levels.cl. */
export class TapeLevels {
  /** The totals of price * size and of size before each trade. They are big integers where doubles would round. */
  private readonly totals: Float64Array;
  private readonly bigTotals: bigint[] | undefined;
  private readonly thresholds: Float64Array;

  constructor(
    readonly tape: Tape,
    private readonly grid: Grid,
  ) {
    const { trades, tradeCount, priceScale, sizeScale } = tape;
    const totals = new Float64Array(2 * tradeCount + 2);
    for (let at = 0; at < 2 * tradeCount; at += 2) {
      const size = toUnits(trades[at + 1], sizeScale);
      totals[at + 2] = totals[at] + toUnits(trades[at], priceScale) * size;
      totals[at + 3] = totals[at + 1] + size;
    }
    this.totals = totals;
    this.thresholds = Float64Array.from(grid.thresholds);
    if (totals[2 * tradeCount] <= Number.MAX_SAFE_INTEGER) return;
    this.bigTotals = [0n, 0n];
    for (let at = 0; at < 2 * tradeCount; at += 2) {
      const size = toBigUnits(trades[at + 1], sizeScale);
      this.bigTotals.push(
        this.bigTotals[at] + toBigUnits(trades[at], priceScale) * size,
        this.bigTotals[at + 1] + size,
      );
    }
  }

  of(quote: number, window: PlannedWindow): number {
    const { tape, totals, grid } = this;
    if (!tape.isNews(quote)) return 0;
    const span = tape.span(quote, window);
    if (span < grid.engine.minTrades) return 0;
    const after = 2 * tape.tradesBefore(quote);
    let atAsk = toUnits(tape.field(quote, ASK), tape.priceScale) * (totals[after + 1] - totals[after + 1 - 2 * span]);
    let excess = totals[after] - totals[after - 2 * span] - atAsk;
    if (this.bigTotals || atAsk > Number.MAX_SAFE_INTEGER) [excess, atAsk] = this.exactly(quote, span).map(Number);
    if (excess <= 0) return ENDS_EPISODE;
    return tape.isEligible(quote) && (grid.rule.allowPartial || tape.isWhole(quote, window))
      ? this.levelOf(quote, span, excess / atAsk)
      : 0;
  }

  /** The highest level that the episode has had before this quote. */
  before(quote: number, window: PlannedWindow): number {
    let highest = 0;
    for (let earlier = quote - 1; earlier >= 0 && highest < this.thresholds.length; earlier--) {
      const level = this.of(earlier, window);
      if (level === ENDS_EPISODE) break;
      highest = Math.max(highest, level);
    }
    return highest;
  }

  /** Visits each row that is the signal of the thresholds from `first` up to `end`. */
  forEachSignal(window: PlannedWindow, visit: (quote: number, first: number, end: number) => void): void {
    let highest = 0;
    for (let quote = 0; quote < this.tape.quoteCount; quote++) {
      const level = this.of(quote, window);
      if (level === ENDS_EPISODE) highest = 0;
      else if (level > highest) {
        if (!this.tape.isWarmUp(quote)) visit(quote, highest, level);
        highest = level;
      }
    }
  }

  private levelOf(quote: number, span: number, share: number): number {
    const { tape, thresholds } = this;
    const { byIndex, rule, engine } = this.grid;
    const root =
      byIndex || rule.minIndex > 0
        ? Math.exp((share * (engine.gapUnit === 'percent' ? 100 : tape.field(quote, ASK))) / 2)
        : 0;
    const index = tape.field(quote, ASK_SIZE) * root * root;
    if (byIndex ? !this.reachesGap(quote, span, 10_000 * share, rule.minGapBps) : index < rule.minIndex) return 0;
    let level = 0;
    for (let end = thresholds.length; level < end; ) {
      const middle = (level + end) >> 1;
      if (byIndex ? index >= thresholds[middle] : this.reachesGap(quote, span, 10_000 * share, thresholds[middle]))
        level = middle + 1;
      else end = middle;
    }
    return level;
  }

  private reachesGap(quote: number, span: number, gapBps: number, leastBps: number): boolean {
    if (Math.abs(gapBps - leastBps) > CLOSE_CALL * leastBps) return gapBps > leastBps;
    const [excess, atAsk] = this.exactly(quote, span);
    return excess * PICO_BPS_PER_ONE >= toBigUnits(leastBps, MAX_PLACES) * atAsk;
  }

  /** The window's sum of price * size less what it would be at the ask, and the latter. */
  private exactly(quote: number, span: number): [excess: bigint, atAsk: bigint] {
    const after = 2 * this.tape.tradesBefore(quote);
    const total = (at: number): bigint => this.bigTotals?.[at] ?? BigInt(this.totals[at]);
    const atAsk =
      toBigUnits(this.tape.field(quote, ASK), this.tape.priceScale) * (total(after + 1) - total(after + 1 - 2 * span));
    return [total(after) - total(after - 2 * span) - atAsk, atAsk];
  }
}

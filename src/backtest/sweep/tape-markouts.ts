import {
  BASELINE_ONE_IN,
  type MarkoutSettings,
  STRATA_PER_SYMBOL,
  STRATUM_US,
  stratumOf,
} from '../markouts/settings.js';
import { PERIODS } from './grid.js';
import { ASK, BID, BID_US, LAST_EXIT_US, NO_ASK, type Tape, TIME_US } from './tape.js';

/** The markouts of a tape's offers, asked for in the order of time. The twin of `find_markouts`. */
export class TapeMarkouts {
  /** Of the last offer asked for, by horizon. One that is left out is NaN. */
  readonly bps: Float64Array;
  private readonly cursors: Uint32Array;

  constructor(
    private readonly tape: Tape,
    private readonly settings: MarkoutSettings,
  ) {
    this.bps = new Float64Array(settings.horizons.length);
    this.cursors = new Uint32Array(settings.horizons.length + 1);
  }

  of(quote: number): Float64Array {
    const { tape, bps } = this;
    const { horizons, latencyUs, costBps, maxQuoteAgeUs } = this.settings;
    const entry = latencyUs > 0 ? this.askAfterLatency(quote) : tape.field(quote, ASK);
    for (let horizon = 0; horizon < horizons.length; horizon++) {
      const exitUs = tape.field(quote, TIME_US) + horizons[horizon].lengthUs;
      const exit = this.quoteAfter(quote, horizons[horizon].lengthUs, horizon);
      const counts =
        exitUs <= tape.field(quote, LAST_EXIT_US) &&
        tape.field(exit, BID) > 0 &&
        exitUs - tape.field(exit, BID_US) <= maxQuoteAgeUs;
      bps[horizon] = counts ? (10_000 * (tape.field(exit, BID) - entry)) / entry - costBps : Number.NaN;
    }
    return bps;
  }

  private quoteAfter(quote: number, delayUs: number, cursor: number): number {
    const { tape, cursors } = this;
    cursors[cursor] = tape.lastQuoteBy(Math.max(cursors[cursor], quote), tape.field(quote, TIME_US) + delayUs);
    return cursors[cursor];
  }

  /** On the exchange that made the offer. NaN if it has no usable one. */
  private askAfterLatency(quote: number): number {
    const { tape, settings } = this;
    let found = this.quoteAfter(quote, settings.latencyUs, settings.horizons.length);
    while ((tape.exchange(found) & ~NO_ASK) !== tape.exchange(quote)) found--;
    return tape.exchange(found) & NO_ASK ? Number.NaN : tape.field(found, ASK);
  }
}

/** Where a quote's baselines start in its tape's. */
export function baselinesAt(tape: Tape, quote: number, horizonCount: number): number {
  return stratumOf(Number(quote >= tape.splitQuote), tape.field(quote, TIME_US)) * horizonCount;
}

/** From the offers that a backtest samples, but for each period apart, so that the later one leaks nothing. */
export function measureBaselines(tape: Tape, settings: MarkoutSettings): void {
  const [sums, counts] = [0, 1].map(() => new Float64Array(PERIODS * STRATA_PER_SYMBOL * settings.horizons.length));
  addSample(tape, new TapeMarkouts(tape, settings), sums, counts);
  tape.baselines = sums.map((sum, at) => sum / counts[at]);
}

function addSample(tape: Tape, markouts: TapeMarkouts, sums: Float64Array, counts: Float64Array): void {
  let toSkip = 0;
  let stratumEndUs = Number.NEGATIVE_INFINITY;
  for (let quote = 0; quote < tape.quoteCount; quote++) {
    if (!tape.isUsable(quote) || (--toSkip >= 0 && tape.field(quote, TIME_US) < stratumEndUs)) continue;
    toSkip = BASELINE_ONE_IN - 1;
    stratumEndUs = (Math.floor(tape.field(quote, TIME_US) / STRATUM_US) + 1) * STRATUM_US;
    if (tape.isWarmUp(quote)) continue;
    const bps = markouts.of(quote);
    const at = baselinesAt(tape, quote, bps.length);
    for (let horizon = 0; horizon < bps.length; horizon++) {
      if (Number.isNaN(bps[horizon])) continue;
      sums[at + horizon] += bps[horizon];
      counts[at + horizon]++;
    }
  }
}

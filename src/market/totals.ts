import { addCounts, count, counted } from '../support/counts.js';
import type { RowBatch } from './rows.js';
import type { SkipCounts } from './ticks.js';
import { formatTime } from './time.js';

/** What a run has seen so far. */
export class Totals {
  symbols = 0;
  trades = 0;
  /** Offers. */
  quotes = 0;
  otherQuotes = 0;
  late = 0;
  crossed = 0;
  gaps = 0;
  firstUs = Number.POSITIVE_INFINITY;
  lastUs = Number.NEGATIVE_INFINITY;
  readonly skipped: SkipCounts = {};
  readonly check = { checked: 0, branch: 0, tolerance: 0, overflow: 0 };

  get ticks(): number {
    return this.trades + this.quotes + this.otherQuotes;
  }

  get divergences(): number {
    return this.check.branch + this.check.tolerance + this.check.overflow;
  }

  /** Absent where there was no tick. */
  get times(): { readonly firstTime?: string; readonly lastTime?: string } {
    return this.firstUs > this.lastUs ? {} : { firstTime: formatTime(this.firstUs), lastTime: formatTime(this.lastUs) };
  }

  /** What to tell the user, if over one offer in a hundred is crossed. */
  get crossedNotice(): string | undefined {
    const { crossed, quotes } = this;
    if (100 * crossed <= quotes) return undefined;
    const cause =
      2 * crossed > quotes
        ? 'the bid and ask seem swapped, which for a file --columns can mend'
        : "if a file mixes exchanges' quotes, name their column with --columns exchange=NAME";
    return `${count(crossed)} of ${counted(quotes, 'offer')} had an ask below the bid, and gave no signal; ${cause}.`;
  }

  /** Of a warm-up, only the symbols count. */
  add({
    counts,
    checked,
    divergences,
    gaps,
    warmUp,
  }: Pick<RowBatch, 'counts' | 'checked' | 'divergences' | 'gaps' | 'warmUp'>): void {
    this.symbols += counts.newSymbols;
    if (warmUp) return;
    this.trades += counts.trades;
    this.quotes += counts.offers;
    this.otherQuotes += counts.otherQuotes;
    this.late += counts.late;
    this.crossed += counts.crossed ?? 0;
    if (counts.timeRangeUs) this.widen(...counts.timeRangeUs);
    this.gaps += gaps.length;
    addCounts(this.skipped, counts.skipped);
    this.check.checked += checked;
    for (const { kind } of divergences) this.check[kind]++;
  }

  private widen(firstUs: number, lastUs: number): void {
    this.firstUs = Math.min(this.firstUs, firstUs);
    this.lastUs = Math.max(this.lastUs, lastUs);
  }
}

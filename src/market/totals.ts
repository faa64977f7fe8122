import { addCounts } from './counts.js';
import type { RowBatch } from './rows.js';
import type { SkipCounts } from './ticks.js';

/** The part of `Totals` that goes from one thread to another. */
export type Counted = Pick<
  Totals,
  'symbols' | 'trades' | 'quotes' | 'otherQuotes' | 'late' | 'gaps' | 'skipped' | 'check'
>;

/** What a run has seen so far. */
export class Totals {
  symbols = 0;
  trades = 0;
  /** Offers. */
  quotes = 0;
  otherQuotes = 0;
  late = 0;
  gaps = 0;
  readonly skipped: SkipCounts = {};
  readonly check = { checked: 0, branch: 0, tolerance: 0, overflow: 0 };

  get ticks(): number {
    return this.trades + this.quotes + this.otherQuotes;
  }

  get divergences(): number {
    return this.check.branch + this.check.tolerance + this.check.overflow;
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
    this.gaps += gaps.length;
    addCounts(this.skipped, counts.skipped);
    this.check.checked += checked;
    for (const { kind } of divergences) this.check[kind]++;
  }

  /** Takes in those of other symbols. */
  addAll({ skipped, check, ...counts }: Counted): void {
    addCounts<Omit<Counted, 'skipped' | 'check'>>(this, counts);
    addCounts(this.skipped, skipped);
    addCounts(this.check, check);
  }
}

import { textTable } from '../charts/text-table.js';
import type { RowBatch } from '../market/rows.js';
import type { Series } from '../market/values.js';
import { count } from '../support/counts.js';
import { resolveSeries } from './indicator-set.js';
import type { IndicatorChoice } from './options.js';
import { requireSeries } from './value-file.js';
import { ValueTable } from './value-table.js';

export interface IndicatorTally extends Pick<Series, 'indicator' | 'over'> {
  values: number;
  checked: number;
  divergences: number;
}

/** Counts a backtest's values, indicator by indicator. */
export class Tally {
  readonly bySeries: readonly IndicatorTally[];
  readonly table: ValueTable;

  private constructor(series: readonly Series[]) {
    requireSeries(series);
    this.bySeries = series.map(({ indicator, over }) => ({ indicator, over, values: 0, checked: 0, divergences: 0 }));
    this.table = new ValueTable(series);
  }

  static async of(choices: readonly IndicatorChoice[], windows: readonly string[]): Promise<Tally> {
    return new Tally(await resolveSeries(choices, windows));
  }

  add({ indicators = [], warmUp }: RowBatch): void {
    for (const [series, { length, checked, divergences }] of warmUp ? [] : indicators.entries()) {
      this.bySeries[series].values += length;
      this.bySeries[series].checked += checked;
      this.bySeries[series].divergences += divergences.length;
    }
  }
}

export function talliesText(tallies: readonly IndicatorTally[]): string {
  const rows = tallies.map(({ indicator, over, values, checked, divergences }) => [
    indicator,
    over,
    ...[values, checked, divergences].map(count),
  ]);
  const table = textTable({ headers: ['Indicator', 'Over', 'Values', 'Checked', 'Divergences'], rows, wordColumns: 2 });
  const idle = tallies.find(({ values }) => values === 0);
  if (!idle) return table;
  return `${table}\nNo symbol had enough trades for ${idle.indicator} over ${idle.over}; try something shorter after its @.`;
}

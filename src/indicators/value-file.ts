import type { Series } from '../market/values.js';
import { InputError } from '../support/errors.js';
import { resolveSeries } from './indicator-set.js';
import type { IndicatorChoice } from './options.js';
import { ValueTable } from './value-table.js';

export function requireSeries(series: readonly Series[]): void {
  if (series.length === 0)
    throw new InputError('--values writes the values of indicators; add one, as in --indicator bars@1m.');
}

/** What `--values` writes for these indicators. */
export async function valueTableFor(
  indicators: readonly IndicatorChoice[],
  windows: readonly string[],
): Promise<ValueTable> {
  const series = await resolveSeries(indicators, windows);
  requireSeries(series);
  return new ValueTable(series);
}

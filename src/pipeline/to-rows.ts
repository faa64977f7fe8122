import { mergeMap, type OperatorFunction } from 'rxjs';
import { type Row, type RowBatch, type RowSelection, rowsOf } from '../market/rows.js';

/**
 * One plain object for each row. Objects cost far more than columns, so select what you need here.
 *
 * @example
 * ticks.pipe(indicators(), toRows('bargains')).subscribe((row) => console.log(row.symbol, row.gapBps))
 */
export function toRows(selection: RowSelection = 'all'): OperatorFunction<RowBatch, Row> {
  return mergeMap((batch) => rowsOf(batch, selection));
}

import { mergeMap, type OperatorFunction } from 'rxjs';
import type { RowBatch } from '../market/rows.js';
import type { BargainAlert } from '../market/signal.js';
import { bargainAlerts } from '../rules/alerts.js';

/**
 * The alerts of the rules that `indicators` was given.
 *
 * @example
 * ticks.pipe(indicators({ rules: [{ minGapBps: 10 }] }), toAlerts()).subscribe(console.log)
 */
export function toAlerts(): OperatorFunction<RowBatch, BargainAlert> {
  return mergeMap(bargainAlerts);
}

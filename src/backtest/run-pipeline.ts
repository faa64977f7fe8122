import { lastValueFrom, type Observable } from 'rxjs';
import { addSums, type Divergence, type EngineInfo, NO_SUMS, type RowBatch } from '../market/rows.js';
import { returnBuffers } from '../market/spare-buffers.js';
import type { TickBatch } from '../market/ticks.js';
import { Totals } from '../market/totals.js';
import { type IndicatorOptions, indicators } from '../pipeline/indicators.js';
import { pacedMap } from '../pipeline/paced-map.js';
import { resolveRules, windowsWithRules } from '../signals/rules.js';
import { Scoring, type ScoringOptions } from './markouts/scoring.js';
import { type MarkoutOptions, resolveMarkouts } from './markouts/settings.js';
import { KEPT_DIVERGENCES, type Outcome } from './outcome.js';

export interface PipelineOptions extends IndicatorOptions, MarkoutOptions, ScoringOptions {
  /** Receives every batch, whose arrays are used again once it has resolved. The files are read no faster than that. */
  readonly onBatch?: (batch: RowBatch) => unknown;
}

/** Ticks that came from a user's program may still be in use there, and are then not ours to use again. */
export async function runPipeline(
  ticks: Observable<TickBatch>,
  options: PipelineOptions,
  { ownsTicks }: { readonly ownsTicks: boolean },
): Promise<Outcome> {
  const { rules: ruleOptions = [{}], onBatch } = options;
  const rules = resolveRules(ruleOptions);
  let windows = windowsWithRules(options.windows, rules).map(() => NO_SUMS);
  const ruleNames = rules.filter(({ on }) => on === 'bargain').map(({ name }) => name);
  const scoring = new Scoring(ruleNames, resolveMarkouts(options), options);
  const totals = new Totals();
  const divergences: Divergence[] = [];
  let warmUpTicks = 0;
  let engine: EngineInfo | undefined;

  const onReady = (info: EngineInfo): void => {
    engine ??= info;
    options.onReady?.(info);
  };
  const take = async (batch: RowBatch): Promise<void> => {
    engine = batch.computedBy;
    totals.add(batch);
    await scoring.add(batch);
    if (batch.warmUp) warmUpTicks += batch.ticks.length;
    else {
      windows = windows.map((sums, index) => addSums(sums, batch.sums[index]));
      divergences.push(...batch.divergences.slice(0, KEPT_DIVERGENCES - divergences.length));
    }
    await onBatch?.(batch);
    returnBuffers([
      batch.timeUs,
      batch.windows[0].vwap,
      batch.windows[0].flag,
      ...(ownsTicks ? [batch.ticks.timeUs] : []),
    ]);
  };
  const batches = ticks.pipe(indicators({ ...options, rules: ruleOptions, onReady }), pacedMap(take));
  const scores = await lastValueFrom(batches, { defaultValue: undefined })
    .then(() => scoring.finish())
    .finally(() => scoring.close());
  return { engine: engine as EngineInfo, totals, warmUpTicks, windows, divergences, scores };
}

import type { Observable } from 'rxjs';
import type { ReadOptions, SourceInfo } from '../files/options.js';
import { addSums, NO_SUMS } from '../market/rows.js';
import type { TickBatch } from '../market/ticks.js';
import { Totals } from '../market/totals.js';
import { resolveRules, windowsWithRules } from '../signals/rules.js';
import { countLanes, type LaneOptions } from './lanes/count-lanes.js';
import { summariseScores } from './markouts/scores.js';
import { resolveMarkouts } from './markouts/settings.js';
import { KEPT_DIVERGENCES, type Outcome } from './outcome.js';
import type { PipelineOptions } from './run-pipeline.js';
import type { Summary } from './summary.js';

export interface BacktestOptions extends ReadOptions, PipelineOptions, LaneOptions {}

/**
 * Runs files, or any other ticks, through the pipeline that `serve` uses, and sums up its rows and signals.
 *
 * @example
 * const { windows, markouts } = await backtest(['trades.csv', 'quotes.csv'], { windows: [4, '5m'] });
 */
export async function backtest(
  input: string | readonly string[] | Observable<TickBatch>,
  options: BacktestOptions = {},
): Promise<Summary> {
  const labels = windowsWithRules(options.windows, resolveRules(options.rules ?? [{}]));
  const markoutSettings = resolveMarkouts(options);
  const sources: SourceInfo[] = [];
  let tiedQuotes: number | undefined;
  const onSource = (source: SourceInfo): void => {
    sources.push(source);
    options.onSource?.(source);
  };
  const onTies = (count: number): void => {
    tiedQuotes = count;
  };
  const outcomes =
    typeof input === 'string' || !('pipe' in input)
      ? await runFiles([input].flat(), { ...options, onSource, onTies })
      : [await (await import('./run-pipeline.js')).runPipeline(input, options, { ownsTicks: false })];

  const totals = new Totals();
  for (const outcome of outcomes) totals.addAll(outcome.totals);
  const { symbols, trades, quotes, otherQuotes, late, crossed, skipped, gaps, check, crossedNotice } = totals;
  if (crossedNotice) (options.onNotice ?? console.error)(crossedNotice);
  const sumsOf = (window: number) => outcomes.map(({ windows }) => windows[window]).reduce(addSums, NO_SUMS);
  const divergences = outcomes.flatMap((outcome) => outcome.divergences);
  if (outcomes.length > 1) divergences.sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
  return {
    // If the device failed any lane, the summary says so.
    ...(outcomes.find(({ engine }) => engine.engine === 'cpu') ?? outcomes[0]).engine,
    sources,
    ...totals.times,
    symbols,
    trades,
    quotes,
    otherQuotes,
    warmUpTicks: outcomes[0].warmUpTicks,
    late,
    crossed,
    skipped,
    gaps,
    ties:
      tiedQuotes === undefined ? undefined : { quotes: tiedQuotes, share: tiedQuotes / (quotes + otherQuotes) || 0 },
    windows: Object.fromEntries(labels.map((label, window) => [label, sumsOf(window)])),
    check,
    divergences: divergences.slice(0, KEPT_DIVERGENCES),
    ...summariseScores(
      outcomes.map(({ scores }) => scores),
      markoutSettings,
    ),
  };
}

/** The pipeline is loaded late: a thread that only deals has no need of RxJS, and starts its lanes the sooner. */
async function runFiles(paths: readonly string[], options: BacktestOptions): Promise<Outcome[]> {
  const lanes = await countLanes(paths, options);
  if (lanes > 1) return (await import('./lanes/run-lanes.js')).runLanes(paths, options, lanes);
  const [{ readTicks }, { runPipeline }] = await Promise.all([
    import('../pipeline/read-ticks.js'),
    import('./run-pipeline.js'),
  ]);
  return [await runPipeline(readTicks(paths, options), options, { ownsTicks: true })];
}

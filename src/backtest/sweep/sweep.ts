import { lastValueFrom, type Observable, tap } from 'rxjs';
import { stringify } from 'yaml';
import type { SkipCounts, TickBatch } from '../../market/ticks.js';
import { formatTime } from '../../market/time.js';
import { readTicks } from '../../pipeline/read-ticks.js';
import type { Conditions } from '../../signals/rules.js';
import { cellAt, type Grid, resolveGrid, type SweepOptions } from './grid.js';
import { TapeLoader } from './load-tapes.js';
import { type BestCell, type CellScore, cellScore, pick, type Verdict } from './pick.js';
import { chooseSweepDevice, type Scored, scoreTapes } from './score.js';

/** One window and threshold. Its totals are those of a backtest with that rule. */
export interface Cell {
  readonly window: string;
  readonly threshold: number;
  readonly signals: number;
  /** By horizon: over all the time, over its first 70%, and over its last 30%. */
  readonly markouts: Record<string, CellScore & { readonly first: CellScore; readonly last: CellScore }>;
}

export interface SweepResult extends Omit<Scored, 'table'>, Verdict {
  readonly by: 'gap' | 'index';
  readonly firstTime?: string;
  readonly lastTime?: string;
  readonly symbols: number;
  readonly trades: number;
  readonly quotes: number;
  readonly late: number;
  readonly crossed: number;
  readonly skipped: SkipCounts;
  /** Where the last 30% begins. Absent if no offer met the conditions. */
  readonly split?: string;
  readonly cells: readonly Cell[];
  /** The recommended rule, as a configuration that `serve` and `backtest` take. */
  readonly yaml?: string;
}

/**
 * Scores every window with every threshold, picks one on the first 70% of the time, and tries it on the rest.
 *
 * @example
 * const { verdict, yaml } = await sweep(['trades.csv', 'quotes.csv'], { costBps: 1 });
 */
export async function sweep(
  input: string | readonly string[] | Observable<TickBatch>,
  options: SweepOptions = {},
): Promise<SweepResult> {
  const grid = resolveGrid(options);
  const device = await chooseSweepDevice(grid);
  const loader = new TapeLoader(grid, options.session);
  const ticks = typeof input === 'string' || !('pipe' in input) ? readTicks(input, options) : input;
  await lastValueFrom(ticks.pipe(tap((batch) => loader.add(batch))), { defaultValue: undefined });
  const tapes = loader.finish();
  const { table, ...scored } = await scoreTapes(tapes, grid, device, options.partMb);
  const verdict = pick(table, grid, tapes);
  const { symbols, trades, quotes, late, crossed, skipped, times, crossedNotice } = tapes.totals;
  if (crossedNotice) grid.engine.onNotice(crossedNotice);
  return {
    ...scored,
    by: grid.byIndex ? 'index' : 'gap',
    ...times,
    symbols,
    trades,
    quotes,
    late,
    crossed,
    skipped,
    split: Number.isNaN(tapes.splitUs) ? undefined : formatTime(tapes.splitUs),
    ...verdict,
    yaml: verdict.isRecommended && verdict.best ? ruleYaml(verdict.best, options) : undefined,
    cells: cellsOf(table, grid),
  };
}

/** The rule that a cell stands for. */
export function ruleOfCell(
  { window, threshold }: Pick<Cell, 'window' | 'threshold'>,
  options: SweepOptions,
): Conditions & { name: string; window: string } {
  const { minGapBps, minIndex, maxTradeAge, allowPartial, hours, cooldown } = options;
  const swept = options.by === 'index' ? { minIndex: threshold } : { minGapBps: threshold };
  return { name: 'sweep', window, minGapBps, minIndex, ...swept, maxTradeAge, allowPartial, hours, cooldown };
}

function ruleYaml(best: BestCell, options: SweepOptions): string {
  const asFlags = (values: object): object =>
    Object.fromEntries(
      Object.entries(values).map(([name, value]) => [name.replace(/[A-Z]/g, '-$&').toLowerCase(), value]),
    );
  const { session, minTrades, gapUnit } = options;
  return stringify({ ...asFlags({ session, minTrades, gapUnit }), rules: [asFlags(ruleOfCell(best, options))] });
}

function cellsOf(table: Float64Array, grid: Grid): Cell[] {
  return grid.engine.windows.flatMap(({ label }, window) =>
    grid.thresholds.map((value, threshold) => {
      const markouts = grid.markouts.horizons.map((horizon, at) => {
        const over = (...periods: number[]): CellScore => cellScore(table, grid, periods, [window, threshold, at]);
        const { count, meanBps } = over(0, 1);
        return [horizon.label, { count, meanBps, first: over(0), last: over(1) }];
      });
      const signals = table[cellAt(grid, 0, window, threshold)] + table[cellAt(grid, 1, window, threshold)];
      return { window: label, threshold: value, signals, markouts: Object.fromEntries(markouts) };
    }),
  );
}

import { resolve } from 'node:path';
import { Output } from '../files/output/output.js';
import { type Format, TableWriter } from '../files/output/table-writer.js';
import { ROW_SCHEMA, rowTable } from '../files/output/tables.js';
import type { IndicatorTally } from '../indicators/tally.js';
import { InputError } from '../market/errors.js';
import type { RowBatch } from '../market/rows.js';
import { indicatorDivergences } from '../market/values.js';
import { bargainAlerts, HealthAlerts } from '../signals/alerts.js';
import { resolveRules, windowsWithRules } from '../signals/rules.js';
import { type BacktestOptions, backtest } from './backtest.js';
import { resolveMarkouts } from './markouts/settings.js';
import { SignalTable } from './markouts/signal-table.js';
import type { Summary } from './summary.js';

/** The paths of the files to write, and the format of `out`. */
export interface BacktestOutputs {
  readonly out?: string;
  readonly format?: Format;
  readonly values?: string;
  readonly signals?: string;
  readonly alerts?: string;
  readonly divergences?: string;
  readonly report?: string;
  /** It is an input too. */
  readonly config?: string;
}

const jsonLines = (records: readonly object[]): string[] => [
  records.map((record) => `${JSON.stringify(record)}\n`).join(''),
];

export function outputPaths({ out, values, signals, alerts, divergences, report }: BacktestOutputs): string[] {
  return [out, values, signals, alerts, divergences, report].flatMap((path) => path ?? []);
}

/** A backtest whose files all appear at its end, or not at all. */
export async function backtestToFiles(
  files: readonly string[],
  options: BacktestOptions,
  paths: BacktestOutputs,
): Promise<Summary & { readonly indicators?: readonly IndicatorTally[] }> {
  const named = outputPaths(paths);
  const twice = named.find((path, index) => named.findIndex((other) => resolve(other) === resolve(path)) !== index);
  if (twice !== undefined) throw new InputError(`Two outputs would go to ${twice}; give each its own file.`);
  if (paths.format && paths.out === undefined)
    throw new InputError('--format says how to write the rows; add --out FILE, or --out - for standard output.');

  const inputs = [...files, ...(paths.config === undefined ? [] : [paths.config])];
  const rules = resolveRules(options.rules ?? [{}]);
  const healthAlerts = new HealthAlerts(rules);
  const windows = windowsWithRules(options.windows, rules);
  const hasIndicators = options.indicators?.length || paths.values !== undefined;
  const tally = hasIndicators
    ? await (await import('../indicators/tally.js')).Tally.of(options.indicators ?? [], windows)
    : undefined;
  const signalTable = new SignalTable(
    resolveMarkouts(options).horizons,
    rules.map(({ name }) => name),
    windows,
  );
  const opened: (Output | TableWriter)[] = [];
  async function open<T extends Output | TableWriter>(
    path: string | undefined,
    opener: (path: string) => Promise<T>,
  ): Promise<T | undefined> {
    if (path === undefined) return undefined;
    opened.push(await opener(path));
    return opened.at(-1) as T;
  }

  try {
    const rows = await open(paths.out, (path) => TableWriter.open(path, { format: paths.format, inputs }));
    const values = await open(paths.values, (path) => TableWriter.open(path, { inputs }));
    const signals = await open(paths.signals, (path) => TableWriter.open(path, { inputs }));
    const alerts = await open(paths.alerts, (path) => Output.open(path, { inputs }));
    const divergences = await open(paths.divergences, (path) => Output.open(path, { inputs }));
    const page = await open(paths.report, (path) => Output.open(path, { inputs }));
    const report = page && new (await import('./report/backtest-report.js')).BacktestReport();
    await rows?.begin(ROW_SCHEMA);
    if (tally) await values?.begin(tally.table.schema);
    await signals?.begin(signalTable.schema);
    let symbols: readonly string[] = [];

    const onBatch = async (batch: RowBatch): Promise<void> => {
      ({ symbols } = batch);
      report?.add(batch);
      await rows?.write(rowTable(batch, options.rows ?? 'quotes'));
      tally?.add(batch);
      if (tally) await values?.write(tally.table.of(batch));
      await signals?.write(signalTable.take(symbols));
      await alerts?.write(jsonLines([...bargainAlerts(batch), ...healthAlerts.ofBatch(batch)]));
      await divergences?.write(jsonLines(batch.warmUp ? [] : [...batch.divergences, ...indicatorDivergences(batch)]));
    };
    const onSignal: BacktestOptions['onSignal'] = signals && ((signal) => signalTable.add(signal));
    const summary = await backtest(files, {
      ...options,
      values: undefined,
      bySymbol: options.bySymbol || report !== undefined,
      onBatch: named.length > 0 || tally ? onBatch : undefined,
      onSignal,
    });
    await signals?.write(signalTable.take(symbols));
    if (report) await page?.write([report.html(summary)]);
    for (const output of opened) await output.commit();
    return tally ? { ...summary, indicators: tally.bySeries } : summary;
  } finally {
    for (const output of opened) output.discard();
  }
}

import type { Engine } from '../engine/engine.js';
import type { Settings } from '../engine/settings.js';
import { openLiveOutput } from '../files/output/live/live-output.js';
import { IndicatorSet, resolveSeries } from '../indicators/indicator-set.js';
import type { PlugInOptions } from '../indicators/options.js';
import { requireSeries } from '../indicators/value-file.js';
import { ValueTable } from '../indicators/value-table.js';
import type { RowBatch } from '../market/rows.js';
import type { TickBatch } from '../market/ticks.js';
import { valuesInRange } from '../market/values.js';
import { RuleHours } from '../signals/rule-hours.js';
import type { Rule } from '../signals/rules.js';
import { SignalFinder } from '../signals/signal-finder.js';
import { ValueRules } from '../signals/value-rules.js';

/** What turns one subscription's ticks into rows. */
export interface Stage {
  process(ticks: TickBatch): Promise<RowBatch>;
  /** After the last batch. */
  finish?(): Promise<void>;
  close?(): void;
}

/** The engine, with indicators beside it. Only a run that has some loads this module. */
export async function withPlugIns(
  engine: Engine,
  { indicators = [], values: path }: PlugInOptions,
  settings: Settings,
  rules: readonly Rule[],
): Promise<Stage> {
  const windows = settings.windows.map(({ label }) => label);
  const series = await resolveSeries(indicators, windows);
  if (path !== undefined) requireSeries(series);
  const ruleHours = new RuleHours(settings.onNotice);
  const valueRules = new ValueRules(rules, series, settings, ruleHours);
  const finder = new SignalFinder(rules, ruleHours, valueRules.allows);
  const table = new ValueTable(series);
  const set = await IndicatorSet.open(series, settings, engine.info, valueRules.decisive);
  const file =
    path === undefined ? undefined : await openLiveOutput(path, table.schema, { onNotice: settings.onNotice });
  let committing: Promise<void> | undefined;
  const finish = async (): Promise<void> => (committing ??= file?.close());
  return {
    async process(ticks) {
      const values = await set.process(ticks);
      const indicatorAlerts = valueRules.add(ticks, values);
      const rows = await engine.process(ticks, finder);
      const { rangeStartsUs } = ticks;
      const given = rangeStartsUs ? values.map((columns) => valuesInRange(columns, rangeStartsUs)) : values;
      const batch = { ...rows, indicators: given, indicatorAlerts };
      if (!committing) await file?.write(table.of(batch));
      return batch;
    },
    finish,
    close() {
      set.close();
      finish().catch(() => {});
    },
  };
}

import { openLiveOutput } from '../files/output/live/live-output.js';
import type { LiveOutput } from '../files/output/live/types.js';
import { IndicatorSet, resolveSeries } from '../indicators/indicator-set.js';
import { requireSeries } from '../indicators/value-file.js';
import { ValueTable } from '../indicators/value-table.js';
import type { EngineInfo, RowBatch } from '../market/rows.js';
import type { Stage } from '../market/stage.js';
import type { TickBatch } from '../market/ticks.js';
import { valuesInRange } from '../market/values.js';
import type { HoursNotice } from '../rules/hours-notice.js';
import { ValueRules } from '../rules/value-rules.js';
import { type Plan, windowLabels } from './plan.js';

/** A run's indicators, and the rules' conditions on them. Only a run that has some loads this module. */
export class PlugIns {
  private closing: Promise<void> | undefined;

  static async open(plan: Plan, engine: EngineInfo, hoursNotice: HoursNotice): Promise<PlugIns> {
    const { indicators = [], values: path, onNotice } = plan;
    const series = await resolveSeries(indicators, windowLabels(plan));
    if (path !== undefined) requireSeries(series);
    const rules = new ValueRules(plan, series, hoursNotice);
    const table = new ValueTable(series);
    const set = await IndicatorSet.open(series, plan, engine, rules.decisive);
    return new PlugIns(
      set,
      rules,
      table,
      path === undefined ? undefined : await openLiveOutput(path, table.schema, { onNotice }),
    );
  }

  private constructor(
    private readonly set: IndicatorSet,
    private readonly rules: ValueRules,
    private readonly table: ValueTable,
    private readonly file: LiveOutput | undefined,
  ) {}

  get stages(): Stage[] {
    return [...this.set.stages, ...this.rules.stages];
  }

  async process(ticks: TickBatch): Promise<Pick<RowBatch, 'indicators' | 'indicatorAlerts'> & { gates: Uint8Array }> {
    const values = await this.set.process(ticks);
    const { alerts, gates } = this.rules.process(ticks, values);
    const { rangeStartsUs } = ticks;
    const indicators = rangeStartsUs ? values.map((columns) => valuesInRange(columns, rangeStartsUs)) : values;
    return { indicators, indicatorAlerts: alerts, gates };
  }

  async write(batch: RowBatch): Promise<void> {
    if (!this.closing) await this.file?.write(this.table.of(batch));
  }

  async finish(): Promise<void> {
    this.closing ??= this.file?.close();
    await this.closing;
  }

  close(): void {
    this.set.close();
    this.finish().catch(() => {});
  }
}

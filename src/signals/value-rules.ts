import { withRoom } from '../engine/scratch.js';
import type { Settings } from '../engine/settings.js';
import { type PlannedWindow, planWindows } from '../engine/window-plan.js';
import { parseWindow } from '../engine/windows.js';
import { Clocks } from '../indicators/clocks.js';
import { type ChosenSeries, isBands } from '../indicators/indicator-set.js';
import { MissedTime } from '../market/missed-time.js';
import type { HealthAlert } from '../market/signal.js';
import { type TickBatch, TRADE } from '../market/ticks.js';
import { formatTime } from '../market/time.js';
import type { Series, ValueColumns } from '../market/values.js';
import { alertId } from './alerts.js';
import { OPERATORS } from './comparisons.js';
import { Operands } from './operands.js';
import type { OpenHours, RuleHours } from './rule-hours.js';
import type { Rule } from './rules.js';
import type { RowGate } from './signal-finder.js';

/** A rule's `when`, bound to a run's indicators. A comparison with a value that is missing is false. */
class Test {
  private readonly parts;
  /** The series that must not be partial. */
  private readonly wholeSeries: Series[] = [];

  constructor(
    { when, allowPartial }: Rule,
    operands: Operands,
    window: string | undefined,
    private readonly isPartial: (series: Series, tick: number) => boolean,
  ) {
    const onSeries = (series: Series): void => void (allowPartial || this.wholeSeries.push(series));
    this.parts = when.map(({ text, operator, sides }) => {
      const [left, right] = sides.map((side) =>
        typeof side === 'number' ? () => side : operands.reader(side, window, onSeries),
      );
      return { text, operator, left, right };
    });
  }

  holdsAt(tick: number): boolean {
    return (
      this.parts.every(({ operator, left, right }) => OPERATORS[operator](left(tick), right(tick))) &&
      !this.wholeSeries.some((series) => this.isPartial(series, tick))
    );
  }

  describeAt(tick: number): string {
    const shown = (value: number): number => Number(value.toPrecision(8));
    return this.parts
      .map(({ text, operator, left, right }) => `${text} (${shown(left(tick))} ${operator} ${shown(right(tick))})`)
      .join(' and ');
  }
}

/** One `on: indicator` rule: it fires at the tick at which its conditions become true. */
class Crossings {
  private held = new Uint8Array(0);
  private lastAlertUs = new Float64Array(0);
  private repeats = new Uint32Array(0);
  private hours: OpenHours | undefined;

  constructor(
    private readonly rule: Rule,
    private readonly test: Test,
    private readonly ruleHours: RuleHours,
  ) {}

  find({ length, symbols, symbolId, zone }: TickBatch, clockUs: Float64Array): [tick: number, HealthAlert][] {
    const { rule, test } = this;
    this.hours ??= this.ruleHours.of(rule, zone);
    this.held = withRoom(this.held, symbols.length);
    this.lastAlertUs = withRoom(this.lastAlertUs, symbols.length, Number.NEGATIVE_INFINITY);
    this.repeats = withRoom(this.repeats, symbols.length);
    const found: [number, HealthAlert][] = [];
    for (let tick = 0; tick < length; tick++) {
      const id = symbolId[tick];
      const nowUs = clockUs[tick];
      if (Number.isNaN(nowUs)) continue;
      const wasHeld = this.held[id] === 1;
      this.held[id] = Number(test.holdsAt(tick));
      if (wasHeld || this.held[id] === 0 || rule.symbols?.has(symbols[id]) === false) continue;
      if (nowUs - this.lastAlertUs[id] < rule.cooldownUs || !this.hours.includes(nowUs)) continue;
      this.repeats[id] = nowUs === this.lastAlertUs[id] ? this.repeats[id] + 1 : 0;
      this.lastAlertUs[id] = nowUs;
      found.push([tick, this.alert(symbols[id], nowUs, this.repeats[id], test.describeAt(tick))]);
    }
    return found;
  }

  private alert(symbol: string, clockUs: number, repeat: number, message: string): HealthAlert {
    const rule = this.rule.name;
    const id = alertId(rule, symbol, clockUs, repeat);
    return { kind: 'indicator', id, rule, time: formatTime(clockUs), symbol, window: null, message, late: false };
  }
}

/** The `when` conditions of a run's rules. */
export class ValueRules {
  private readonly operands: Operands;
  private readonly bargainTests = new Map<Rule, Map<string, Test>>();
  private readonly crossings: Crossings[] = [];
  private readonly clocks = new Clocks();
  private readonly tradesGiveRows: boolean;
  private rowTicks = new Uint32Array(0);
  private readonly missed = new MissedTime();
  private current!: { readonly ticks: TickBatch; readonly clockUs: Float64Array };
  private bandWindows: Map<Series, PlannedWindow> | undefined;

  constructor(
    rules: readonly Rule[],
    private readonly series: readonly ChosenSeries[],
    private readonly settings: Settings,
    ruleHours: RuleHours,
  ) {
    const { windows, rows } = settings;
    this.operands = new Operands(series);
    this.tradesGiveRows = rows === 'trades' || rows === 'all';
    for (const rule of rules.filter(({ when }) => when.length > 0)) {
      if (rule.on === 'indicator')
        this.crossings.push(new Crossings(rule, new Test(rule, this.operands, rule.window, this.isPartial), ruleHours));
      if (rule.on !== 'bargain') continue;
      const labels = rule.window === undefined ? windows.map(({ label }) => label) : [rule.window];
      this.bargainTests.set(
        rule,
        new Map(labels.map((label) => [label, new Test(rule, this.operands, label, this.isPartial)])),
      );
    }
  }

  /** The series on which alerts hang. */
  get decisive(): Series[] {
    return [...this.operands.usedSeries];
  }

  /** Takes a batch before its signals are sought, and gives the alerts of the `on: indicator` rules in tick order. */
  add(ticks: TickBatch, values: readonly ValueColumns[]): HealthAlert[] {
    this.operands.update(ticks, values);
    if (this.bargainTests.size > 0) this.findRowTicks(ticks);
    const clockUs = this.clocks.run(ticks);
    this.missed.add(ticks);
    this.current = { ticks, clockUs };
    const found = this.crossings.flatMap((crossings) => crossings.find(ticks, clockUs));
    return found.sort((a, b) => a[0] - b[0]).map(([, alert]) => alert);
  }

  readonly allows: RowGate = (rule, window, row) =>
    this.bargainTests.get(rule)?.get(window)?.holdsAt(this.rowTicks[row]) ?? true;

  /** Only VWAP bands are over a window that can be partial. */
  private readonly isPartial = (series: Series, tick: number): boolean => {
    if (this.missed.revision === 0) return false;
    const { ticks, clockUs } = this.current;
    const planned = ({ over }: Series): PlannedWindow =>
      planWindows({ ...this.settings, windows: [parseWindow(over)] }, ticks.zone).windows[0];
    this.bandWindows ??= new Map(this.series.filter(({ chosen }) => isBands(chosen)).map((one) => [one, planned(one)]));
    const window = this.bandWindows.get(series);
    if (!window || window.trades > 0) return false;
    return this.missed.isPartial(ticks.symbols[ticks.symbolId[tick]], window.startUs(clockUs[tick]), clockUs[tick]);
  };

  private findRowTicks({ length, kind, size }: TickBatch): void {
    this.rowTicks = withRoom(this.rowTicks, length);
    for (let tick = 0, row = 0; tick < length; tick++)
      if (size[tick] > 0 && (this.tradesGiveRows || kind[tick] !== TRADE)) this.rowTicks[row++] = tick;
  }
}

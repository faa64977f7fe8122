import { type PlannedWindow, planWindows } from '../engine/window-plan.js';
import { parseWindow } from '../engine/windows.js';
import { Clocks } from '../indicators/clocks.js';
import { type ChosenSeries, isBands } from '../indicators/indicator-set.js';
import { Hours } from '../market/hours.js';
import { isPartial, MissedTime } from '../market/missed-time.js';
import type { MessageAlert } from '../market/signal.js';
import { type Stage, stageOf } from '../market/stage.js';
import { type TickBatch, TRADE } from '../market/ticks.js';
import { formatTime } from '../market/time.js';
import type { Series, ValueColumns } from '../market/values.js';
import { withRoom } from '../support/arrays.js';
import { alertId } from './alerts.js';
import { OPERATORS } from './comparisons.js';
import type { HoursNotice } from './hours-notice.js';
import { Operands } from './operands.js';
import type { Rule } from './rules.js';
import type { SignalPlan } from './signal-finder.js';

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
class Crossings implements Stage<object> {
  readonly key: string;
  private held = new Uint8Array(0);
  private lastAlertUs = new Float64Array(0);
  private repeats = new Uint32Array(0);
  private hours: Hours | undefined;

  constructor(
    private readonly rule: Rule,
    private readonly test: Test,
    private readonly hoursNotice: HoursNotice,
  ) {
    this.key = JSON.stringify(['crossings', rule.name, rule.when.map(({ text }) => text)]);
  }

  save(): object {
    const { held, lastAlertUs, repeats } = this;
    return structuredClone({ held, lastAlertUs, repeats });
  }

  load(saved: object): void {
    Object.assign(this, structuredClone(saved));
  }

  find({ length, symbols, symbolId, zone }: TickBatch, clockUs: Float64Array): [tick: number, MessageAlert][] {
    const { rule, test } = this;
    this.hours ??= Hours.of(rule.hours, zone);
    this.held = withRoom(this.held, symbols.length);
    this.lastAlertUs = withRoom(this.lastAlertUs, symbols.length, Number.NEGATIVE_INFINITY);
    this.repeats = withRoom(this.repeats, symbols.length);
    const found: [number, MessageAlert][] = [];
    for (let tick = 0; tick < length; tick++) {
      const id = symbolId[tick];
      const nowUs = clockUs[tick];
      if (Number.isNaN(nowUs)) continue;
      const wasHeld = this.held[id] === 1;
      this.held[id] = Number(test.holdsAt(tick));
      if (wasHeld || this.held[id] === 0 || rule.symbols?.has(symbols[id]) === false) continue;
      if (nowUs - this.lastAlertUs[id] < rule.cooldownUs) continue;
      if (!this.hours.includes(nowUs)) {
        this.hoursNotice.tell(rule.name, this.hours);
        continue;
      }
      this.repeats[id] = nowUs === this.lastAlertUs[id] ? this.repeats[id] + 1 : 0;
      this.lastAlertUs[id] = nowUs;
      found.push([tick, this.alert(symbols[id], nowUs, this.repeats[id], test.describeAt(tick))]);
    }
    return found;
  }

  private alert(symbol: string, clockUs: number, repeat: number, message: string): MessageAlert {
    const rule = this.rule.name;
    const id = alertId(rule, symbol, clockUs, repeat);
    return { kind: 'indicator', id, rule, time: formatTime(clockUs), symbol, window: null, message, late: false };
  }
}

/** The `when` conditions of a run's rules. */
export class ValueRules {
  private readonly operands: Operands;
  /** By gate. */
  private readonly bargainTests: readonly Test[];
  private readonly crossings: readonly Crossings[];
  private readonly clocks = new Clocks();
  private readonly missed = new MissedTime();
  private current!: { readonly ticks: TickBatch; readonly clockUs: Float64Array };
  private bandWindows: Map<Series, PlannedWindow> | undefined;

  constructor(
    private readonly plan: SignalPlan & { readonly rules: readonly Rule[] },
    private readonly series: readonly ChosenSeries[],
    hoursNotice: HoursNotice,
  ) {
    this.operands = new Operands(series);
    const testOf = (rule: Rule, window: string | undefined): Test =>
      new Test(rule, this.operands, window, this.isPartial);
    this.crossings = plan.rules
      .filter(({ on }) => on === 'indicator')
      .map((rule) => new Crossings(rule, testOf(rule, rule.window), hoursNotice));
    this.bargainTests = plan.watchers
      .filter(({ gate }) => gate !== undefined)
      .map(({ rule, window }) => testOf(plan.bargainRules[rule], plan.windows[window].label));
  }

  get stages(): Stage[] {
    return [stageOf(['clocks of conditions'], [this.clocks, this.missed]), ...this.operands.stages, ...this.crossings];
  }

  /** The series on which alerts hang. */
  get decisive(): Series[] {
    return [...this.operands.usedSeries];
  }

  /** The alerts of the `on: indicator` rules in tick order, and for each gate and tick a 1 if its `when` holds. */
  process(ticks: TickBatch, values: readonly ValueColumns[]): { alerts: MessageAlert[]; gates: Uint8Array } {
    const { length, kind, size } = ticks;
    this.operands.update(ticks, values);
    const clockUs = this.clocks.run(ticks);
    this.missed.add(ticks);
    this.current = { ticks, clockUs };
    const gates = new Uint8Array(this.bargainTests.length * length);
    for (const [gate, test] of this.bargainTests.entries()) {
      for (let tick = 0; tick < length; tick++)
        if (kind[tick] !== TRADE && size[tick] > 0 && test.holdsAt(tick)) gates[gate * length + tick] = 1;
    }
    const found = this.crossings.flatMap((crossings) => crossings.find(ticks, clockUs));
    return { alerts: found.sort((a, b) => a[0] - b[0]).map(([, alert]) => alert), gates };
  }

  /** Only VWAP bands are over a window that can be partial. */
  private readonly isPartial = (series: Series, tick: number): boolean => {
    if (!this.missed.hasMissed) return false;
    const { ticks, clockUs } = this.current;
    const planned = ({ over }: Series): PlannedWindow =>
      planWindows({ ...this.plan, windows: [parseWindow(over)] }, ticks.zone).windows[0];
    this.bandWindows ??= new Map(this.series.filter(({ chosen }) => isBands(chosen)).map((one) => [one, planned(one)]));
    const window = this.bandWindows.get(series);
    if (!window || window.trades > 0) return false;
    const wholeFromUs = this.missed.wholeFromUs(ticks.symbols[ticks.symbolId[tick]]);
    return isPartial(wholeFromUs, window.startUs(clockUs[tick]), clockUs[tick]);
  };
}

import type { MarkoutSettings } from './settings.js';
import { type MarkoutSummary, type MarkoutSums, summariseMarkouts } from './statistics.js';

export interface SignalCounts {
  readonly signals: number;
  readonly alerts: number;
}

export interface SignalSummary extends SignalCounts {
  /** By horizon, as the user typed it. */
  readonly markouts: Record<string, MarkoutSummary>;
}

export interface RuleSummary extends SignalSummary {
  /** Those with a signal. They have markouts if `bySymbol` was asked for. */
  readonly symbols: Record<string, SignalCounts & Partial<SignalSummary>>;
}

export interface SignalSums extends SignalCounts {
  readonly byHorizon: readonly MarkoutSums[];
}

/** What a scoreboard found, as plain data. */
export interface Scores {
  readonly total: SignalSums;
  readonly rules: readonly {
    readonly name: string;
    readonly sums: SignalSums;
    readonly symbols: readonly (readonly [name: string, summary: RuleSummary['symbols'][string]])[];
  }[];
}

export function summariseSignals(parts: readonly SignalSums[], { horizons, costBps }: MarkoutSettings): SignalSummary {
  const markouts = horizons.map(({ label, lengthUs }, horizon) => {
    const sums = parts.map(({ byHorizon }) => byHorizon[horizon]);
    return [label, summariseMarkouts(sums, lengthUs, costBps)];
  });
  return {
    signals: parts.reduce((sum, { signals }) => sum + signals, 0),
    alerts: parts.reduce((sum, { alerts }) => sum + alerts, 0),
    markouts: Object.fromEntries(markouts),
  };
}

/** No two of the parts have a symbol in common. */
export function summariseScores(
  parts: readonly Scores[],
  settings: MarkoutSettings,
): SignalSummary & { readonly rules: Record<string, RuleSummary> } {
  const totals = parts.map(({ total }) => total);
  const total = summariseSignals(totals, settings);
  const rules = parts[0].rules.map(({ name }, index, { length }) => {
    const sums = parts.map(({ rules }) => rules[index].sums);
    const busiestFirst = parts
      .flatMap(({ rules }) => rules[index].symbols)
      .sort(([nameA, a], [nameB, b]) => b.signals - a.signals || (nameA < nameB ? -1 : 1));
    return [
      name,
      { ...(length === 1 ? total : summariseSignals(sums, settings)), symbols: Object.fromEntries(busiestFirst) },
    ];
  });
  return { ...total, rules: Object.fromEntries(rules) };
}

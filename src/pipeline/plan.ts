import type { EnginePlan } from '../engine/engine.js';
import type { Watcher } from '../engine/job.js';
import { WANTS } from '../engine/kernel-records.js';
import { type EngineOptions, resolveSettings } from '../engine/settings.js';
import type { PlugInOptions } from '../indicators/options.js';
import { type Rule, type RuleOptions, resolveRules, windowsWithRules } from '../rules/rules.js';
import type { SignalPlan } from '../rules/signal-finder.js';
import { type MarkoutOptions, type MarkoutSettings, resolveMarkouts } from '../trading/markout-settings.js';

export interface PlanOptions extends EngineOptions, PlugInOptions {
  /** Rules whose signals each batch then carries. `[{}]` is the default rule. */
  readonly rules?: readonly RuleOptions[];
}

/** What a run's sinks need of each batch, besides its counts, sums and divergences. Nothing else is made. */
export interface Needs {
  /** The columns of rows. */
  readonly rows?: boolean;
  /** Signals as objects. */
  readonly signals?: boolean;
  /** Signals as plain numbers, with their levels; and the range of times in which the first rule could fire. */
  readonly levels?: boolean;
  readonly markouts?: boolean;
  /** A thinning sample of each symbol's rows, for a chart. */
  readonly traces?: boolean;
}

/** All of a run's options, resolved and checked once. But for `onNotice` and users' own indicators, it is plain data. */
export interface Plan extends EnginePlan, SignalPlan, PlugInOptions {
  readonly rules: readonly Rule[];
  readonly markouts: MarkoutSettings;
  readonly needs: Needs;
}

export function resolvePlan(options: PlanOptions & MarkoutOptions, needs: Needs): Plan {
  const rules = resolveRules(options.rules ?? []);
  const settings = resolveSettings({ ...options, windows: windowsWithRules(options.windows, rules) });
  const bargainRules = rules.filter(({ on }) => on === 'bargain');
  let gateCount = 0;
  const watchers = bargainRules.flatMap(({ window: own, when }, rule) =>
    settings.windows.flatMap(({ label }, window): Watcher[] =>
      (own ?? label) === label ? [{ rule, window, gate: when.length > 0 ? gateCount++ : undefined }] : [],
    ),
  );
  const watchedRules = bargainRules.map(({ minGapBps, minIndex, symbols, maxTradeAgeUs, allowPartial, hours }) => ({
    steps: [{ gapBps: minGapBps, index: minIndex }],
    ...{ symbols, maxTradeAgeUs, allowPartial, hours },
  }));
  const wants = [
    needs.rows ? WANTS.ROWS : 0,
    needs.markouts && watchers.length > 0 ? WANTS.BASELINES : 0,
    needs.traces ? WANTS.TRACES : 0,
    needs.levels ? WANTS.TIMELY_RANGE : WANTS.HELD_BACK,
  ];
  return {
    ...settings,
    ...{ rules, bargainRules, watchedRules, watchers, needs },
    confirmedWindows: [...settings.windows.keys()],
    wants: wants.reduce((all, bit) => all | bit),
    markouts: resolveMarkouts(options),
    indicators: options.indicators,
    values: options.values,
  };
}

export const windowLabels = ({ windows }: Plan): string[] => windows.map(({ label }) => label);

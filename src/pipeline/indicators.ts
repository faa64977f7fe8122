import { concat, defer, finalize, ignoreElements, merge, type OperatorFunction } from 'rxjs';
import { Engine } from '../engine/engine.js';
import { type EngineOptions, resolveSettings, type Settings } from '../engine/settings.js';
import type { PlugInOptions } from '../indicators/options.js';
import type { EngineInfo, RowBatch } from '../market/rows.js';
import type { TickBatch } from '../market/ticks.js';
import { RuleHours } from '../signals/rule-hours.js';
import { type Rule, type RuleOptions, resolveRules, windowsWithRules } from '../signals/rules.js';
import { SignalFinder } from '../signals/signal-finder.js';
import { needsPlugIns } from './needs-plug-ins.js';
import { pacedMap } from './paced-map.js';
import type { Stage } from './plug-ins.js';

export interface IndicatorOptions extends EngineOptions, PlugInOptions {
  /** Rules whose signals each batch then carries. `[{}]` is the default rule. */
  readonly rules?: readonly RuleOptions[];
  /** Called when the engine is ready, which may be before the first tick. */
  readonly onReady?: (info: EngineInfo) => void;
}

/**
 * VWAP and the bargain index for every window, and any other `indicators`, cross-checked on the CPU.
 * Each subscription has its own engine.
 *
 * @example
 * readTicks('ticks.csv').pipe(indicators({ windows: [4, '30s'] }), toRows()).subscribe(console.log)
 */
export function indicators(options: IndicatorOptions = {}): OperatorFunction<TickBatch, RowBatch> {
  const rules = resolveRules(options.rules ?? []);
  const settings = resolveSettings({ ...options, windows: windowsWithRules(options.windows, rules) });
  return (ticks) =>
    defer(() => {
      // The device starts up while the source does.
      const opening = Engine.open(settings);
      const staging = opening.then((engine) => openStage(engine, options, settings, rules));
      const ready = defer(async () => {
        await staging;
        options.onReady?.((await opening).info);
      }).pipe(ignoreElements());
      const rows = ticks.pipe(pacedMap(async (batch) => (await staging).process(batch)));
      const end = defer(async () => (await staging).finish?.()).pipe(ignoreElements());
      return concat(merge(ready, rows), end).pipe(
        finalize(() => {
          for (const part of [staging, opening]) part.then((opened) => opened.close?.()).catch(() => {});
        }),
      );
    });
}

async function openStage(
  engine: Engine,
  options: PlugInOptions,
  settings: Settings,
  rules: readonly Rule[],
): Promise<Stage> {
  if (needsPlugIns(options, rules))
    return (await import('./plug-ins.js')).withPlugIns(engine, options, settings, rules);
  const finder = new SignalFinder(rules, new RuleHours(settings.onNotice));
  return { process: (ticks) => engine.process(ticks, finder) };
}

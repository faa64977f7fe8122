import { allowedDevices } from '../device/choice.js';
import { tryOnDevice } from '../device/fallback.js';
import { DeviceSession } from '../device/session.js';
import type { Settings } from '../engine/settings.js';
import { parseWindow } from '../engine/windows.js';
import type { EngineInfo } from '../market/rows.js';
import { type Stage, stageOf } from '../market/stage.js';
import type { TickBatch } from '../market/ticks.js';
import type { Records, Series, ValueColumns } from '../market/values.js';
import { selectDevice } from '../opencl/index.js';
import { InputError } from '../support/errors.js';
import { barMaker, DEFAULT_BAR, type RecordMaker } from './bars.js';
import { type Chosen, resolveChoice } from './choices.js';
import { Clocks } from './clocks.js';
import type { Indicator } from './definition.js';
import { DeviceKernel, DoesNotFit, type Target } from './device-kernel.js';
import { MemoryBudget } from './memory-budget.js';
import type { IndicatorChoice } from './options.js';
import { Runner } from './runner.js';
import { VwapBands } from './vwap-bands.js';

const MAX_INDICATORS = 64;

export type ChosenSeries = Series & { readonly chosen: Chosen };

export function seriesOf(chosen: Chosen, over: string): ChosenSeries {
  const { outputs, prices = [] } = chosen.definition;
  return { chosen, indicator: chosen.name, over, outputs, prices };
}

export const isBands = ({ definition }: Chosen): boolean => 'exact' in definition && definition.exact === 'bands';

/** Loads and checks what was asked for. VWAP bands that name no window get each of `windows`. */
export async function resolveSeries(
  choices: readonly IndicatorChoice[],
  windows: readonly string[],
): Promise<ChosenSeries[]> {
  const all: ChosenSeries[] = [];
  for (const choice of choices) {
    const chosen = await resolveChoice(choice);
    for (const over of chosen.over === undefined ? (isBands(chosen) ? windows : [DEFAULT_BAR]) : [chosen.over]) {
      if (all.some((other) => other.indicator === chosen.name && other.over === over))
        throw new InputError(`Two indicators are called ${chosen.name}; name one, as in --indicator slow=sma:50.`);
      if (all.push(seriesOf(chosen, over)) > MAX_INDICATORS)
        throw new InputError(`There are more indicators than the limit of ${MAX_INDICATORS}; leave some out.`);
    }
  }
  return all;
}

/** Indicators use one of the devices that `--device` allows, a GPU if there is one, however the rows are split. */
async function openTarget(settings: Settings, precision: EngineInfo['precision']): Promise<Target> {
  const device = selectDevice(await allowedDevices(settings));
  return { session: await DeviceSession.open(device, settings), precision };
}

interface Member {
  readonly series: Series;
  readonly source: RecordMaker;
  /** Absent where the source's records are the values. */
  readonly runner: Runner | undefined;
}

/** All the indicators of a run. It takes the same batches as the engine, one at a time. */
export class IndicatorSet {
  private readonly members: Member[] = [];
  private readonly clocks = new Clocks();
  readonly stages: Stage[] = [stageOf(['clocks of indicators'], [this.clocks])];
  private readonly barMakers = new Map<string, RecordMaker>();
  private readonly budget: MemoryBudget;
  private target: Target | undefined;

  private constructor(
    private readonly settings: Settings,
    private readonly engine: EngineInfo,
  ) {
    this.budget = new MemoryBudget(settings.maxHistoryMb);
  }

  /** Every value of the `decisive` series is checked, since alerts hang on them. */
  static async open(
    all: readonly ChosenSeries[],
    settings: Settings,
    engine: EngineInfo,
    decisive: readonly Series[] = [],
  ): Promise<IndicatorSet> {
    const set = new IndicatorSet(settings, engine);
    try {
      for (const series of all) await set.add(series, decisive.includes(series));
      return set;
    } catch (error) {
      set.close();
      throw error;
    }
  }

  async process(ticks: TickBatch): Promise<ValueColumns[]> {
    const clockUs = this.clocks.run(ticks);
    const made = new Map<RecordMaker, Records>();
    const all: ValueColumns[] = [];
    for (const { series, source, runner } of this.members) {
      const records = made.get(source) ?? source.add(ticks, clockUs);
      made.set(source, records);
      if (runner) all.push(await runner.run(records, ticks.symbols));
      else all.push({ ...series, ...records, diverged: new Uint8Array(records.length), checked: 0, divergences: [] });
    }
    return all;
  }

  close(): void {
    this.target?.session.close(() => {
      for (const { runner } of this.members) runner?.kernel?.release();
    });
  }

  private async add({ chosen, ...series }: ChosenSeries, isDecisive: boolean): Promise<void> {
    const { settings, budget } = this;
    const { definition } = chosen;
    const source = isBands(chosen)
      ? new VwapBands(parseWindow(series.over), Number(chosen.parameters.width), settings, budget)
      : this.barsOver(series.over);
    let runner: Runner | undefined;
    if (!('exact' in definition)) {
      const check = isDecisive && settings.check === 'sample' ? 'all' : settings.check;
      const plugIn = { ...chosen, definition };
      runner = new Runner(plugIn, series, await this.build(plugIn), { ...settings, check }, budget);
    }
    this.members.push({ series, source, runner });
    const anchors = isBands(chosen) ? [settings.session, settings.minTrades] : [];
    const parts = runner ? [source, runner.planner] : [source];
    this.stages.push(
      stageOf(['indicator', chosen.name, definition.name, chosen.parameters, series.over, ...anchors], parts),
    );
  }

  private barsOver(over: string): RecordMaker {
    const maker = this.barMakers.get(over) ?? barMaker(over);
    this.barMakers.set(over, maker);
    return maker;
  }

  private async build(chosen: Chosen<Indicator>): Promise<DeviceKernel | undefined> {
    if (this.engine.engine === 'cpu') return undefined;
    const open = async (): Promise<DeviceKernel> => {
      this.target ??= await openTarget(this.settings, this.engine.precision);
      return DeviceKernel.build(chosen, this.target);
    };
    return tryOnDevice(this.settings, open, `the twin of ${chosen.name} runs`).catch((error) => {
      if (!(error instanceof DoesNotFit)) throw error;
      this.settings.onNotice(`${error.message}, so its twin runs.`);
      return undefined;
    });
  }
}

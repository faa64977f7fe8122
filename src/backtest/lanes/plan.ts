import { availableParallelism } from 'node:os';
import { allowedDevices } from '../../engine/choose-backend.js';
import { resolveSettings } from '../../engine/settings.js';
import { listInputs } from '../../files/inputs.js';
import { InputError } from '../../market/errors.js';
import { resolveRules } from '../../signals/rules.js';
import type { BacktestOptions } from '../backtest.js';

export interface LaneOptions {
  /**
   * The threads that share the symbols, where only a summary of files is asked for. By default large files get one
   * for every two cores, up to 6.
   */
  readonly lanes?: number;
}

const MAX_LANES = 64;
/** More would wait for the thread that deals, and each takes memory. */
const DEFAULT_MAX_LANES = 6;
/** Lanes take some 300 ms to start. */
const BYTES_BEFORE_LANES = 100 << 20;

/** The options with which a run is split into lanes; undefined if it is not. */
export async function planLanes(
  paths: readonly string[],
  options: BacktestOptions,
): Promise<{ readonly lanes: number; readonly device?: number } | undefined> {
  const { threads = availableParallelism() } = options;
  const { lanes = Math.max(1, Math.min(DEFAULT_MAX_LANES, threads >> 1)) } = options;
  if (!Number.isInteger(lanes) || lanes < 1 || lanes > MAX_LANES)
    throw new InputError(`--lanes must be a whole number from 1 to ${MAX_LANES}, not ${lanes}.`);
  if (lanes === 1 || needsOneStream(options)) return undefined;

  // The run itself gives the notices.
  const onNotice = (): void => {};
  const inputs = await listInputs(paths, onNotice);
  // A venue gap in a journal is dated by other symbols' ticks.
  if (inputs.some((input) => 'journal' in input)) return undefined;
  const isAsked = options.lanes !== undefined;
  if (!isAsked && inputs.reduce((sum, { sizeBytes = 0 }) => sum + sizeBytes, 0) < BYTES_BEFORE_LANES) return undefined;

  const settings = resolveSettings({ ...options, onNotice });
  const devices = await allowedDevices(settings);
  // The exact kernel's work is so light that a bus costs more than a GPU saves.
  const onCpu = devices.find(({ type }) => type === 'cpu');
  if (onCpu && settings.device === 'auto' && settings.kernel === 'exact') return { lanes, device: onCpu.index };
  return devices.length <= 1 ? { lanes } : undefined;
}

/** Rows and signals have to come out in the input's order, and a user's indicator cannot go to a thread. */
function needsOneStream({ onBatch, onSignal, indicators = [], values, rules = [] }: BacktestOptions): boolean {
  return (
    Boolean(onBatch || onSignal || indicators.length > 0 || values !== undefined) ||
    resolveRules(rules).some(({ when }) => when.length > 0)
  );
}

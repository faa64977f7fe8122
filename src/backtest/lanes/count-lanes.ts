import { availableParallelism } from 'node:os';
import { listInputs } from '../../files/inputs.js';
import { InputError } from '../../market/errors.js';
import { needsPlugIns } from '../../pipeline/needs-plug-ins.js';
import { resolveRules } from '../../signals/rules.js';
import type { BacktestOptions } from '../backtest.js';

export interface LaneOptions {
  /**
   * The threads that share the symbols, where only a summary of files is asked for. By default large files get one
   * for every two cores (or `threads`), up to 4 with one window and 8 with many.
   */
  readonly lanes?: number;
}

const MAX_LANES = 64;
const DEFAULT_MAX_LANES = 8;
/** Lanes take some 300 ms to start. */
const BYTES_BEFORE_LANES = 100 << 20;

/** 1 is a run on the calling thread. */
export async function countLanes(paths: readonly string[], options: BacktestOptions): Promise<number> {
  const { threads = availableParallelism(), windows = [4] } = options;
  // With few windows, more lanes would only wait for the thread that deals, and each takes memory.
  const { lanes = Math.max(1, Math.min(DEFAULT_MAX_LANES, 3 + windows.length, threads >> 1)) } = options;
  if (!Number.isInteger(lanes) || lanes < 1 || lanes > MAX_LANES)
    throw new InputError(`--lanes must be a whole number from 1 to ${MAX_LANES}, not ${lanes}.`);
  if (lanes === 1 || options.from !== undefined || needsOneStream(options)) return 1;

  // The run itself gives the notices.
  const inputs = await listInputs(paths, () => {});
  // A venue gap in a journal is dated by other symbols' ticks.
  if (inputs.some((input) => 'journal' in input)) return 1;
  const bytes = inputs.reduce((sum, { sizeBytes = 0 }) => sum + sizeBytes, 0);
  return options.lanes !== undefined || bytes >= BYTES_BEFORE_LANES ? lanes : 1;
}

/** Rows and signals have to come out in the input's order, and a user's indicator cannot go to a thread. */
function needsOneStream(options: BacktestOptions): boolean {
  return Boolean(options.onBatch || options.onSignal) || needsPlugIns(options, resolveRules(options.rules ?? []));
}

import { allowedDevices } from '../../engine/choose-backend.js';
import { tryOnDevice } from '../../engine/fallback.js';
import type { WindowPlan } from '../../engine/window-plan.js';
import { counted } from '../../market/counts.js';
import { withDeadline } from '../../market/deadline.js';
import { InputError, messageOf } from '../../market/errors.js';
import { mixBits } from '../../market/random.js';
import { type Device, selectDevice } from '../../opencl/index.js';
import { sweepOnCpu } from './cpu-sweep.js';
import { DeviceSweep } from './device-sweep.js';
import { COUNT, cellAt, cellLength, emptyTable, type Grid, PER_HORIZON, PERIODS, SUM_OF_SQUARES } from './grid.js';
import type { Tapes } from './load-tapes.js';
import type { Tape } from './tape.js';

export interface Scored {
  readonly table: Float64Array;
  readonly engine: 'opencl' | 'cpu';
  readonly device: string;
  /** In how many parts the ticks went to the device. */
  readonly parts: number;
  /** How many cells the CPU recomputed, and how many of those differed. If any did, the table is the CPU's. */
  readonly check: { readonly cells: number; readonly divergent: number };
}

/** The device that a sweep would use; undefined for the CPU engine. A sweep's markouts need 64-bit floats. */
export async function chooseSweepDevice({ engine: settings }: Grid): Promise<Device | undefined> {
  const allowed = await allowedDevices(settings);
  if (allowed.length === 0) return undefined;
  const able = allowed.filter(({ hasFp64 }) => hasFp64);
  if (able.length > 0) return selectDevice(able);
  const problem = `${allowed[0].name} has no 64-bit floats, which a sweep needs`;
  if (settings.engine === 'opencl' || settings.device !== 'auto')
    throw new InputError(`${problem}; --engine cpu does without.`);
  settings.onNotice(`${problem}, so the CPU engine runs.`);
  return undefined;
}

export async function scoreTapes(
  { tapes, plan, totals }: Tapes,
  grid: Grid,
  device: Device | undefined,
  partMb?: number,
): Promise<Scored> {
  const { onNotice, deviceTimeoutMs } = grid.engine;
  const onCpu = (check = { cells: 0, divergent: 0 }): Scored => {
    const table = sweepOnCpu(tapes, plan, grid, emptyTable(grid));
    return { table, engine: 'cpu', device: 'TypeScript engine', parts: 0, check };
  };
  if (!device) return onCpu();

  const [fitting, others] = [true, false].map((fits) => tapes.filter(({ fitsDevice }) => fitsDevice === fits));
  if (others.length > 0)
    onNotice(
      `The numbers of ${counted(others.length, 'symbol')} could outgrow the device's integers, so the CPU engine sweeps those.`,
    );
  const sweep = await tryOnDevice(grid.engine, () => DeviceSweep.open(device, grid));
  if (!sweep) return onCpu();
  let table: Float64Array;
  try {
    table = await sweep.run(fitting, plan, partMb && partMb * 2 ** 20, (done) => withDeadline(done, deviceTimeoutMs));
  } catch (error) {
    onNotice(`The device ${device.name} failed (${messageOf(error)}); the CPU engine goes on.`);
    return onCpu();
  }
  sweep.close();

  const check = crossCheck(table, fitting, plan, grid, totals.quotes);
  if (check.divergent > 0) {
    onNotice(
      `The device ${device.name} and the CPU disagree on ${check.divergent} of ${check.cells} cells, so the table is the CPU's.`,
    );
    return onCpu(check);
  }
  sweepOnCpu(others, plan, grid, table);
  return { table, engine: 'opencl', device: device.name, parts: sweep.parts, check };
}

/** A sample is the cells of one window, which `seed` picks. */
function crossCheck(
  table: Float64Array,
  tapes: readonly Tape[],
  plan: WindowPlan,
  grid: Grid,
  seed: number,
): Scored['check'] {
  const { check } = grid.engine;
  if (check === 'off') return { cells: 0, divergent: 0 };
  const windows = check === 'all' ? [...plan.windows.keys()] : [mixBits(seed) % plan.windows.length];
  const expected = sweepOnCpu(tapes, plan, grid, emptyTable(grid), windows);
  const verdicts = windows.flatMap((window) =>
    grid.thresholds.map((_, threshold) => agrees(table, expected, grid, window, threshold)),
  );
  return { cells: verdicts.length, divergent: verdicts.filter((isRight) => !isRight).length };
}

/** Markouts cancel in their sum, so it is held to the size of its terms. */
export function agrees(
  table: Float64Array,
  expected: Float64Array,
  grid: Grid,
  window: number,
  threshold: number,
): boolean {
  const { tolerance = 1e-9 } = grid.engine;
  for (let period = 0; period < PERIODS; period++) {
    const cell = cellAt(grid, period, window, threshold);
    if (table[cell] !== expected[cell]) return false;
    for (let at = cell + 1; at < cell + cellLength(grid); at += PER_HORIZON) {
      const termSize = Math.sqrt(expected[at + COUNT] * expected[at + SUM_OF_SQUARES]);
      const isClose = (value: number, field: number): boolean =>
        Math.abs(table[at + field] - value) <= tolerance * (Math.abs(value) + termSize);
      if (table[at + COUNT] !== expected[at + COUNT] || !expected.subarray(at, at + PER_HORIZON).every(isClose))
        return false;
    }
  }
  return true;
}

import { isObservable, type Observable } from 'rxjs';
import type { InternalReadOptions, ReadOptions } from '../files/options.js';
import { readFiles } from '../files/read-files.js';
import type { TickFiles } from '../files/tick-table.js';
import { copyTicks, type TickBatch } from '../market/ticks.js';
import { returnBuffers } from '../support/spare-buffers.js';
import { formulasOf, type Plan } from './plan.js';
import { pulled } from './pulled.js';

/** Paths, tables, or any other source of ticks. */
export type Input = TickFiles | Observable<TickBatch>;

/**
 * Each batch costs some work for every symbol in it, and a round trip to the device. Rows and values also cost memory,
 * and slow the pipeline.
 */
const TUNINGS = { plain: { batchTicks: 262_144 }, withRows: { batchTicks: 98_304, decodingThreads: 2 } };
/** Several batches are in hand at once. In a file of few, their fresh memory would cost more than their length saves. */
const LEAST_BATCHES = 16;
const MOST_FORMULA_BYTES = 96 << 20;

export function ticksOf(
  input: Input,
  options: ReadOptions & InternalReadOptions,
  plan: Plan,
): { ticks: Observable<TickBatch>; ownsTicks: boolean } {
  if (isObservable(input)) return { ticks: input, ownsTicks: false };
  const { rows, values, features } = plan.needs;
  const tuning = TUNINGS[rows || values || features || plan.check === 'all' ? 'withRows' : 'plain'];
  const tuned = { ...options, ...tuning, leastBatches: LEAST_BATCHES, deviceTimeoutMs: plan.deviceTimeoutMs };
  return { ticks: pulled(() => withinMemory(readFiles([input].flat(), tuned), plan)), ownsTicks: true };
}

/** Cuts the batches whose formulas would take too much memory at once. */
async function* withinMemory(batches: AsyncIterable<TickBatch>, plan: Plan): AsyncGenerator<TickBatch> {
  for await (const batch of batches) {
    const bytes = batch.length * ((await formulasOf(plan))?.bytesPerTick ?? 0);
    // A backfill's batch is never cut, since its marks apply to it as a whole.
    if (bytes <= MOST_FORMULA_BYTES || batch.backfilled) {
      yield batch;
      continue;
    }
    const partTicks = Math.ceil(batch.length / Math.ceil(bytes / MOST_FORMULA_BYTES));
    const { symbols, zone, zoneDoubt, timesChecked, warmUp, rangeStartsUs } = batch;
    const ofAll = { symbols, zone, zoneDoubt, timesChecked, warmUp, rangeStartsUs, skipped: {} };
    for (let start = 0; start < batch.length; start += partTicks) {
      const part = copyTicks(batch, start, Math.min(batch.length, start + partTicks));
      yield { ...(start === 0 ? batch : ofAll), ...part };
    }
    returnBuffers([batch.timeUs]);
  }
}

import type { TickBatch } from '../../market/ticks.js';
import { US_PER_MINUTE } from '../../market/time.js';
import type { JournalBatch } from './record.js';

/** A window is partial once it spans over a minute that was missed, and one deleted trade is enough to make it wrong. */
const MARGIN_US = US_PER_MINUTE + 1;

/** The latest time that a batch speaks of, or `latestUs` if that is later. */
export function latestTimeUs({ length, timeUs, missed = [] }: TickBatch, latestUs = Number.NEGATIVE_INFINITY): number {
  let latest = missed.reduce((most, { toUs }) => Math.max(most, toUs), latestUs);
  for (let tick = 0; tick < length; tick++) if (timeUs[tick] > latest) latest = timeUs[tick];
  return latest;
}

/** Begins a journal that has lost its first segments with a missed span, which covers all their ticks and spans. */
export async function* afterDeletedTicks(batches: AsyncIterable<JournalBatch>): AsyncGenerator<JournalBatch> {
  let isTold = false;
  for await (const batch of batches) {
    // Format 1 does not say how far the earlier segments went, so the first ticks that are left must do.
    const toUs = isTold
      ? Number.NaN
      : batch.earlierUs === undefined
        ? latestTimeUs(batch)
        : batch.earlierUs + MARGIN_US;
    isTold ||= Number.isFinite(toUs);
    yield Number.isFinite(toUs) ? { ...batch, missed: [{ toUs }, ...(batch.missed ?? [])] } : batch;
  }
}

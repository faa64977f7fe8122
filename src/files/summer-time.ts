import type { TickBatch } from '../market/ticks.js';
import { US_PER_DAY, US_PER_HOUR } from '../market/time.js';
import { fixedOffsetUs } from '../market/zone.js';

/**
 * For ticks whose zone is a mere offset, once that is known to change. Midnight is then uncertain by an hour, which
 * matters only if a tick lies that close to it.
 */
export function doubtingMidnight<Batch extends TickBatch>(batch: Batch, source: string): Batch {
  const aheadUs = fixedOffsetUs(batch.zone ?? '') ?? 0;
  const isNear = (timeUs: number): boolean => (timeUs + aheadUs + US_PER_HOUR) % US_PER_DAY < 2 * US_PER_HOUR;
  if (!batch.timeUs.some(isNear)) return batch;
  const advice = 'name the zone, as in --timezone America/New_York';
  return { ...batch, zoneDoubt: `The offset from UTC changes in ${source}, so its midnights are unknown; ${advice}.` };
}

import { Observable, type OperatorFunction } from 'rxjs';
import { TickBuilder } from '../market/tick-builder.js';
import { addTick, type Tick } from '../market/tick-objects.js';
import type { TickBatch } from '../market/ticks.js';
import { UTC, Zone } from '../market/zone.js';
import { guardClocks } from './guard-clocks.js';

export interface BatchOptions {
  /** The zone whose midnight starts a session. By default UTC. */
  readonly zone?: string;
  /** A batch closes at this size, by default 16,384... */
  readonly maxTicks?: number;
  /** ...or this long after its first tick, by default 2. */
  readonly maxDelayMs?: number;
}

/**
 * Turns plain tick objects, from any source of your own, into batches.
 *
 * @example
 * of({ time: new Date(), symbol: 'IBM', type: 'trade', price: 83.48, size: 100 }).pipe(batchTicks(), indicators())
 */
export function batchTicks(options: BatchOptions = {}): OperatorFunction<Tick, TickBatch> {
  const { maxTicks = 16_384, maxDelayMs = 2 } = options;
  const zone = new Zone(options.zone ?? UTC).name;
  return (ticks) =>
    new Observable<TickBatch>((subscriber) => {
      const builder = new TickBuilder(zone);
      let timer: NodeJS.Timeout | undefined;
      const flush = (): void => {
        clearTimeout(timer);
        timer = undefined;
        if (!builder.isEmpty) subscriber.next(builder.take());
      };
      const fail = (error: unknown): void => {
        flush();
        subscriber.error(error);
      };
      subscriber.add(() => clearTimeout(timer));
      return ticks.subscribe({
        next(tick) {
          if (subscriber.closed) return;
          try {
            addTick(builder, tick);
          } catch (error) {
            return fail(error);
          }
          if (builder.length >= maxTicks) flush();
          else timer ??= setTimeout(flush, maxDelayMs);
        },
        error: fail,
        complete() {
          flush();
          subscriber.complete();
        },
      });
    }).pipe(guardClocks('The input of batchTicks'));
}

import { Observable } from 'rxjs';
import { Backpressure, type Paced } from '../support/backpressure.js';

/**
 * A source that makes its next batch only when the stages downstream have room. `open` runs once for each
 * subscriber, and its signal fires when that subscriber leaves.
 *
 * @example
 * pulled(() => generateMarket({ symbols: 8, ticks: 1000, seed: 1 })).pipe(indicators())
 */
export function pulled<T extends Paced>(open: (signal: AbortSignal) => AsyncIterable<T> | Iterable<T>): Observable<T> {
  return new Observable((subscriber) => {
    const backpressure = new Backpressure();
    const leaving = new AbortController();
    const run = async (): Promise<void> => {
      for await (const batch of open(leaving.signal)) {
        await backpressure.room();
        if (subscriber.closed) return;
        subscriber.next({ ...batch, backpressure });
        if (subscriber.closed) return;
      }
    };
    run().then(
      () => subscriber.complete(),
      (error) => backpressure.idle().then(() => subscriber.error(error)),
    );
    return () => leaving.abort();
  });
}

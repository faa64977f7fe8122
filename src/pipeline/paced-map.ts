import { concatMap, defer, finalize, type OperatorFunction, tap } from 'rxjs';
import type { Paced } from '../support/backpressure.js';

/**
 * Like `concatMap` for an async function, but it slows the source where `concatMap` would queue without bound.
 *
 * @example
 * readTicks('ticks.csv').pipe(indicators(), pacedMap((batch) => database.insert(rowsOf(batch))))
 */
export function pacedMap<In extends Paced, Out>(work: (batch: In) => Promise<Out>): OperatorFunction<In, Out> {
  return (source) =>
    defer(() => {
      const holds: ((() => void) | undefined)[] = [];
      return source.pipe(
        tap((batch) => holds.push(batch.backpressure?.hold())),
        // A hold ends after the result is emitted, by when a later stage has taken its own.
        concatMap((batch) => defer(() => work(batch)).pipe(finalize(() => holds.shift()?.()))),
        finalize(() => {
          for (const release of holds.splice(0)) release?.();
        }),
      );
    });
}

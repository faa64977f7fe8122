import { defer, type MonoTypeOperatorFunction, Observable } from 'rxjs';
import { ClockGuard } from '../market/clock-guard.js';
import type { TickBatch } from '../market/ticks.js';
import { Backpressure } from '../support/backpressure.js';

/** Applies a file's rules on times to a program's ticks, unless their source has. Its messages count ticks from one. */
export function guardClocks(label: string): MonoTypeOperatorFunction<TickBatch> {
  return (batches) =>
    defer(() => {
      const guard = new ClockGuard({ label, unit: 'tick' });
      let tickCount = 0;
      const check = (batch: TickBatch): TickBatch => {
        const first = tickCount + 1;
        tickCount += batch.length;
        return batch.timesChecked ? batch : guard.check(batch, (tick) => first + tick);
      };
      return batches.pipe(checkEach(check, () => guard.finish()));
    });
}

/** Like `map`, but what `check` or `finish` throws does not overtake the rows of the batches before. */
export function checkEach(
  check: (batch: TickBatch) => TickBatch,
  finish = () => {},
): MonoTypeOperatorFunction<TickBatch> {
  return (batches) =>
    new Observable((subscriber) => {
      let backpressure = new Backpressure();
      let hasFailed = false;
      const fail = (error: unknown): void => {
        hasFailed = true;
        void backpressure.idle().then(() => subscriber.error(error));
      };
      const attempt = (step: () => void): void => {
        try {
          if (!hasFailed) step();
        } catch (error) {
          fail(error);
        }
      };
      return batches.subscribe({
        next: (batch) =>
          attempt(() => {
            const checked = check(batch);
            backpressure = checked.backpressure ?? backpressure;
            subscriber.next({ ...checked, backpressure });
          }),
        error: (error) => hasFailed || fail(error),
        complete: () =>
          attempt(() => {
            finish();
            subscriber.complete();
          }),
      });
    });
}

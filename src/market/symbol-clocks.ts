import { withRoom } from '../support/arrays.js';
import { TOO_LATE_US } from './lateness.js';

/** Each symbol's clock, which is the latest time of its trades and offers, and the rule for ticks far behind it. */
export class SymbolClocks {
  /** By symbol id; minus infinity before a symbol's first trade or offer. */
  timesUs = new Float64Array(0);

  /** Makes room for the ids below `symbolCount`. */
  reserve(symbolCount: number): void {
    this.timesUs = withRoom(this.timesUs, symbolCount, Number.NEGATIVE_INFINITY);
  }

  clockUs(symbolId: number): number {
    return this.timesUs[symbolId] ?? Number.NEGATIVE_INFINITY;
  }

  /** Such a tick is skipped, as `too-late`. */
  isTooLate(symbolId: number, timeUs: number): boolean {
    return this.clockUs(symbolId) - timeUs > TOO_LATE_US;
  }

  /** For a tick that is used. `size` is a trade's, or a quote's ask size: a quote that is no offer leaves the clock alone. */
  advance(symbolId: number, timeUs: number, size: number): void {
    this.reserve(symbolId + 1);
    if (size > 0 && timeUs > this.timesUs[symbolId]) this.timesUs[symbolId] = timeUs;
  }
}

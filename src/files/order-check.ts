import type { TickBatch } from '../market/ticks.js';
import { InputError } from '../support/errors.js';

const TICKS_JUDGED = 100_000;

/** Refuses a file that has its newest row first, in which nearly every tick would count as late. */
export class OrderCheck {
  /** By symbol id. */
  private readonly lastUs: number[] = [];
  private remaining = TICKS_JUDGED;
  private forward = 0;
  private backward = 0;

  constructor(private readonly label: string) {}

  inspect({ length, symbols, symbolId, timeUs }: TickBatch): void {
    while (this.lastUs.length < symbols.length) this.lastUs.push(Number.NaN);
    for (let tick = 0; tick < length && this.remaining > 0; tick++, this.remaining--) {
      const lastUs = this.lastUs[symbolId[tick]];
      if (timeUs[tick] > lastUs) this.forward++;
      else if (timeUs[tick] < lastUs) this.backward++;
      this.lastUs[symbolId[tick]] = timeUs[tick];
    }
    // One step back is a late tick, however short the file.
    if (this.forward === 0 ? this.backward >= 2 : this.backward >= 10 && this.backward > 3 * this.forward) {
      throw new InputError(`${this.label} has its newest row first; reverse the order of its rows, to oldest first.`);
    }
  }
}

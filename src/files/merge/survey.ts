import { type TickBatch, TRADE } from '../../market/ticks.js';

/** A survey notes bounds for each stretch of this many ticks. */
export const STRETCH_TICKS = 4096;

/**
 * What a first pass learns of one file, so that the merge can stream whatever the file's order. Times here are
 * each symbol's clock within the file: a late tick follows the one before it at once, so it holds nothing back.
 */
export class Survey {
  tickCount = 0;
  tradeCount = 0;
  firstUs = Number.POSITIVE_INFINITY;
  lastUs = Number.NEGATIVE_INFINITY;
  /** Each symbol's clock, in order of first appearance. */
  readonly clocksUs = new Map<number, number>();
  /** Per stretch, the earliest clock in it. */
  readonly earliestUs: number[] = [];
  /** Per stretch, its first tick. They bound what follows only in a file that is grouped by symbol. */
  readonly firstTicks: { symbolId: number; clockUs: number }[] = [];
  private runs = 0;
  private lastSymbolId = -1;
  private largestStepBackUs = 0;

  add({ length, kind, symbolId, timeUs }: TickBatch): void {
    for (let tick = 0; tick < length; tick++) {
      const id = symbolId[tick];
      this.tradeCount += +(kind[tick] === TRADE);
      const clockUs = Math.max(timeUs[tick], this.clocksUs.get(id) ?? timeUs[tick]);
      this.clocksUs.set(id, clockUs);
      if (this.tickCount++ % STRETCH_TICKS === 0) {
        this.firstTicks.push({ symbolId: id, clockUs });
        this.earliestUs.push(clockUs);
      }
      const stretch = this.earliestUs.length - 1;
      if (clockUs < this.earliestUs[stretch]) this.earliestUs[stretch] = clockUs;
      if (id !== this.lastSymbolId) this.runs++;
      this.lastSymbolId = id;
      this.firstUs = Math.min(this.firstUs, clockUs);
      this.lastUs = Math.max(this.lastUs, clockUs);
      this.largestStepBackUs = Math.max(this.largestStepBackUs, this.lastUs - clockUs);
    }
  }

  /** All of a symbol's ticks stand together. */
  get isGrouped(): boolean {
    return this.runs === this.clocksUs.size;
  }

  get isSortedBySymbol(): boolean {
    return this.isGrouped && this.largestStepBackUs > 0;
  }
}

import type { TickBatch } from '../market/ticks.js';
import type { Records } from '../market/values.js';
import { withRoom } from '../support/arrays.js';

/** Gathers one batch's records of `width` numbers. */
export class RecordBuilder {
  private length = 0;
  private tick = new Uint32Array(0);
  private timeUs = new Float64Array(0);
  private values = new Float64Array(0);

  constructor(private readonly width: number) {}

  add(tick: number, timeUs: number, values: readonly number[]): void {
    const index = this.length++;
    if (index === this.tick.length) {
      this.tick = withRoom(this.tick, this.length);
      this.timeUs = withRoom(this.timeUs, this.length);
      this.values = withRoom(this.values, this.tick.length * this.width);
    }
    this.tick[index] = tick;
    this.timeUs[index] = timeUs;
    for (let field = 0; field < this.width; field++) this.values[index * this.width + field] = values[field];
  }

  take({ symbolId }: Pick<TickBatch, 'symbolId'>): Records {
    const { length } = this;
    this.length = 0;
    const tick = this.tick.slice(0, length);
    const [timeUs, values] = [this.timeUs.slice(0, length), this.values.slice(0, length * this.width)];
    return { length, tick, symbolId: tick.map((position) => symbolId[position]), timeUs, values };
  }
}

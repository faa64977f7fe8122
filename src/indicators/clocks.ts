import type { Stateful } from '../market/stage.js';
import type { TickBatch } from '../market/ticks.js';
import { withRoom } from '../support/arrays.js';

/** Each symbol's clock: the latest time among its trades and offers. */
export class Clocks implements Stateful<Float64Array> {
  private latestUs: Float64Array = new Float64Array(0);

  /** The clock at each tick; NaN for a quote that is no offer. */
  run({ length, symbols, symbolId, timeUs, size }: TickBatch): Float64Array {
    this.latestUs = withRoom(this.latestUs, symbols.length, Number.NEGATIVE_INFINITY);
    const { latestUs } = this;
    const clockUs = new Float64Array(length).fill(Number.NaN);
    for (let tick = 0; tick < length; tick++) {
      if (size[tick] === 0) continue;
      latestUs[symbolId[tick]] = Math.max(latestUs[symbolId[tick]], timeUs[tick]);
      clockUs[tick] = latestUs[symbolId[tick]];
    }
    return clockUs;
  }

  save(): Float64Array {
    return this.latestUs.slice();
  }

  load(saved: Float64Array): void {
    this.latestUs = saved.slice();
  }
}

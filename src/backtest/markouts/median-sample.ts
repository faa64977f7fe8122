import { withRoom } from '../../engine/scratch.js';

export type Sampled = Pick<MedianSample, 'limit' | 'stride' | 'length' | 'values' | 'serials'>;

/**
 * All values up to a limit, and from then on those whose serial number is a multiple of a power of two. The sample
 * does not depend on the order in which they come, nor on how they were divided.
 */
export class MedianSample {
  stride = 1;
  length = 0;
  values = new Float64Array(0);
  serials = new Uint32Array(0);

  constructor(readonly limit: number) {}

  /** NaN if there is no value. */
  get median(): number {
    const sorted = this.values.slice(0, this.length).sort();
    return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  }

  add(value: number, serial: number): void {
    while (this.length === this.limit && serial % this.stride === 0) this.thin(2 * this.stride);
    if (serial % this.stride !== 0) return;
    this.values = withRoom(this.values, this.length + 1);
    this.serials = withRoom(this.serials, this.length + 1);
    this.values[this.length] = value;
    this.serials[this.length++] = serial;
  }

  addAll({ stride, length, values, serials }: Sampled): void {
    if (stride > this.stride) this.thin(stride);
    for (let at = 0; at < length; at++) this.add(values[at], serials[at]);
  }

  private thin(stride: number): void {
    const { length, values, serials } = this;
    [this.stride, this.length] = [stride, 0];
    for (let at = 0; at < length; at++) this.add(values[at], serials[at]);
  }
}

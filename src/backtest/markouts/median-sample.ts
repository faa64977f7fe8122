export type Sampled = Pick<MedianSample, 'limit' | 'stride' | 'values' | 'serials'>;

/**
 * All values up to a limit, and from then on those whose serial number is a multiple of a power of two. The sample
 * does not depend on the order in which they come, nor on how they were divided.
 */
export class MedianSample {
  stride = 1;
  values: number[] = [];
  serials: number[] = [];

  constructor(readonly limit: number) {}

  /** NaN if there is no value. */
  get median(): number {
    const sorted = Float64Array.from(this.values).sort();
    return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  }

  add(value: number, serial: number): void {
    if (serial % this.stride !== 0) return;
    this.values.push(value);
    this.serials.push(serial);
    while (this.values.length > this.limit) this.thin(2 * this.stride);
  }

  addAll({ stride, values, serials }: Sampled): void {
    if (stride > this.stride) this.thin(stride);
    for (const [at, value] of values.entries()) this.add(value, serials[at]);
  }

  private thin(stride: number): void {
    this.stride = stride;
    this.values = this.values.filter((_, at) => this.serials[at] % stride === 0);
    this.serials = this.serials.filter((serial) => serial % stride === 0);
  }
}

import type { ArrayType, DeviceBuffer, TypedArray } from './buffer.js';
import type { Context } from './context.js';

type NumberArray = Exclude<TypedArray, BigInt64Array | BigUint64Array>;

const MOST_SPARE_ELEMENTS = 1 << 24;

/** Room for `length`, and for the next batch if it is a little larger. */
export const withSpare = (length: number): number => length + Math.min(Math.ceil(length / 4), MOST_SPARE_ELEMENTS);

/** A device buffer that is replaced by a larger one when a batch needs it. */
export class GrowingBuffer<T extends NumberArray> {
  private buffer: DeviceBuffer<T>;

  constructor(
    private readonly context: Context,
    private readonly type: ArrayType<T>,
  ) {
    this.buffer = context.buffer(type, 1024);
  }

  /** The contents are lost if it has to grow, which it then does to `grownLength`. */
  reserve(length: number, grownLength = withSpare(length)): DeviceBuffer<T> {
    if (this.buffer.length < length) {
      this.buffer.release();
      this.buffer = this.context.buffer(this.type, grownLength);
    }
    return this.buffer;
  }

  release(): void {
    this.buffer.release();
  }
}

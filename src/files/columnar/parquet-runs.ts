import { readVarInt } from 'hyparquet/src/thrift.js';

/** Each number then lies within one word, from whichever bit it starts. */
const MAX_WIDTH = 25;

/** Parquet's levels and dictionary ids: runs that either repeat a number or pack several, at `width` bits each. */
export class Runs {
  private readonly reader: { readonly view: DataView; offset: number };
  private readonly byteCount: number;
  /** Of the current run: how many numbers it has left, and the repeated one or else the place of the next. */
  private left = 0;
  private repeated = -1;
  private bit = 0;

  constructor(
    bytes: Uint8Array,
    private readonly width: number,
  ) {
    if (!(width <= MAX_WIDTH)) throw new Error('a dictionary is too large');
    const padded = new Uint8Array(bytes.length + 4);
    padded.set(bytes);
    this.reader = { view: new DataView(padded.buffer), offset: 0 };
    this.byteCount = bytes.length;
  }

  /** Returns the largest, or -1 if there is none. */
  read(into: Int32Array, count: number): number {
    const { width } = this;
    const { view } = this.reader;
    const mask = (1 << width) - 1;
    if (width === 0) into.fill(0, 0, count);
    let largest = count > 0 ? 0 : -1;
    for (let at = 0; at < count && width > 0; ) {
      while (this.left === 0) this.startRun();
      const end = Math.min(count, at + this.left) | 0;
      const { repeated } = this;
      this.left -= end - at;
      if (repeated > largest) largest = repeated;
      if (repeated >= 0) for (; at < end; at++) into[at] = repeated;
      let bit = this.bit | 0;
      for (; at < end; at++, bit = (bit + width) | 0) {
        const number = (view.getInt32(bit >>> 3, true) >> (bit & 7)) & mask;
        into[at] = number;
        if (number > largest) largest = number;
      }
      this.bit = bit;
    }
    return largest;
  }

  /** For a width of one: sets a bit of `words`, which are clear, for each 1. It may touch one word more. */
  readBits(words: Int32Array, count: number): void {
    const { view } = this.reader;
    for (let done = 0; done < count; ) {
      while (this.left === 0) this.startRun();
      const length = Math.min(count - done, this.left, MAX_WIDTH);
      const all = this.repeated < 0 ? view.getInt32(this.bit >>> 3, true) >> (this.bit & 7) : 0 - this.repeated;
      const bits = all & ((1 << length) - 1);
      words[done >> 5] |= bits << (done & 31);
      words[(done >> 5) + 1] = (bits >> 1) >> (~done & 31);
      this.bit += length;
      this.left -= length;
      done += length;
    }
  }

  private startRun(): void {
    const { reader, width, byteCount } = this;
    if (reader.offset >= byteCount) throw new Error('a page is shorter than its rows');
    const header = readVarInt(reader);
    const length = header >>> 1;
    if (header & 1) {
      this.repeated = -1;
      this.bit = 8 * reader.offset;
      // Some writers leave out the padding of the last group of eight.
      this.left = Math.max(0, Math.min(8 * length, Math.floor((8 * byteCount - this.bit) / width)));
      reader.offset += length * width;
    } else {
      this.repeated = reader.view.getInt32(reader.offset, true) & ((1 << width) - 1);
      this.left = length;
      reader.offset += (width + 7) >> 3;
    }
  }
}

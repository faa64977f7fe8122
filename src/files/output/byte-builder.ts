import { copyBytes } from '../../support/bytes.js';
import { LONGEST_VALUE_BYTES, writeNumber, writeTime } from './value-text.js';

/** Bytes that grow at their end. They lie in shared memory, so that another thread can take them as they are. */
export class ByteBuilder {
  length = 0;
  private bytes: Uint8Array;
  private view: DataView;

  constructor(memory: ArrayBufferLike = new SharedArrayBuffer(1 << 16)) {
    this.bytes = new Uint8Array(memory);
    this.view = new DataView(memory);
  }

  /** It holds until more is added. */
  get content(): Uint8Array {
    return this.bytes.subarray(0, this.length);
  }

  take(): Buffer {
    const taken = Buffer.from(this.content);
    this.length = 0;
    return taken;
  }

  emptied(): this {
    this.length = 0;
    return this;
  }

  /** Makes room after `length`, which the caller then fills through the view. */
  reserve(byteCount: number): DataView {
    if (this.length + byteCount > this.bytes.length) {
      const { content } = this;
      this.bytes = new Uint8Array(new SharedArrayBuffer(2 * (this.length + byteCount)));
      copyBytes(content, this.bytes);
      this.view = new DataView(this.bytes.buffer);
    }
    return this.view;
  }

  /** Adds bytes for the caller to fill, which may hold anything. Any typed array can start where they do. */
  claim(byteCount: number): Uint8Array {
    const padding = -this.length & 7;
    this.reserve(padding + byteCount);
    this.length += padding + byteCount;
    return this.bytes.subarray(this.length - byteCount, this.length);
  }

  add(piece: Uint8Array): void {
    this.reserve(piece.length);
    const { bytes, length } = this;
    if (piece.length > 64) copyBytes(piece, bytes, length);
    else for (let at = 0; at < piece.length; at++) bytes[length + at] = piece[at];
    this.length += piece.length;
  }

  addNumber(value: number): void {
    this.length = writeNumber(this.reserve(LONGEST_VALUE_BYTES), this.length, value);
  }

  addTime(timeUs: number): void {
    this.length = writeTime(this.reserve(LONGEST_VALUE_BYTES), this.length, timeUs);
  }
}

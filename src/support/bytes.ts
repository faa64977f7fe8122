export function bytesOf(array: ArrayBufferView): Uint8Array {
  return new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
}

/** The same memory, for Buffer's methods. */
export function bufferOf(array: ArrayBufferView): Buffer {
  return Buffer.from(array.buffer, array.byteOffset, array.byteLength);
}

/** In shared memory, `set` and `copy` move a word at a time, or a byte if the two are not aligned. `fill` is a memcpy. */
export function copyBytes(source: ArrayBufferView, target: Uint8Array, at = 0): void {
  bufferOf(target).fill(bytesOf(source), at, at + source.byteLength);
}

type NumberArray = Uint8Array | Uint32Array | Int32Array | Float32Array | Float64Array;

/** `array` if it has `length` elements; otherwise a longer one with the same contents, then `fill`. */
export function withRoom<T extends NumberArray>(array: T, length: number, fill = 0): T {
  if (array.length >= length) return array;
  const longer = new (array.constructor as new (length: number) => T)(Math.max(length, 2 * array.length));
  longer.set(array);
  if (fill !== 0) longer.fill(fill, array.length);
  return longer;
}

const MAX_DIGIT_BITS = 11;

/** Rearranges `order`, which holds positions in `keys`, so that their keys rise and equal ones keep their order. */
export function sortedByKey(order: Uint32Array, keys: Uint32Array, keyLimit: number): Uint32Array {
  const keyBits = 32 - Math.clz32(keyLimit - 1);
  // A radix sort, with fewer buckets where there is less to sort.
  const passes = Math.ceil(keyBits / Math.min(MAX_DIGIT_BITS, 35 - Math.clz32(order.length)));
  const digitBits = Math.ceil(keyBits / passes);
  const mask = (1 << digitBits) - 1;
  let [from, to]: Uint32Array[] = [order, new Uint32Array(passes > 0 ? order.length : 0)];
  for (let shift = 0; shift < keyBits; shift += digitBits) {
    const places = new Uint32Array(mask + 2);
    for (let at = 0; at < keys.length; at++) places[((keys[at] >>> shift) & mask) + 1]++;
    for (let digit = 1; digit <= mask; digit++) places[digit] += places[digit - 1];
    for (let at = 0; at < from.length; at++) to[places[(keys[from[at]] >>> shift) & mask]++] = from[at];
    [from, to] = [to, from];
  }
  return from;
}

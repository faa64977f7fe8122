/** A seeded source of numbers in [0, 1): a Weyl sequence through the MurmurHash3 finaliser. */
export function seededRandom(seed: number): () => number {
  let state = mixBits(seed);
  return () => {
    state = (state + 0x9e3779b9) | 0;
    return mixBits(state) / 2 ** 32;
  };
}

/** Spreads the bits of a 32-bit integer, so that neighbouring inputs give unrelated outputs. */
export function mixBits(input: number): number {
  let bits = Math.imul(input ^ (input >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (bits ^ (bits >>> 16)) >>> 0;
}

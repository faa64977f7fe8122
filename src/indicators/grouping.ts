import { withRoom } from '../support/arrays.js';

/** Positions by symbol: those of `symbolIds[n]` are `order[offsets[n]]` up to `order[offsets[n + 1]]`, rising. */
export interface Grouping {
  readonly symbolIds: readonly number[];
  readonly offsets: Uint32Array;
  readonly order: Uint32Array;
}

/** By symbol id. It is all zeros between calls, so that a small batch costs little however many symbols there are. */
let scratch = new Uint32Array(0);

export function groupBySymbol(symbolId: Uint32Array): Grouping {
  const { length } = symbolId;
  const symbolIds: number[] = [];
  for (let at = 0; at < length; at++) {
    const id = symbolId[at];
    if (id >= scratch.length) scratch = withRoom(scratch, id + 1);
    if (scratch[id]++ === 0) symbolIds.push(id);
  }
  // Each symbol's count becomes its next place.
  const places = scratch;
  const offsets = new Uint32Array(symbolIds.length + 1);
  for (const [group, id] of symbolIds.entries()) {
    offsets[group + 1] = offsets[group] + places[id];
    places[id] = offsets[group];
  }
  const order = new Uint32Array(length);
  for (let at = 0; at < length; at++) order[places[symbolId[at]]++] = at;
  for (const id of symbolIds) places[id] = 0;
  return { symbolIds, offsets, order };
}

// Deals a tile of ticks into a tile for each lane. src/backtest/lanes/dealer.ts is its host.

import { withRoomForOne, zeroed } from './records';
import { bid, Column, exchange, kind, price, size, symbolId, TILE, timeUs } from './ticks';

export { TICKS, TILE } from './ticks';

const TILE_BYTES = 46 * TILE;
const LANE_BITS = 8;

let tiles: usize = 0;
let laneCount: i32 = 0;
let lengths = changetype<Column<i32>>(0);
/** For each symbol, its id in its lane above the bits of the lane. */
let seats = changetype<Column<i32>>(0);
let symbolCount: i32 = 0;

export function begin(lanes: i32): void {
  laneCount = lanes;
  tiles = zeroed(lanes * TILE_BYTES);
  lengths = changetype<Column<i32>>(zeroed(4 * lanes));
}

export function tileOf(lane: i32): usize {
  return tiles + lane * TILE_BYTES;
}

export function lengthOf(lane: i32): i32 {
  return lengths[lane];
}

export function seat(id: i32, lane: i32, idInLane: i32): void {
  for (; symbolCount <= id; symbolCount++)
    seats = changetype<Column<i32>>(withRoomForOne(changetype<usize>(seats), symbolCount, 4));
  seats[id] = (idInLane << LANE_BITS) | lane;
}

/** Takes the first `length` ticks of the tile, whose symbols all have a seat. */
export function deal(length: i32): void {
  memory.fill(changetype<usize>(lengths), 0, 4 * laneCount);
  for (let tick = 0; tick < length; tick++) {
    const seat = seats[symbolId[tick]];
    const lane = seat & ((1 << LANE_BITS) - 1);
    const tile = tileOf(lane);
    const at = lengths[lane];
    lengths[lane] = at + 1;
    store<f64>(tile + 8 * at, timeUs[tick]);
    store<f64>(tile + 8 * at, price[tick], 8 * TILE);
    store<f64>(tile + 8 * at, size[tick], 16 * TILE);
    store<f64>(tile + 8 * at, bid[tick], 24 * TILE);
    store<i32>(tile + 4 * at, seat >> LANE_BITS, 40 * TILE);
    store<u8>(tile + at, kind[tick], 44 * TILE);
    store<u8>(tile + at, exchange[tick], 45 * TILE);
  }
}

// A tile of ticks, which the host copies in or out. It is laid out as by `tickColumns` in src/market/ticks.ts.

export const TRADE: u8 = 0;
export const QUOTE: u8 = 1;
export const NO_QUOTE: u8 = 2;

/** A tile's columns fit a core's cache. It is no power of two, so that they do not compete for the same lines. */
export const TILE: i32 = 2056;

/** An array at a fixed address, with no header and no checks. */
@unmanaged
export class Column<T> {
  @inline
  @operator('[]')
  get(index: i32): T {
    return load<T>(changetype<usize>(this) + index * sizeof<T>());
  }

  @inline
  @operator('[]=')
  set(index: i32, value: T): void {
    store<T>(changetype<usize>(this) + index * sizeof<T>(), value);
  }
}

export const TICKS: usize = memory.data(46 * TILE, 16);
export const timeUs = changetype<Column<f64>>(TICKS);
export const price = changetype<Column<f64>>(TICKS + 8 * TILE);
export const size = changetype<Column<f64>>(TICKS + 16 * TILE);
export const bid = changetype<Column<f64>>(TICKS + 24 * TILE);
export const bidSize = changetype<Column<f64>>(TICKS + 32 * TILE);
export const symbolId = changetype<Column<i32>>(TICKS + 40 * TILE);
export const kind = changetype<Column<u8>>(TICKS + 44 * TILE);
export const exchange = changetype<Column<u8>>(TICKS + 45 * TILE);

// A tile of Arrow or Parquet columns to ticks. Each column is first turned into its role's numbers, where NaN stands
// for what has to be read from its text. A row that is anything but a plain tick is marked for the host, whose
// Assembler remains the one definition of a row. src/files/columnar/tile-converter.ts is its host.

import { bid, bidSize, Column, exchange, kind, price, QUOTE, size, symbolId, TILE, TRADE, timeUs } from './ticks';

export { TICKS, TILE } from './ticks';

declare function roundDecimal(value: f64): f64;
/** The number for the text of this row, in the column that is being read. */
declare function meaningOf(row: i32): f64;

// As in src/files/layouts/layout.ts.
enum Role {
  PRICE,
  SIZE,
  BID,
  BID_SIZE,
  ASK,
  ASK_SIZE,
  TIME,
  DATE,
  SYMBOL,
  TYPE,
  EXCHANGE,
  CONDITION,
  CORRECTION,
  SUSPICIOUS,
  TAPE,
  MARKET,
  COUNT,
}
const FOR_HOST: u8 = 3;

/** A column for each role. */
export const VALUES: usize = memory.data(8 * Role.COUNT * TILE, 16);
/** A bit for each row, which is clear for a null. */
export const VALIDITY: usize = memory.data(TILE / 8);
/** Where each row's text starts, and where the last ends. */
export const OFFSETS: usize = memory.data(4 * (TILE + 1), 4);
export const TEXT_BYTES: i32 = 32 * TILE;
export const TEXTS: usize = memory.data(TEXT_BYTES + 16);

function valuesOf(role: i32): Column<f64> {
  return changetype<Column<f64>>(VALUES + 8 * TILE * role);
}

/** For each value of two bits of validity, the lanes that it keeps. */
const LANE_MASKS = memory.data<i64>([0, 0, -1, 0, 0, -1, -1, -1], 16);

/** Makes a null or NaN zero, and rounds the rest. */
export function readDecimals(role: i32, length: i32): void {
  const values = valuesOf(role);
  const unitsPerOne = f64x2.splat(1e4);
  const limit = f64x2.splat(1e11);
  for (let row = 0; row < length; row += 2) {
    const address = changetype<usize>(values) + 8 * row;
    const validity = (load<u8>(VALIDITY + (row >> 3)) >> (<u8>row & 7)) & 3;
    const pair = v128.and(v128.load(address), v128.load(LANE_MASKS + 16 * validity));
    v128.store(address, pair);
    // Most have at most four places, and need no rounding.
    const rounded = f64x2.div(f64x2.nearest(f64x2.mul(pair, unitsPerOne)), unitsPerOne);
    const isPlain = v128.andnot(v128.and(f64x2.eq(rounded, pair), f64x2.lt(pair, limit)), pair);
    if (i64x2.bitmask(isPlain) === 3) continue;
    values[row] = unusualDecimal(values[row]);
    values[row + 1] = unusualDecimal(values[row + 1]);
  }
}

function unusualDecimal(value: f64): f64 {
  if (value === 0 || isNaN(value)) return 0;
  if (value < 0) return NaN;
  return value < 1e7 && nearest(value * 1e8) / 1e8 === value ? value : roundDecimal(value);
}

/** The times come as 64-bit counts of a unit, which is `usPerUnit` long or, for zero, a nanosecond. */
export function readCounts(length: i32, usPerUnit: f64): void {
  const values = valuesOf(Role.TIME);
  const counts = changetype<Column<i64>>(values);
  for (let row = 0; row < length; row++)
    values[row] = usPerUnit > 0 ? <f64>counts[row] * usPerUnit : <f64>(counts[row] / 1000);
}

/** A text of at most 16 bytes, and what it means. */
@unmanaged
class Token {
  text: v128;
  meaning: f64;
  /** The role and the text's length. */
  label: i64;
}

const SLOT_BITS = 16;
const MAX_TOKENS = 1 << (SLOT_BITS - 1);
/** Open addressing. A slot has a token's number, or zero, so that the tokens lie close together. */
const slots = changetype<Column<u16>>(memory.data(2 << SLOT_BITS, 2));
const TOKENS: usize = memory.data(<i32>offsetof<Token>() * (MAX_TOKENS + 1), 16);
let tokenCount = 0;

function tokenAt(number: u32): Token {
  return changetype<Token>(TOKENS + number * <u32>offsetof<Token>());
}

/** Asks the host only about a text that it has not seen, or one that is long. */
export function readTexts(role: i32, length: i32): void {
  const values = valuesOf(role);
  const offsets = changetype<Column<i32>>(OFFSETS);
  const start = TEXTS - offsets[0];
  const lanes = i8x16(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16);
  for (let row = 0; row < length; row++) {
    const byteCount = <u32>(offsets[row + 1] - offsets[row]);
    const first = start + offsets[row];
    if (byteCount > 16 || first - TEXTS > <usize>TEXT_BYTES) {
      values[row] = meaningOf(row);
      continue;
    }
    const text = v128.or(v128.load(first), i8x16.gt_s(lanes, i8x16.splat(<i8>byteCount)));
    const label = (role << 8) | byteCount;
    const slot = slotOf(text, label);
    values[row] = slots[slot] === 0 ? remember(slot, text, label, meaningOf(row)) : tokenAt(slots[slot]).meaning;
  }
}

function slotOf(text: v128, label: i32): i32 {
  const key = <u64>(i64x2.extract_lane(text, 0) + 31 * i64x2.extract_lane(text, 1));
  let slot = <i32>((key * 0x9e3779b97f4a7c15) >> (64 - SLOT_BITS));
  for (; slots[slot] !== 0; slot = (slot + 1) & ((1 << SLOT_BITS) - 1)) {
    const token = tokenAt(slots[slot]);
    if (token.label === label && !v128.any_true(v128.xor(token.text, text))) break;
  }
  return slot;
}

function remember(slot: i32, text: v128, label: i32, meaning: f64): f64 {
  if (tokenCount < MAX_TOKENS) {
    slots[slot] = <u16>++tokenCount;
    const token = tokenAt(tokenCount);
    token.text = text;
    token.meaning = meaning;
    token.label = label;
  }
  return meaning;
}

/** Writes a tick for each row, and returns how many of them are for the host. */
export function assemble(length: i32, fromUs: f64, toUs: f64): i32 {
  let forHost = 0;
  for (let row = 0; row < length; row++) {
    const time = valuesOf(Role.TIME)[row];
    const symbol = valuesOf(Role.SYMBOL)[row];
    const type = valuesOf(Role.TYPE)[row];
    const tradePrice = valuesOf(Role.PRICE)[row];
    const tradeSize = valuesOf(Role.SIZE)[row];
    const quoteBid = valuesOf(Role.BID)[row];
    const quoteBidSize = valuesOf(Role.BID_SIZE)[row];
    const ask = valuesOf(Role.ASK)[row];
    const askSize = valuesOf(Role.ASK_SIZE)[row];
    const code = valuesOf(Role.EXCHANGE)[row];
    const isRead = symbol >= 0 && tradePrice + tradeSize + quoteBid + quoteBidSize + ask + askSize >= 0;
    const marks = valuesOf(Role.CONDITION)[row] + valuesOf(Role.CORRECTION)[row] + valuesOf(Role.SUSPICIOUS)[row];
    const isKept = isRead && time >= fromUs && time < toUs && marks + valuesOf(Role.MARKET)[row] === 0;
    timeUs[row] = time;
    symbolId[row] = <i32>symbol;
    if (isKept && type === QUOTE && code >= 0 && quoteBid + ask > 0) {
      setTick(row, QUOTE, ask, ask > 0 ? askSize : 0, quoteBid, quoteBidSize, <u8>code);
    } else if (isKept && type === TRADE && tradePrice > 0 && tradeSize > 0) {
      setTick(row, TRADE, tradePrice, tradeSize, 0, 0, 0);
    } else {
      kind[row] = FOR_HOST;
      forHost++;
    }
  }
  return forHost;
}

function setTick(
  row: i32,
  tickKind: u8,
  tickPrice: f64,
  tickSize: f64,
  tickBid: f64,
  tickBidSize: f64,
  code: u8,
): void {
  kind[row] = tickKind;
  price[row] = tickPrice;
  size[row] = tickSize;
  bid[row] = tickBid;
  bidSize[row] = tickBidSize;
  exchange[row] = code;
}

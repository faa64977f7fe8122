// The one pass over all ticks: it runs the symbols' clocks, and sorts the ticks into rows and trades.
// src/engine/tick-sorter.ts is its host.

import { isCrossed, OLD_QUOTE_US, Quote, quoteOf, updateQuote } from './quotes';
import { withRoomForOne } from './records';
import { bid, Column, exchange, kind, NO_QUOTE, price, size, symbolId, TILE, timeUs } from './ticks';

export { TICKS, TILE } from './ticks';

/** Once a batch, for each symbol with a trade or an offer. */
declare function touch(id: i32, isNew: bool): void;
/** For an ask that is higher or finer than its symbol has had. Returns the units in one that hold it. */
declare function admitAsk(id: i32, ask: f64): f64;
declare function sample(rowInTile: i32): void;

/** A power of two. */
const SAMPLE_ONE_IN: u32 = 1024;

@unmanaged
class SymbolState extends Quote {
  clockUs: f64;
  /** Of any exchange. */
  latestBid: f64;
  unitsPerOne: f64;
  largestAsk: f64;
  newTrades: u32;
  lastBatch: u32;
  /** Each counts up from the symbol's hash, so the sample depends on the symbol and its own ticks alone. */
  tradeHash: u32;
  offerHash: u32;
  latestBidExchange: u64;
}

const SYMBOL_BYTES = offsetof<SymbolState>();

// A tile's rows: five columns of doubles, and three of integers.
export const ROWS: usize = memory.data(52 * TILE, 16);
const rowTimeUs = changetype<Column<f64>>(ROWS);
const rowBid = changetype<Column<f64>>(ROWS + 8 * TILE);
const rowAsk = changetype<Column<f64>>(ROWS + 16 * TILE);
const rowAskSize = changetype<Column<f64>>(ROWS + 24 * TILE);
const rowClockUs = changetype<Column<f64>>(ROWS + 32 * TILE);
const rowSymbolId = changetype<Column<i32>>(ROWS + 40 * TILE);
const rowNewTrades = changetype<Column<u32>>(ROWS + 44 * TILE);
const rowIsUsable = changetype<Column<u32>>(ROWS + 48 * TILE);

/** Each of a tile's trades as four doubles: its clock, price, size and symbol. */
export const TRADES: usize = memory.data(32 * TILE, 16);
const trades = changetype<Column<f64>>(TRADES);

// Of the latest tile.
export let tradeCount: i32 = 0;
export let otherQuotes: i32 = 0;
export let noQuotes: i32 = 0;
export let late: i32 = 0;
export let crossed: i32 = 0;

// Of the current batch.
export let firstUs: f64 = 0;
export let lastUs: f64 = 0;

let symbols: usize = 0;
let symbolCount: i32 = 0;
let batch: u32 = 0;

function stateOf(id: i32): SymbolState {
  return changetype<SymbolState>(symbols + <usize>id * SYMBOL_BYTES);
}

export function addSymbol(hash: u32): void {
  symbols = withRoomForOne(symbols, symbolCount, SYMBOL_BYTES);
  const state = stateOf(symbolCount++);
  memory.fill(changetype<usize>(state), 0, SYMBOL_BYTES);
  state.clockUs = -Infinity;
  state.unitsPerOne = 1;
  state.tradeHash = ~hash;
  state.offerHash = hash;
}

export function beginBatch(): void {
  // Zero stands for never.
  batch = max(1, batch + 1);
  firstUs = Infinity;
  lastUs = -Infinity;
}

/** In the current batch; -1 if it has had no trade or offer. */
export function newTradesOf(id: i32): i32 {
  return stateOf(id).lastBatch === batch ? stateOf(id).newTrades : -1;
}

/** The twin of `mixBits` in src/market/random.ts. */
function mixBits(input: u32): u32 {
  let bits = (input ^ (input >> 16)) * 0x85ebca6b;
  bits = (bits ^ (bits >> 13)) * 0xc2b2ae35;
  return bits ^ (bits >> 16);
}

/** Makes it the quote in force, and returns whether it is usable. */
function takeQuote(state: SymbolState, tick: i32): bool {
  const quote = quoteOf(state, exchange[tick]);
  if (kind[tick] === NO_QUOTE) {
    quote.bid = quote.ask = 0;
    if (state.latestBidExchange === <u64>exchange[tick]) state.latestBid = 0;
    return false;
  }
  updateQuote(quote, 0, bid[tick], size[tick] > 0 ? price[tick] : 0);
  if (bid[tick] > 0) {
    state.latestBid = bid[tick];
    state.latestBidExchange = exchange[tick];
  }
  if (size[tick] > 0 && isCrossed(quote)) crossed++;
  return !isCrossed(quote);
}

/** Sorts the first `length` ticks of the tile, and returns how many rows they give. */
export function sort(length: i32, tradesGiveRows: bool): i32 {
  let row = 0;
  tradeCount = otherQuotes = noQuotes = late = crossed = 0;
  for (let tick = 0; tick < length; tick++) {
    const id = symbolId[tick];
    const state = stateOf(id);
    const isQuote = kind[tick] !== 0;
    if (timeUs[tick] < firstUs) firstUs = timeUs[tick];
    if (timeUs[tick] > lastUs) lastUs = timeUs[tick];
    const isUsable = isQuote && timeUs[tick] >= state.clockUs - OLD_QUOTE_US && takeQuote(state, tick);
    if (size[tick] === 0) {
      if (kind[tick] === NO_QUOTE) noQuotes++;
      else otherQuotes++;
      continue;
    }
    if (state.lastBatch !== batch) {
      touch(id, state.lastBatch === 0);
      state.lastBatch = batch;
      state.newTrades = 0;
    }
    let clockUs = timeUs[tick];
    if (clockUs < state.clockUs) {
      clockUs = state.clockUs;
      late++;
    }
    state.clockUs = clockUs;

    let hash: u32;
    if (isQuote) {
      const ask = price[tick];
      if (ask > state.largestAsk || nearest(ask * state.unitsPerOne) / state.unitsPerOne !== ask) {
        state.unitsPerOne = admitAsk(id, ask);
        state.largestAsk = max(ask, state.largestAsk);
      }
      rowAsk[row] = ask;
      rowAskSize[row] = size[tick];
      hash = state.offerHash++;
    } else {
      const at = 4 * tradeCount++;
      trades[at] = clockUs;
      trades[at + 1] = price[tick];
      trades[at + 2] = size[tick];
      trades[at + 3] = id;
      state.newTrades++;
      if (!tradesGiveRows) continue;
      rowAsk[row] = 0;
      rowAskSize[row] = 0;
      hash = state.tradeHash++;
    }
    rowTimeUs[row] = timeUs[tick];
    rowBid[row] = bid[tick] > 0 ? bid[tick] : state.latestBid;
    rowIsUsable[row] = isUsable ? 1 : 0;
    rowClockUs[row] = clockUs;
    rowSymbolId[row] = id;
    rowNewTrades[row] = state.newTrades;
    if ((mixBits(hash) & (SAMPLE_ONE_IN - 1)) === 0) sample(row);
    row++;
  }
  return row;
}

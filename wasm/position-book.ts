// Follows each signal, and a sample of ordinary offers, through the quotes that come after it, in one pass. A
// position's steps are its entry and then its exits. src/backtest/markouts/position-book.ts is its host.

import { isCrossed, OLD_QUOTE_US, Quote, quoteOf, updateQuote } from './quotes';
import { withRoomForOne, zeroed } from './records';
import { bid, Column, exchange, kind, NO_QUOTE, price, size, symbolId, TRADE, timeUs } from './ticks';

export { TICKS, TILE } from './ticks';

/** The row of the batch's next signal, or -1. */
declare function nextSignalRow(): i32;
/** What the host knows that signal by. */
declare function signalTag(): f64;
/** `steps` is the address of the quotes at each step. */
declare function close(id: i32, tag: f64, clockUs: f64, gapAfterUs: f64, lastBidUs: f64, steps: usize): void;

const BASELINE: f64 = -1;

/** The best of the usable quotes, and the usable ask of the exchange that made the offer. Zero means none. */
@unmanaged
class Quotes {
  bid: f64;
  ask: f64;
  ownAsk: f64;
}

/** It is followed by the quotes at each step. */
@unmanaged
class Position {
  tag: f64;
  clockUs: f64;
  gapAfterUs: f64;
  next: Position | null;
  /** That of the exchange that made the offer. */
  source: Quote;
}

/** It is followed by the first position that has yet to take each step. Its own quotes are of no exchange. */
@unmanaged
class Book extends Quote {
  clockUs: f64;
  lastQuoteUs: f64;
  lastBidUs: f64;
  nextDueUs: f64;
  stratumEndUs: f64;
  offersToSkip: i32;
  oldest: Position | null;
  newest: Position | null;
}

// Set by `begin`.
let stepCount: i32 = 0;
let baselineOneIn: i32 = 0;
let stratumUs: f64 = 0;
let maxQuoteAgeUs: f64 = 0;
/** From a position's start to each step. */
let delaysUs = changetype<Column<f64>>(0);
let longestStep: i32 = 0;

let books = changetype<Column<Book>>(0);
let bookCount: i32 = 0;
let firstFree: Position | null = null;

// Of the current batch.
let nextRow: i32 = 0;
let signalRow: i32 = 0;
let rowsPerTrade: i32 = 0;
let isWarmUp = false;

export function begin(steps: i32, oneIn: i32, stratumLengthUs: f64, maxAgeUs: f64): void {
  maxQuoteAgeUs = maxAgeUs;
  stepCount = steps;
  baselineOneIn = oneIn;
  stratumUs = stratumLengthUs;
  delaysUs = changetype<Column<f64>>(zeroed(8 * steps));
}

export function setDelay(step: i32, delayUs: f64): void {
  if (delayUs > delaysUs[longestStep]) longestStep = step;
  delaysUs[step] = delayUs;
}

export function addSymbol(): void {
  const book = changetype<Book>(zeroed(offsetof<Book>() + 4 * stepCount));
  book.clockUs = book.lastQuoteUs = book.lastBidUs = book.stratumEndUs = -Infinity;
  book.nextDueUs = Infinity;
  books = changetype<Column<Book>>(withRoomForOne(changetype<usize>(books), bookCount, 4));
  books[bookCount++] = book;
}

export function markGap(id: i32, afterUs: f64): void {
  let position = books[id].oldest;
  while (position) {
    position.gapAfterUs = min(afterUs, position.gapAfterUs);
    position = position.next;
  }
}

export function beginBatch(tradesAreRows: bool, warmUp: bool): void {
  nextRow = 0;
  signalRow = nextSignalRow();
  rowsPerTrade = tradesAreRows ? 1 : 0;
  isWarmUp = warmUp;
}

/** Takes the first `length` ticks of the tile. */
export function follow(length: i32): void {
  let row = nextRow;
  for (let tick = 0; tick < length; tick++) {
    const id = symbolId[tick];
    const book = books[id];
    const isCounted = size[tick] > 0;
    const isOld = timeUs[tick] < book.clockUs - OLD_QUOTE_US;
    let clockUs = timeUs[tick];
    if (clockUs < book.clockUs) clockUs = book.clockUs;
    else if (isCounted) book.clockUs = clockUs;
    if (kind[tick] === TRADE) {
      row += rowsPerTrade;
      continue;
    }
    const isWithdrawn = kind[tick] === NO_QUOTE;
    if (isOld || !(isCounted || isWithdrawn || bid[tick] > 0)) {
      row += isCounted ? 1 : 0;
      continue;
    }
    // A quote that is no offer leaves the clock alone, but the quotes' own times must not go back either.
    if (clockUs < book.lastQuoteUs) clockUs = book.lastQuoteUs;
    book.lastQuoteUs = clockUs;
    if (bid[tick] > 0) book.lastBidUs = clockUs;
    if (clockUs > book.nextDueUs) settle(id, clockUs);

    const quotes = quoteOf(book, exchange[tick]);
    if (isWithdrawn) quotes.bid = quotes.ask = 0;
    else updateQuote(quotes, clockUs, bid[tick], isCounted ? price[tick] : 0);
    if (!isCounted) continue;

    for (; row === signalRow; signalRow = nextSignalRow()) open(book, quotes, clockUs, signalTag());
    if (!isCrossed(quotes) && (--book.offersToSkip < 0 || clockUs >= book.stratumEndUs)) {
      book.offersToSkip = baselineOneIn - 1;
      book.stratumEndUs = (floor(clockUs / stratumUs) + 1) * stratumUs;
      open(book, quotes, clockUs, BASELINE);
    }
    row++;
  }
  nextRow = row;
}

/** Closes what is still open when the ticks end. */
export function finish(): void {
  for (let id = 0; id < bookCount; id++) {
    settle(id, Infinity);
    while (books[id].oldest) closeOldest(id);
  }
}

function headsOf(book: Book): Column<Position | null> {
  return changetype<Column<Position | null>>(changetype<usize>(book) + offsetof<Book>());
}

function stepAddress(position: Position, step: i32): usize {
  return changetype<usize>(position) + offsetof<Position>() + step * offsetof<Quotes>();
}

function takeStep(book: Book, position: Position, step: i32): void {
  const best = changetype<Quotes>(stepAddress(position, step));
  const oldestUs = position.clockUs + delaysUs[step] - maxQuoteAgeUs;
  best.bid = best.ask = 0;
  best.ownAsk = isCrossed(position.source) ? 0 : position.source.ask;
  for (let quote: Quote | null = book; quote; quote = quote.nextExchange) {
    if (quote.bid === 0 || quote.bidUs < oldestUs || isCrossed(quote)) continue;
    if (quote.bid > best.bid) best.bid = quote.bid;
    if (quote.ask > 0 && (best.ask === 0 || quote.ask < best.ask)) best.ask = quote.ask;
  }
}

function open(book: Book, source: Quote, clockUs: f64, tag: f64): void {
  if (isWarmUp) return;
  let position = firstFree;
  if (position) firstFree = position.next;
  else position = changetype<Position>(heap.alloc(offsetof<Position>() + stepCount * offsetof<Quotes>()));
  position.tag = tag;
  position.clockUs = clockUs;
  position.gapAfterUs = Infinity;
  position.next = null;
  position.source = source;
  takeStep(book, position, 0);

  const newest = book.newest;
  if (newest) newest.next = position;
  else book.oldest = position;
  book.newest = position;
  const heads = headsOf(book);
  for (let step = 0; step < stepCount; step++) if (!heads[step]) heads[step] = position;
  book.nextDueUs = min(book.nextDueUs, clockUs + delaysUs[0]);
}

/** Takes every step that is due before `nowUs`, from the quotes as they stand before the one at `nowUs`. */
function settle(id: i32, nowUs: f64): void {
  const book = books[id];
  const heads = headsOf(book);
  let nextDueUs = Infinity;
  for (let step = 0; step < stepCount; step++) {
    const delayUs = delaysUs[step];
    let head = heads[step];
    while (head && head.clockUs + delayUs < nowUs) {
      // With no latency the entry stays the signal's own offer, even if another has the same time.
      if (delayUs > 0) takeStep(book, head, step);
      head = head.next;
    }
    if (head && head.clockUs + delayUs < nextDueUs) nextDueUs = head.clockUs + delayUs;
    heads[step] = head;
  }

  // An exit counts only if the bids go on that long, which may take another quote to show.
  const firstUnfinished = heads[longestStep];
  const provenUs = book.lastBidUs - delaysUs[longestStep];
  while (book.oldest !== firstUnfinished && (book.oldest as Position).clockUs <= provenUs) closeOldest(id);
  book.nextDueUs = book.oldest === firstUnfinished ? nextDueUs : -Infinity;
}

function closeOldest(id: i32): void {
  const book = books[id];
  const position = book.oldest as Position;
  book.oldest = position.next;
  if (book.newest === position) book.newest = null;
  close(id, position.tag, position.clockUs, position.gapAfterUs, book.lastBidUs, stepAddress(position, 0));
  position.next = firstFree;
  firstFree = position;
}

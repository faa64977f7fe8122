// The quotes in force. The twin of src/market/quote-book.ts.

import { zeroed } from './records';
import { Column } from './ticks';

export const OLD_QUOTE_US: f64 = 5e6;

/** One exchange's quote. Zero means none. A symbol's first is that of no exchange, and the others hang on it. */
@unmanaged
export class Quote {
  bid: f64;
  bidUs: f64;
  ask: f64;
  nextExchange: Quote | null;
  /** The address of the quote of each exchange code, once there is one. */
  exchanges: usize;
}

export function quoteOf(first: Quote, code: i32): Quote {
  if (code === 0) return first;
  if (first.exchanges === 0) first.exchanges = zeroed(4 * 256);
  const addresses = changetype<Column<usize>>(first.exchanges);
  if (addresses[code] === 0) {
    const quote = changetype<Quote>(zeroed(offsetof<Quote>()));
    quote.nextExchange = first.nextExchange;
    first.nextExchange = quote;
    addresses[code] = changetype<usize>(quote);
  }
  return changetype<Quote>(addresses[code]);
}

/** A side that is zero stays as it was, but for an ask that the new bid has passed. */
export function updateQuote(quote: Quote, timeUs: f64, bid: f64, ask: f64): void {
  if (bid > 0) {
    quote.bid = bid;
    quote.bidUs = timeUs;
  }
  if (ask > 0) quote.ask = ask;
  else if (bid > quote.ask) quote.ask = 0;
}

export function isCrossed(quote: Quote): bool {
  return quote.ask > 0 && quote.ask < quote.bid;
}

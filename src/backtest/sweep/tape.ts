import { withRoom } from '../../engine/scratch.js';
import { QuoteBook } from '../../market/quote-book.js';

// A quote's fields, as in kernels/sweep/layout.cl: six doubles, and then two 32-bit words.
export const TIME_US = 0;
export const BID = 1;
export const BID_US = 2;
export const ASK = 3;
export const ASK_SIZE = 4;
export const LAST_EXIT_US = 5;
export const QUOTE_DOUBLES = 7;
const TRADES_BEFORE_WORD = 12;
const FLAGS_WORD = 13;
/** With an exchange's code: the quote leaves it no usable ask; or it is not that exchange's quote in force at all. */
export const NO_ASK = 1 << 8;
const NOT_IN_FORCE = 1 << 9;
/** The top bit of a span marks a partial window. */
export const PARTIAL_SPAN = 2 ** 31;
const ELIGIBLE = 1 << 16;
const NEWS = 1 << 24;
const WARM_UP = 1 << 25;

/** All of one symbol's ticks, in memory, as a sweep needs them. Quotes' times never go back. */
export class Tape {
  quotes = new Float64Array(0);
  quoteCount = 0;
  /** Prices and sizes in turn. */
  trades = new Float64Array(0);
  tradeCount = 0;
  /** For each quote, how many trades each window holds that is bounded by time. */
  spans = new Uint32Array(0);
  priceScale = 0;
  sizeScale = 0;
  /** The device's integers hold it. */
  fitsDevice = true;
  /** The first quote of the period that is held out. */
  splitQuote = 0;
  /** For each period, half hour of the day and horizon, the mean markout of ordinary offers, or NaN. */
  baselines = new Float64Array(0);
  clockUs = Number.NEGATIVE_INFINITY;
  lastTradeUs = Number.NEGATIVE_INFINITY;
  lastBidUs = Number.NEGATIVE_INFINITY;
  private lastOffer = -1;
  private wasEligible = false;
  private words = new Uint32Array(0);
  private lastQuoteUs = Number.NEGATIVE_INFINITY;
  private readonly book = new QuoteBook();

  constructor(
    private readonly spanColumns: number,
    private readonly maxQuoteAgeUs: number,
  ) {}

  addTrade(clockUs: number, price: number, size: number): void {
    this.lastTradeUs = clockUs;
    this.trades = withRoom(this.trades, 2 * this.tradeCount + 2);
    this.trades[2 * this.tradeCount] = price;
    this.trades[2 * this.tradeCount++ + 1] = size;
  }

  /** A quote with neither side withdraws its exchange's. Returns the quote's number. */
  addQuote(clockUs: number, bid: number, ask: number, askSize: number, exchange: number): number {
    const timeUs = this.advanceTo(clockUs);
    const own = this.book.of(exchange);
    if (bid > 0) this.lastBidUs = timeUs;
    if (bid > 0 || askSize > 0) own.update(timeUs, bid, askSize > 0 ? ask : 0);
    else own.withdraw();
    return this.record(timeUs, own.ask, askSize, own.ask > 0 && !own.isCrossed ? exchange : exchange | NO_ASK);
  }

  /** It gives rows, and changes no quote in force. */
  addOldOffer(ask: number, askSize: number): number {
    return this.record(this.advanceTo(this.clockUs), ask, askSize, NOT_IN_FORCE);
  }

  /** An offer that is neither crossed nor old. */
  isUsable(quote: number): boolean {
    return this.field(quote, ASK_SIZE) > 0 && this.exchange(quote) < NO_ASK;
  }

  /** Where the best bid grows too old before `clockUs`, the next best takes over in a record of its own. */
  private advanceTo(clockUs: number): number {
    const { book, maxQuoteAgeUs } = this;
    while (book.quotes.length > 1) {
      const expiryUs = (book.bestBid(this.lastQuoteUs - maxQuoteAgeUs)?.bidUs ?? Infinity) + maxQuoteAgeUs + 1;
      if (expiryUs >= clockUs) break;
      this.lastQuoteUs = expiryUs;
      this.record(expiryUs, 0, 0, NOT_IN_FORCE);
    }
    this.lastQuoteUs = Math.max(this.lastQuoteUs, clockUs);
    return this.lastQuoteUs;
  }

  private record(timeUs: number, ask: number, askSize: number, exchange: number): number {
    const quote = this.quoteCount++;
    if (this.quoteCount * QUOTE_DOUBLES > this.quotes.length) {
      this.quotes = withRoom(this.quotes, this.quoteCount * QUOTE_DOUBLES);
      this.words = new Uint32Array(this.quotes.buffer);
      this.spans = withRoom(this.spans, (this.quotes.length / QUOTE_DOUBLES) * this.spanColumns);
    }
    const { quotes } = this;
    const at = quote * QUOTE_DOUBLES;
    const best = this.book.bestBid(timeUs - this.maxQuoteAgeUs);
    quotes[at + TIME_US] = timeUs;
    quotes[at + BID] = best?.bid ?? 0;
    quotes[at + BID_US] = best?.bidUs ?? 0;
    quotes[at + ASK] = ask;
    quotes[at + ASK_SIZE] = askSize;
    quotes[at + LAST_EXIT_US] = Number.POSITIVE_INFINITY;
    this.words[2 * at + TRADES_BEFORE_WORD] = this.tradeCount;
    this.words[2 * at + FLAGS_WORD] = exchange;
    return quote;
  }

  /**
   * Takes each offer once its spans are set. Most only repeat the one before, and so can neither end an episode nor
   * raise its level. They get no flags, which spares the sweep most of its work.
   */
  flagOffer(offer: number, isEligible: boolean, sizeCounts: boolean): void {
    const { lastOffer } = this;
    if (lastOffer < 0 || isEligible !== this.wasEligible || !this.repeats(offer, lastOffer, sizeCounts))
      this.words[2 * offer * QUOTE_DOUBLES + FLAGS_WORD] |= isEligible ? NEWS | ELIGIBLE : NEWS;
    this.lastOffer = offer;
    this.wasEligible = isEligible;
  }

  /** Such an offer may use up its episode's signal, which then counts nowhere. */
  flagWarmUp(offer: number): void {
    this.words[2 * offer * QUOTE_DOUBLES + FLAGS_WORD] |= WARM_UP;
  }

  isWarmUp(quote: number): boolean {
    return (this.words[2 * quote * QUOTE_DOUBLES + FLAGS_WORD] & WARM_UP) !== 0;
  }

  field(quote: number, field: number): number {
    return this.quotes[quote * QUOTE_DOUBLES + field];
  }

  tradesBefore(quote: number): number {
    return this.words[2 * quote * QUOTE_DOUBLES + TRADES_BEFORE_WORD];
  }

  isEligible(quote: number): boolean {
    return (this.words[2 * quote * QUOTE_DOUBLES + FLAGS_WORD] & ELIGIBLE) !== 0;
  }

  /** It is an offer, and no repeat. */
  isNews(quote: number): boolean {
    return (this.words[2 * quote * QUOTE_DOUBLES + FLAGS_WORD] & NEWS) !== 0;
  }

  exchange(quote: number): number {
    return this.words[2 * quote * QUOTE_DOUBLES + FLAGS_WORD] & (ELIGIBLE - 1);
  }

  /** The number of trades in a quote's window. */
  span(quote: number, { trades, spanColumn }: { readonly trades: number; readonly spanColumn: number }): number {
    if (trades > 0) return Math.min(trades, this.tradesBefore(quote));
    return this.spans[quote * this.spanColumns + spanColumn] & ~PARTIAL_SPAN;
  }

  /** It is a count window that is full, or another that is not partial. */
  isWhole(quote: number, { trades, spanColumn }: { readonly trades: number; readonly spanColumn: number }): boolean {
    if (trades > 0) return this.tradesBefore(quote) >= trades;
    return this.spans[quote * this.spanColumns + spanColumn] < PARTIAL_SPAN;
  }

  /** The last quote from `from` on that is no later than `timeUs`; `from` itself if there is none. */
  lastQuoteBy(from: number, timeUs: number): number {
    let found = from;
    let step = 1;
    for (; found + step < this.quoteCount && this.field(found + step, TIME_US) <= timeUs; step *= 2) found += step;
    for (step >>= 1; step > 0; step >>= 1) {
      if (found + step < this.quoteCount && this.field(found + step, TIME_US) <= timeUs) found += step;
    }
    return found;
  }

  /** No exit of the quotes so far may lie after this time. */
  endExitsAt(timeUs: number): void {
    for (let quote = this.quoteCount - 1; quote >= 0 && this.field(quote, LAST_EXIT_US) > timeUs; quote--) {
      this.quotes[quote * QUOTE_DOUBLES + LAST_EXIT_US] = timeUs;
    }
  }

  private repeats(offer: number, earlier: number, sizeCounts: boolean): boolean {
    const { spans, spanColumns } = this;
    for (let column = 0; column < spanColumns; column++)
      if (spans[offer * spanColumns + column] !== spans[earlier * spanColumns + column]) return false;
    return (
      this.tradesBefore(offer) === this.tradesBefore(earlier) &&
      this.field(offer, ASK) === this.field(earlier, ASK) &&
      (!sizeCounts || this.field(offer, ASK_SIZE) <= this.field(earlier, ASK_SIZE))
    );
  }
}

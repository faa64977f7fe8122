/** One exchange's quote in force. Zero means none. */
export class Quote {
  bid = 0;
  bidUs = 0;
  ask = 0;

  get isCrossed(): boolean {
    return this.ask > 0 && this.ask < this.bid;
  }

  /** A side that is zero stays as it was, but for an ask that the new bid has passed. */
  update(timeUs: number, bid: number, ask: number): void {
    if (bid > 0) {
      this.bid = bid;
      this.bidUs = timeUs;
    }
    if (ask > 0) this.ask = ask;
    else if (bid > this.ask) this.ask = 0;
  }

  withdraw(): void {
    this.bid = this.ask = 0;
  }
}

/** A symbol's quotes in force, one for each exchange that has quoted it. */
export class QuoteBook {
  readonly quotes: Quote[] = [];
  private readonly byExchange: Quote[] = [];

  of(exchange: number): Quote {
    this.byExchange[exchange] ??= this.quotes[this.quotes.push(new Quote()) - 1];
    return this.byExchange[exchange];
  }

  /** The usable quote with the highest bid, among those whose bid is from `oldestUs` on. */
  bestBid(oldestUs: number): Quote | undefined {
    let best: Quote | undefined;
    for (const quote of this.quotes)
      if (quote.bid > (best?.bid ?? 0) && quote.bidUs >= oldestUs && !quote.isCrossed) best = quote;
    return best;
  }
}

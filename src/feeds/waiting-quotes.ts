import type { FeedTick } from './feed-tick.js';

const WAIT_MS = 1000;

/**
 * The first quotes of a connection, which wait for their symbol's first trades. A trade's id shows whether any were
 * missed, and a snapshot's old trades must get their own times before a quote has moved the symbol's clock.
 */
export class WaitingQuotes {
  private readonly bySymbol = new Map<number, FeedTick[]>();
  private timer: NodeJS.Timeout | undefined;
  /** The wait is once for each connection, so a socket's later symbols do not each start one. */
  private readonly waitedCounts = new WeakMap<object, number>();

  constructor(
    private readonly pass: (quote: FeedTick) => void,
    private readonly onReleased: () => void,
  ) {}

  get isEmpty(): boolean {
    return this.bySymbol.size === 0;
  }

  symbolIds(): Iterable<number> {
    return this.bySymbol.keys();
  }

  /** Says whether the quote was kept. */
  add(quote: FeedTick): boolean {
    const { uptime, symbolId } = quote;
    if (!this.timer && this.waitedCounts.get(uptime) === uptime.interruptionCount) return false;
    this.waitedCounts.set(uptime, uptime.interruptionCount);
    const quotes = this.bySymbol.get(symbolId) ?? [];
    quotes.push(quote.copy());
    this.bySymbol.set(symbolId, quotes);
    this.timer ??= setTimeout(() => {
      this.flush();
      this.onReleased();
    }, WAIT_MS);
    return true;
  }

  release(symbolId: number): void {
    const quotes = this.bySymbol.get(symbolId) ?? [];
    this.bySymbol.delete(symbolId);
    for (const quote of quotes) this.pass(quote);
  }

  flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    for (const symbolId of this.bySymbol.keys()) this.release(symbolId);
  }
}

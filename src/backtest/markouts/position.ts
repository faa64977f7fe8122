import type { Session } from '../../market/session.js';
import type { LeftOutReason, MarkoutSettings } from './settings.js';

/** The best of the usable quotes at a moment. Zero means none. */
export interface Quotes {
  readonly bid: number;
  readonly ask: number;
  /** That of the exchange that made the offer. */
  readonly ownAsk: number;
}

/** The tag of a position that follows an ordinary offer. */
export const BASELINE = -1;

/** A purchase that follows an offer, and what the market did after it. */
export interface Position {
  /** What the scoreboard knows its signal by, or `BASELINE`. */
  readonly tag: number;
  readonly symbolId: number;
  readonly clockUs: number;
  readonly entry: Quotes;
  /** By horizon. */
  readonly exits: readonly Quotes[];
  /** A venue gap came after this time. */
  readonly gapAfterUs: number;
  /** The time of the symbol's latest bid. */
  readonly lastBidUs: number;
}

export interface Markout {
  readonly bps: number;
  /** NaN where the entry or exit lacked a side. The rest of the markout is the spread paid, and the cost. */
  readonly midMoveBps: number;
}

export function markoutOf(
  position: Position,
  horizon: number,
  settings: MarkoutSettings,
  session: Session,
): Markout | LeftOutReason {
  const exitUs = position.clockUs + settings.horizons[horizon].lengthUs;
  if (position.lastBidUs < exitUs) return 'bids-end';
  if (session.startUs(exitUs) > position.clockUs) return 'session-start';
  if (exitUs > position.gapAfterUs) return 'venue-gap';
  const { entry } = position;
  const exit = position.exits[horizon];
  if (entry.ownAsk === 0) return 'no-entry';
  if (exit.bid === 0) return 'stale-bid';
  return {
    bps: (10_000 * (exit.bid - entry.ownAsk)) / entry.ownAsk - settings.costBps,
    midMoveBps:
      entry.ask > 0 && exit.ask > 0 ? 10_000 * ((exit.bid + exit.ask) / (entry.bid + entry.ask) - 1) : Number.NaN,
  };
}

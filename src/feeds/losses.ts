import { OLD_QUOTE_US, TOO_LATE_US } from '../market/lateness.js';
import type { SymbolTable } from '../market/symbols.js';
import type { MissedSpan, VenueGap } from '../market/ticks.js';
import { counted } from '../support/counts.js';
import { type FeedClock, isPresent } from './feed-clock.js';
import type { FeedTick } from './feed-tick.js';
import { KnownPast } from './known-past.js';
import type { Drop, Outage, Uptime } from './uptime.js';

export interface LossHost {
  readonly symbols: SymbolTable;
  readonly countsTrades: boolean;
  carries(symbol: string): boolean;
  /** Each goes before the next tick. */
  gap(gap: VenueGap): void;
  missed(spans: readonly MissedSpan[]): void;
}

/**
 * Tells what a feed has missed, as gaps and as spans. Where the venue numbers its trades, each symbol's next trade
 * shows whether an outage cost it any. Elsewhere every outage counts, for the whole feed, which has one socket.
 */
export class Losses {
  readonly past: KnownPast;
  /** By symbol id: how many of its socket's interruptions have been accounted for. */
  private readonly settledCounts: number[] = [];
  /** By symbol id: the outages that were taken as its loss before any trade could tell. */
  private readonly presumed = new Map<number, Outage[]>();
  private restartReason: string | undefined;
  private datedTicks = 0;

  constructor(
    private readonly host: LossHost,
    private readonly clock: FeedClock,
  ) {
    this.past = new KnownPast(host.symbols);
  }

  /** An earlier run has stored ticks. */
  restarted(reason: string): void {
    this.restartReason = reason;
    if (!this.host.countsTrades) this.host.gap({ reason });
  }

  dropped(uptime: Uptime, drop: Drop): void {
    const wasLive = uptime.lost(drop, this.clock.timeAtUs(drop.heardMs));
    // No venue resumes a stream, so whatever it sends until we are back is lost.
    if (wasLive && !drop.silence && !this.host.countsTrades) this.host.gap({ reason: drop.reason });
  }

  /** A run that ends long after its last tick leaves word of how long it listened. */
  stopped(uptime: Uptime, heardMs: number): void {
    const toUs = Math.round(this.clock.timeAtUs(heardMs));
    if (this.host.countsTrades || !(toUs - this.clock.latestUs > OLD_QUOTE_US)) return;
    if (uptime.datedBy(toUs, heardMs).every(({ isHarmless }) => isHarmless)) this.host.missed([{ fromUs: toUs, toUs }]);
  }

  /** Takes each tick that has a time of its own and is no snapshot. */
  date({ uptime, timeUs, arrivalMs }: FeedTick): void {
    if (this.datedTicks < 2 && ++this.datedTicks === 2) this.checkStart(uptime, timeUs, arrivalMs);
    if (uptime.outages.length === uptime.interruptionCount) return;
    uptime.live(arrivalMs);
    for (const outage of uptime.datedBy(timeUs, arrivalMs)) {
      uptime.outages.push(outage);
      if (this.host.countsTrades || outage.isHarmless) continue;
      if (outage.drop?.silence) this.host.gap({ reason: outage.drop.reason });
      this.tellOfFeed(outage, uptime);
    }
  }

  /** Whether its symbol has been through an outage that is not yet accounted for. */
  isInDoubt({ symbolId, uptime }: FeedTick): boolean {
    return this.settledCounts[symbolId] !== uptime.interruptionCount;
  }

  /** Accounts for a symbol in doubt without the evidence of trade ids. */
  presume(tick: FeedTick): void {
    const { symbolId, uptime } = tick;
    const symbol = this.host.symbols.names[symbolId];
    const outages = this.settle(tick).filter(({ isHarmless }) => !isHarmless);
    if (!this.host.countsTrades) {
      const start = outages.find(({ drop }) => !drop);
      if (start && !uptime.isFromStart && !this.past.isEmpty && this.past.knownUntilUs(symbolId) === -Infinity)
        this.host.missed([{ symbol, toUs: start.toUs }]);
      return;
    }
    const spans = this.spansOf(tick, outages);
    const reason = outages.map(({ drop }) => (drop ? drop.reason : this.restartReason)).findLast(Boolean);
    if (reason && (spans.length > 0 || !tick.isSnapshot)) {
      this.host.gap({ symbol, reason });
      this.presumed.set(symbolId, [...(this.presumed.get(symbolId) ?? []), ...outages]);
    }
    this.host.missed(spans);
  }

  /**
   * Takes each trade of a venue that numbers them. `missedTrades` is the hole before its id, or NaN if that is not
   * known, and `previousUs` the time of the trade before the hole.
   */
  count(tick: FeedTick, missedTrades: number, previousUs: number): void {
    const isInDoubt = this.isInDoubt(tick);
    if (missedTrades === 0 && !isInDoubt && this.presumed.size === 0) return;
    const symbol = this.host.symbols.names[tick.symbolId];
    const presumed = this.presumed.get(tick.symbolId) ?? [];
    if (!(missedTrades >= 0 && Number.isSafeInteger(missedTrades))) {
      if (isInDoubt) this.presume(tick);
    } else if (missedTrades > 0) {
      this.host.gap({ symbol, missedTrades, reason: `${counted(missedTrades, 'trade')} did not arrive` });
      // A quote that has no time cannot have dated an outage well, so the trades around the hole stand in.
      const isPlaced = presumed.every((outage) => tick.uptime.outages.includes(outage));
      const outages = [...presumed, ...this.settle(tick)];
      if (outages.length > 0 && isPlaced) this.host.missed(this.spansOf(tick, outages));
      else if (previousUs < tick.timeUs) this.host.missed([{ symbol, fromUs: previousUs, toUs: tick.timeUs }]);
    } else {
      this.settle(tick);
      if (presumed.length > 0) this.host.gap({ symbol, missedTrades, reason: 'no trade was missed after all' });
    }
    this.presumed.delete(tick.symbolId);
  }

  /** Returns the outages that were in doubt for the tick's symbol. */
  private settle({ symbolId, uptime, timeUs, arrivalMs, isSnapshot }: FeedTick): Outage[] {
    const { settledCounts } = this;
    while (settledCounts.length <= symbolId) settledCounts.push(0);
    // A snapshot ends an outage at its first trade, however long the socket has been live.
    const undated = uptime
      .datedBy(timeUs, arrivalMs)
      .map((outage) => (isSnapshot ? { ...outage, toUs: timeUs } : outage));
    const outages = [...uptime.outages, ...undated].slice(settledCounts[symbolId]);
    settledCounts[symbolId] = uptime.interruptionCount;
    return outages;
  }

  private spansOf({ symbolId, uptime, timeUs, isSnapshot }: FeedTick, outages: readonly Outage[]): MissedSpan[] {
    const symbol = this.host.symbols.names[symbolId];
    return outages.flatMap((outage) => {
      const fromUs = outage.drop ? outage.fromUs : this.past.heldUntilUs(symbolId);
      const toUs = isSnapshot ? Math.min(outage.toUs, timeUs) : outage.toUs;
      if (fromUs >= toUs || (uptime.isFromStart && !outage.drop)) return [];
      return [{ symbol, fromUs: Number.isFinite(fromUs) ? fromUs : undefined, toUs }];
    });
  }

  private tellOfFeed({ drop, fromUs, toUs }: Outage, { isFromStart }: Uptime): void {
    if (drop) this.host.missed(fromUs < toUs ? [{ fromUs, toUs }] : []);
    else if (!isFromStart) this.host.missed(this.past.spansUntil(toUs, this.host.carries));
  }

  /** If the feed's first tick was an old one, and its second is of the present, then so was its start. */
  private checkStart(uptime: Uptime, timeUs: number, arrivalMs: number): void {
    const leapUs = Math.round(timeUs - this.clock.timeAtUs(arrivalMs));
    const [start] = uptime.outages;
    if (!start || leapUs <= TOO_LATE_US || !isPresent(timeUs)) return;
    uptime.outages[0] = { ...start, toUs: start.toUs + leapUs };
    this.tellOfFeed(uptime.outages[0], uptime);
  }
}

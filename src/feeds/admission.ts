import { SymbolClocks } from '../market/symbol-clocks.js';
import type { SymbolTable } from '../market/symbols.js';
import { type TickBatch, TRADE } from '../market/ticks.js';
import { formatTime } from '../market/time.js';
import type { BatchQueue } from './batch-queue.js';
import type { FeedClock } from './feed-clock.js';
import type { FeedTick } from './feed-tick.js';
import { FileTrades } from './file-trades.js';
import { Losses } from './losses.js';
import { TradeMemory } from './trade-memory.js';
import type { Venue } from './venue.js';
import { WaitingQuotes } from './waiting-quotes.js';

/** After this many late ticks in a row, a symbol's clock is more likely wrong than they are. */
const STUCK_CLOCK_TICKS = 100;

export interface AdmissionOptions {
  readonly symbols: SymbolTable;
  readonly venue?: Pick<Venue, 'countsTrades' | 'sendsSnapshots'>;
  /** Whether the feed subscribes to this symbol. */
  readonly carries?: (symbol: string) => boolean;
  readonly onNotice?: (notice: string) => void;
  /** Ticks that were held back have been queued, between two frames. */
  readonly onReleased?: () => void;
}

/** Queues the ticks whose times can be believed, but for repeats and those that are too late, after what was missed. */
export class Admission {
  readonly losses: Losses;
  /** Those that were queued. */
  trades = 0;
  /** Those that were neither repeats nor too late. */
  ticks = 0;
  private readonly countsTrades: boolean;
  private readonly clocks = new SymbolClocks();
  private readonly memories: TradeMemory[] = [];
  private readonly fileTrades = new Map<number, FileTrades>();
  private readonly waiting: WaitingQuotes;
  private readonly snapshotSymbolIds = new Set<number>();
  /** By symbol id: the clock behind which its last ticks came too late, and how many did. */
  private readonly lateRuns = new Map<number, { readonly clockUs: number; ticks: number }>();
  /** The number of the last connection that proved to send none. */
  private withoutSnapshots = 0;
  private hasToldOfStuckClock = false;

  constructor(
    private readonly options: AdmissionOptions,
    private readonly clock: FeedClock,
    private readonly queue: BatchQueue,
  ) {
    const { symbols, venue, carries = () => true, onReleased = () => {} } = options;
    this.countsTrades = venue?.countsTrades ?? false;
    const [gap, missed] = [queue.gap.bind(queue), queue.missed.bind(queue)];
    this.losses = new Losses({ symbols, countsTrades: this.countsTrades, carries, gap, missed }, clock);
    this.waiting = new WaitingQuotes((quote) => this.addQuote(quote), onReleased);
  }

  add(tick: FeedTick): void {
    if (Number.isNaN(tick.timeUs)) {
      tick.timeUs = Math.max(this.clock.quoteTimeUs(tick), this.clocks.clockUs(tick.symbolId));
      if (Number.isNaN(tick.timeUs)) return void this.queue.skip('no-time');
    } else if (!tick.isSnapshot && !this.clocks.isTooLate(tick.symbolId, tick.timeUs)) {
      this.losses.date(tick);
      this.clock.advance(tick);
    }
    if (tick.kind === TRADE) this.addTrade(tick);
    else if (this.losses.isInDoubt(tick) && this.awaitsTrade(tick) && this.waiting.add(tick)) this.ticks++;
    else this.addQuote(tick);
  }

  /** Skips a tick from the future. Its id is not missing, though. */
  refuse({ kind, symbolId, id, tradeCount }: FeedTick): void {
    const memory = this.memories[symbolId];
    if (kind === TRADE && memory?.lastId === id - tradeCount) memory.lastId = id;
    this.queue.skip('future-time');
  }

  endSnapshot(): void {
    for (const symbolId of this.snapshotSymbolIds) this.waiting.release(symbolId);
    this.snapshotSymbolIds.clear();
  }

  flush(): void {
    this.waiting.flush();
  }

  /** Learns the ticks of an earlier run or of warm-up files, which the venue may send again or go on from. */
  remember(batch: TickBatch): void {
    const { length, kind, symbolId, timeUs, price, size, tradeId, warmUp } = batch;
    this.losses.past.add(batch);
    for (let tick = 0; tick < length; tick++) {
      const id = symbolId[tick];
      this.clocks.advance(id, timeUs[tick], size[tick]);
      if (kind[tick] !== TRADE) continue;
      if (warmUp) this.fileTradesOf(id).add(timeUs[tick], price[tick], size[tick]);
      else if (tradeId && !Number.isNaN(tradeId[tick]))
        this.memoryOf(id).isRepeat(tradeId[tick], timeUs[tick], price[tick], size[tick]);
    }
  }

  private awaitsTrade({ symbolId, uptime }: FeedTick): boolean {
    const expectsSnapshot = this.options.venue?.sendsSnapshots && !uptime.isReplay;
    return (expectsSnapshot && this.withoutSnapshots !== uptime.interruptionCount) || this.hasLastId(symbolId);
  }

  private hasLastId(symbolId: number): boolean {
    return this.countsTrades && !Number.isNaN(this.memoryOf(symbolId).lastId);
  }

  /** A symbol's first trade came with no snapshot before it, so this connection sends none. */
  private stopExpectingSnapshots({ uptime }: FeedTick): void {
    if (!this.options.venue?.sendsSnapshots || this.withoutSnapshots === uptime.interruptionCount) return;
    this.withoutSnapshots = uptime.interruptionCount;
    for (const symbolId of this.waiting.symbolIds()) if (!this.hasLastId(symbolId)) this.waiting.release(symbolId);
  }

  private addQuote(quote: FeedTick): void {
    if (this.clocks.isTooLate(quote.symbolId, quote.timeUs)) return void this.skipAsLate(quote);
    if (this.losses.isInDoubt(quote)) this.losses.presume(quote);
    this.enqueue(quote);
  }

  private addTrade(trade: FeedTick): void {
    const { symbolId, timeUs, price, size, id } = trade;
    if (!trade.isSnapshot && this.losses.isInDoubt(trade)) this.stopExpectingSnapshots(trade);
    const memory = Number.isNaN(id) ? undefined : this.memoryOf(symbolId);
    const missedTrades = memory ? id - trade.tradeCount - memory.lastId : Number.NaN;
    const previousUs = memory ? memory.latestUs : Number.NaN;
    const isRepeat = memory?.isRepeat(id, timeUs, price, size) || this.wasInFiles(trade);
    const isTooLate = this.clocks.isTooLate(symbolId, timeUs);
    if (!this.countsTrades) {
      if (!isTooLate && this.losses.isInDoubt(trade)) this.losses.presume(trade);
    } else if (isRepeat) {
      // A snapshot that reaches back to a known trade leaves no hole. Any after it will show in the ids.
      if (trade.isSnapshot && this.losses.isInDoubt(trade)) this.losses.count(trade, 0, previousUs);
    } else if (!isTooLate || missedTrades > 0) this.losses.count(trade, missedTrades, previousUs);

    if (!this.waiting.isEmpty && trade.isSnapshot) this.snapshotSymbolIds.add(symbolId);
    else if (!this.waiting.isEmpty && !this.losses.isInDoubt(trade)) this.waiting.release(symbolId);
    if (isRepeat) this.queue.skip('repeated');
    else if (isTooLate) this.skipAsLate(trade);
    else {
      this.trades++;
      this.enqueue(trade);
    }
  }

  /** Elsewhere, a trade from before the files' end is a late report that they cannot have had. */
  private wasInFiles(trade: FeedTick): boolean {
    if (this.fileTrades.size === 0 || !(this.countsTrades || trade.uptime.isReplay)) return false;
    return this.fileTrades.get(trade.symbolId)?.claims(trade) ?? false;
  }

  private enqueue(tick: FeedTick): void {
    this.clocks.advance(tick.symbolId, tick.timeUs, tick.price > 0 ? tick.size : 0);
    this.queue.add(tick);
    this.ticks++;
  }

  private skipAsLate({ symbolId, timeUs }: FeedTick): void {
    this.queue.skip('too-late');
    if (this.hasToldOfStuckClock) return;
    const clockUs = this.clocks.clockUs(symbolId);
    const known = this.lateRuns.get(symbolId);
    const run = known?.clockUs === clockUs ? known : { clockUs, ticks: 0 };
    this.lateRuns.set(symbolId, run);
    if (++run.ticks < STUCK_CLOCK_TICKS) return;
    this.hasToldOfStuckClock = true;
    this.options.onNotice?.(
      `The ticks of ${this.options.symbols.names[symbolId]} are skipped as too late: they are at ${formatTime(timeUs)}, and it has had one at ${formatTime(clockUs)}. If the journal or a warm-up file is from a later time, start without it.`,
    );
  }

  private fileTradesOf(symbolId: number): FileTrades {
    // The files go on from the last known id, so the next one leaves no hole.
    if (symbolId < this.memories.length) this.memories[symbolId].lastId = Number.NaN;
    if (!this.fileTrades.has(symbolId)) this.fileTrades.set(symbolId, new FileTrades());
    return this.fileTrades.get(symbolId) as FileTrades;
  }

  private memoryOf(symbolId: number): TradeMemory {
    while (this.memories.length <= symbolId) this.memories.push(new TradeMemory());
    return this.memories[symbolId];
  }
}

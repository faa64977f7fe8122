import { ConditionFilter, US_OFF_MARKET } from '../market/conditions.js';
import { counted } from '../market/counts.js';
import { multiplyDecimals, roundDecimal } from '../market/decimal.js';
import { hashSymbol, type SymbolTable } from '../market/symbols.js';
import { TickBuilder } from '../market/tick-builder.js';
import { decimalField, symbolField, timeField } from '../market/tick-objects.js';
import { type SkipReason, type TickBatch, TRADE, type VenueGap } from '../market/ticks.js';
import { US_PER_MINUTE, US_PER_MS, US_PER_SECOND } from '../market/time.js';
import { TradeMemory } from './trade-memory.js';

const MAX_AHEAD_US = 5 * US_PER_MINUTE;
const MAX_BATCH_TICKS = 16_384;

export interface IntakeOptions {
  readonly zone: string;
  readonly symbols: SymbolTable;
  readonly countsTrades?: boolean;
  readonly excludeConditions?: readonly string[];
  readonly quoteSizeMultiplier?: number;
}

/** A venue's id of any type as a number. NaN if there is none. */
export function tradeIdOf(id: unknown): number {
  if (typeof id === 'number') return id;
  if (typeof id !== 'string') return Number.NaN;
  return /^\d{1,15}$/.test(id) ? Number(id) : -(hashSymbol(id) * 2 ** 20 + (hashSymbol(`${id}.`) >>> 12));
}

/**
 * Where all of a feed's sockets put their ticks. It applies the rules that only feeds need, and queues batches.
 * Its methods take fields as they came in JSON, and throw an `InputError` for one that is not what it should be.
 */
export class Intake {
  readonly symbols: SymbolTable;
  readonly conditions: ConditionFilter;
  /** Trades and quotes that were not repeats, so far. */
  freshTicks = 0;
  private readonly builder: TickBuilder;
  private readonly memories: TradeMemory[] = [];
  private readonly sizeMultiplier: number;
  private readonly closed: TickBatch[] = [];
  private closedTicks = 0;
  private gaps: VenueGap[] = [];
  private tradeIds = new Float64Array(MAX_BATCH_TICKS);
  private latestAllowedUs = 0;
  private arrivalMs = 0;
  private firstArrivalMs = 0;
  private latestTradeUs = Number.NaN;
  private latestTradeArrivalMs = 0;

  constructor(private readonly options: IntakeOptions) {
    this.symbols = options.symbols;
    this.builder = new TickBuilder(options.zone, options.symbols);
    this.conditions = new ConditionFilter(options.excludeConditions ?? US_OFF_MARKET);
    this.sizeMultiplier = roundDecimal(options.quoteSizeMultiplier ?? 1);
    this.frameArrived();
  }

  get queuedTicks(): number {
    return this.closedTicks + this.builder.length;
  }

  get hasFullBatch(): boolean {
    return this.closed.length > 0;
  }

  get isEmpty(): boolean {
    return this.closed.length === 0 && this.builder.isEmpty && this.gaps.length === 0;
  }

  /** `steadyMs` is a clock that is never set, and so says nothing of the time of day. */
  frameArrived(steadyMs = performance.now()): void {
    this.arrivalMs = steadyMs;
    if (this.builder.length === 0) this.firstArrivalMs = steadyMs;
    this.latestAllowedUs = Date.now() * US_PER_MS + MAX_AHEAD_US;
  }

  /** A trade that stands for several has the id of the last, and `count` says how many. */
  trade(symbol: unknown, time: unknown, givenPrice: unknown, givenSize: unknown, id: number, count = 1): void {
    const timeUs = timeField(time);
    const price = decimalField(givenPrice, 'price');
    const size = decimalField(givenSize, 'size');
    this.addTrade(this.symbols.idOf(symbolField(symbol)), timeUs, price, size, id, count);
  }

  /** Like `addQuote`, it takes fields that have been read and checked. */
  addTrade(symbolId: number, timeUs: number, price: number, size: number, id: number, count = 1): void {
    if (timeUs > this.latestAllowedUs) this.skip('future-time');
    else if (!Number.isNaN(id) && this.isRepeat(symbolId, id, count, timeUs, price, size)) this.skip('repeated');
    else {
      if (!(timeUs <= this.latestTradeUs)) [this.latestTradeUs, this.latestTradeArrivalMs] = [timeUs, this.arrivalMs];
      this.tradeIds[this.builder.length] = id;
      this.builder.addTrade(symbolId, timeUs, price, size);
      this.added();
    }
  }

  quote(symbol: unknown, time: unknown, bid: unknown, bidSize: unknown, ask: unknown, askSize: unknown): void {
    const timeUs = time === undefined || time === null ? this.timeByTrades() : timeField(time);
    const [bidPrice, bidUnits] = [decimalField(bid, 'bid'), decimalField(bidSize, 'size')];
    const [askPrice, askUnits] = [decimalField(ask, 'ask'), decimalField(askSize, 'size')];
    this.addQuote(this.symbols.idOf(symbolField(symbol)), timeUs, bidPrice, bidUnits, askPrice, askUnits);
  }

  addQuote(symbolId: number, timeUs: number, bid: number, bidSize: number, ask: number, askSize: number): void {
    if (Number.isNaN(timeUs)) this.skip('no-time');
    else if (timeUs > this.latestAllowedUs) this.skip('future-time');
    else {
      this.builder.addQuote(symbolId, timeUs, bid, this.quoteSize(bidSize), ask, this.quoteSize(askSize));
      this.added();
    }
  }

  skip(reason: SkipReason, count = 1): void {
    this.builder.skip(reason, count);
  }

  /** A gap lies between two batches, so that every later stage sees it at the same tick. */
  gap(gap: VenueGap): void {
    if (this.builder.length > 0) this.closeBatch();
    this.gaps.push(gap);
  }

  /** Learns the trades of an earlier run, which the venue may send again or go on from. */
  remember({ length, kind, symbolId, timeUs, price, size, tradeId }: TickBatch): void {
    for (let tick = 0; tradeId && tick < length; tick++) {
      if (kind[tick] !== TRADE || Number.isNaN(tradeId[tick])) continue;
      this.memoryOf(symbolId[tick]).isRepeat(tradeId[tick], timeUs[tick], price[tick], size[tick]);
    }
  }

  /** The oldest batch. */
  take(): TickBatch {
    if (this.closed.length === 0) this.closeBatch();
    const batch = this.closed.shift() as TickBatch;
    this.closedTicks -= batch.length;
    return batch;
  }

  private isRepeat(symbolId: number, id: number, count: number, timeUs: number, price: number, size: number): boolean {
    const memory = this.memoryOf(symbolId);
    const missedTrades = id - count - memory.lastId;
    if (memory.isRepeat(id, timeUs, price, size)) return true;
    if (this.options.countsTrades && missedTrades > 0 && Number.isSafeInteger(missedTrades)) {
      const symbol = this.symbols.names[symbolId];
      this.gap({ symbol, missedTrades, reason: `${counted(missedTrades, 'trade')} did not arrive` });
    }
    return false;
  }

  private memoryOf(symbolId: number): TradeMemory {
    while (this.memories.length <= symbolId) this.memories.push(new TradeMemory());
    return this.memories[symbolId];
  }

  /** The venue's own clock, carried forward. This machine's may be years off, and would make trades late. */
  private timeByTrades(): number {
    return this.latestTradeUs + Math.floor((this.arrivalMs - this.latestTradeArrivalMs) / 1000) * US_PER_SECOND;
  }

  private quoteSize(size: number): number {
    return this.sizeMultiplier === 1 || size <= 0
      ? size
      : decimalField(String(multiplyDecimals(size, this.sizeMultiplier)), 'size');
  }

  private added(): void {
    this.freshTicks++;
    if (this.builder.length === MAX_BATCH_TICKS) this.closeBatch();
  }

  private closeBatch(): void {
    const ticks = this.builder.take();
    const gaps = this.gaps.length > 0 ? this.gaps : undefined;
    this.closed.push({ ...ticks, gaps, tradeId: this.tradeIds.slice(0, ticks.length), arrivedMs: this.firstArrivalMs });
    this.firstArrivalMs = this.arrivalMs;
    this.closedTicks += ticks.length;
    this.gaps = [];
  }
}

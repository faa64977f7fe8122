import { scaleToHold } from '../market/decimal.js';
import { InputError } from '../market/errors.js';
import type { TickBatch } from '../market/ticks.js';
import { withRoom } from './scratch.js';
import type { Settings } from './settings.js';
import type { Step } from './step.js';
import { SymbolHistory } from './symbol-history.js';
import { TickSorter } from './tick-sorter.js';
import { SLOT_BYTES, TRADE_FIELDS } from './trade-ring.js';
import type { WindowPlan } from './window-plan.js';

/** A slot with two big integers takes as much memory as this many without. */
const BIG_SLOT_WEIGHT = 4;
const MAX_SPAN = 2 ** 32 - 1;
/** An idle symbol's ring shrinks when it has this many slots and uses under a quarter of them. */
const SHRINKABLE_CAPACITY = 256;

/** All the state of a run. The device only ever holds a copy, which can be rebuilt from here. */
export class Ledger {
  private readonly histories: SymbolHistory[] = [];
  private readonly sorter: TickSorter;
  private touched: SymbolHistory[] = [];
  private readonly ringSlots: BigInt64Array;
  private spans = new Uint32Array(0);

  constructor(
    private readonly plan: WindowPlan,
    private readonly settings: Settings,
  ) {
    this.ringSlots = settings.ringSlots ?? new BigInt64Array(1);
    this.sorter = new TickSorter(settings.rows === 'trades' || settings.rows === 'all', (id, ask) =>
      this.admitAsk(id, ask),
    );
  }

  admit(ticks: TickBatch): Step {
    const { plan, histories, sorter, touched: touchedBefore } = this;
    for (const history of touchedBefore) history.closeBatch();
    while (histories.length < ticks.symbols.length) {
      const history = new SymbolHistory(histories.length, plan);
      histories.push(history);
      this.addSlots(history.capacity);
    }
    const { touchedIds, trades, ...sorted } = sorter.sort(ticks);
    this.touched = touchedIds.map((id) => histories[id]);
    this.resizeRings(touchedBefore);
    this.appendTrades(trades);
    this.measureSpans(sorted.rows.symbolId, sorted.clockUs, sorted.newTrades);
    return { ...sorted, plan, histories, touched: this.touched, spans: this.spans };
  }

  /** An ask is compared in the symbol's price units, so they must be fine enough for it. */
  private admitAsk(id: number, ask: number): number {
    const history = this.histories[id];
    const hadBigTotals = history.hasBigTotals;
    const priceScale = scaleToHold(ask, history.priceScale);
    if (priceScale !== history.priceScale) history.rescale(priceScale, history.sizeScale);
    this.countWidening(history, hadBigTotals);
    if (ask > history.largestPrice) history.largestPrice = ask;
    return priceScale;
  }

  private resizeRings(touchedBefore: readonly SymbolHistory[]): void {
    // Without this, a file that is sorted by symbol would leave a batch-sized ring behind for every symbol.
    for (const history of touchedBefore) {
      const isOversized = history.capacity >= SHRINKABLE_CAPACITY && 4 * history.capacityFor(0) < history.capacity;
      if (isOversized && this.sorter.newTradesOf(history.symbolId) < 0) this.resize(history, history.capacityFor(0));
    }
    for (const history of this.touched) {
      const newTrades = this.sorter.newTradesOf(history.symbolId);
      if (history.count - history.oldest + newTrades >= history.capacity)
        this.resize(history, history.capacityFor(newTrades));
    }
  }

  private resize(history: SymbolHistory, capacity: number): void {
    this.takeSlots((capacity - history.capacity) * (history.hasBigTotals ? BIG_SLOT_WEIGHT : 1));
    history.resize(capacity);
  }

  private takeSlots(slots: number): void {
    const { maxHistoryMb } = this.settings;
    if (this.addSlots(slots) * SLOT_BYTES > maxHistoryMb * 2 ** 20) {
      throw new InputError(
        `The windows' trades need more than ${maxHistoryMb} MB; use shorter windows, or raise --max-history-mb.`,
      );
    }
  }

  private countWidening({ hasBigTotals, capacity }: SymbolHistory, hadBigTotals: boolean): void {
    if (hasBigTotals && !hadBigTotals) this.takeSlots(capacity * (BIG_SLOT_WEIGHT - 1));
  }

  /** Returns how many there are then. */
  private addSlots(slots: number): number {
    return Number(Atomics.add(this.ringSlots, 0, BigInt(slots))) + slots;
  }

  private appendTrades(trades: Float64Array): void {
    let first = 0;
    for (const history of this.touched) {
      const end = first + TRADE_FIELDS * this.sorter.newTradesOf(history.symbolId);
      const hadBigTotals = history.hasBigTotals;
      history.append(trades, first, end);
      this.countWidening(history, hadBigTotals);
      first = end;
    }
  }

  private measureSpans(symbolId: Uint32Array, rowClockUs: Float64Array, rowNewTrades: Uint32Array): void {
    const { length } = symbolId;
    this.spans = withRoom(this.spans, this.plan.spanned.length * length);
    const { histories, spans } = this;
    for (const window of this.plan.spanned) {
      for (let row = 0; row < length; row++) {
        const history = histories[symbolId[row]];
        const span = history.advance(window, rowClockUs[row], history.firstNew + rowNewTrades[row]);
        spans[window.spanColumn * length + row] = Math.min(span, MAX_SPAN);
      }
    }
  }
}

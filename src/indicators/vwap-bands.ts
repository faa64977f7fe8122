import type { Settings } from '../engine/settings.js';
import { checkZone, type PlannedWindow, planWindows } from '../engine/window-plan.js';
import type { WindowSpec } from '../engine/windows.js';
import { type TickBatch, TRADE } from '../market/ticks.js';
import type { Records } from '../market/values.js';
import type { RecordMaker } from './bars.js';
import type { MemoryBudget } from './memory-budget.js';
import { RecordBuilder } from './record-builder.js';
import { TradeSums } from './trade-sums.js';

const BLANKS = [Number.NaN, Number.NaN, Number.NaN, Number.NaN];
/** A held trade is its time, price and size. */
const FIELDS = 3;

/** One symbol's window. */
class HeldTrades extends TradeSums {
  /** The time of the oldest trade in it. */
  oldestUs = 0;
  hasValue = false;
  ring = new Float64Array(0);
  private first = 0;

  /** Keeps a trade that is about to be added, so that it can be taken out again. */
  hold(timeUs: number, price: number, size: number, budget: MemoryBudget): void {
    if (this.trades * FIELDS === this.ring.length) {
      const longer = new Float64Array(Math.max(4 * FIELDS, 2 * this.ring.length));
      budget.take(longer.byteLength - this.ring.byteLength);
      longer.set(this.ring.subarray(this.first));
      longer.set(this.ring.subarray(0, this.first), this.ring.length - this.first);
      [this.ring, this.first] = [longer, 0];
    }
    const at = (this.first + this.trades * FIELDS) % this.ring.length;
    this.ring[at] = timeUs;
    this.ring[at + 1] = price;
    this.ring[at + 2] = size;
  }

  dropOldest(): void {
    this.add(this.ring[this.first + 1], this.ring[this.first + 2], -1);
    this.first = (this.first + FIELDS) % this.ring.length;
    this.oldestUs = this.ring[this.first];
  }
}

/**
 * Gives VWAP, deviation, upper and lower whenever a window's trades change: at a trade, and at an offer that
 * finds some gone. So the latest record always describes the window of the latest row.
 */
export class VwapBands implements RecordMaker {
  private readonly builder = new RecordBuilder(BLANKS.length);
  private held: HeldTrades[] = [];
  /** Its trades all leave together, so none has to be kept. */
  private readonly isAnchored: boolean;
  private window: PlannedWindow | undefined;

  constructor(
    private readonly spec: WindowSpec,
    private readonly width: number,
    private readonly settings: Settings,
    private readonly budget: MemoryBudget,
  ) {
    this.isAnchored = spec.kind === 'session' || spec.kind === 'since';
  }

  add(ticks: TickBatch, clockUs: Float64Array): Records {
    checkZone({ windows: [this.spec], session: this.settings.session }, ticks);
    this.window ??= planWindows({ ...this.settings, windows: [this.spec] }, ticks.zone).windows[0];
    while (this.held.length < ticks.symbols.length) this.held.push(new HeldTrades());
    for (let tick = 0; tick < ticks.length; tick++) {
      if (Number.isNaN(clockUs[tick])) continue;
      const held = this.held[ticks.symbolId[tick]];
      const startUs = this.window.startUs(clockUs[tick]);
      const hasLost = this.dropBefore(held, startUs);
      const isCounted = ticks.kind[tick] === TRADE && clockUs[tick] >= startUs;
      if (isCounted) this.addTrade(held, clockUs[tick], ticks.price[tick], ticks.size[tick]);
      if (hasLost || isCounted) this.record(held, tick, clockUs[tick]);
    }
    return this.builder.take(ticks);
  }

  save(): object[] {
    return structuredClone(this.held);
  }

  load(saved: object[]): void {
    this.held = saved.map((held) => Object.assign(new HeldTrades(), structuredClone(held)));
    for (const { ring } of this.held) this.budget.take(ring.byteLength);
  }

  private dropBefore(held: HeldTrades, startUs: number): boolean {
    const before = held.trades;
    while (held.trades > 0 && held.oldestUs < startUs) {
      if (this.isAnchored) held.clear();
      else held.dropOldest();
    }
    return held.trades < before;
  }

  private addTrade(held: HeldTrades, clockUs: number, price: number, size: number): void {
    if (this.spec.kind === 'count' && held.trades === this.spec.trades) held.dropOldest();
    if (held.trades === 0) held.oldestUs = clockUs;
    if (!this.isAnchored) held.hold(clockUs, price, size, this.budget);
    held.add(price, size);
  }

  private record(held: HeldTrades, tick: number, clockUs: number): void {
    const hadValue = held.hasValue;
    held.hasValue = held.trades >= this.settings.minTrades;
    if (held.hasValue) {
      const { vwap, deviation } = held;
      this.builder.add(tick, clockUs, [vwap, deviation, vwap + this.width * deviation, vwap - this.width * deviation]);
    } else if (hadValue) this.builder.add(tick, clockUs, BLANKS);
  }
}

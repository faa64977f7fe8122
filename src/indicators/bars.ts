import type { Stateful } from '../market/stage.js';
import { type TickBatch, TRADE } from '../market/ticks.js';
import { durationUs, US_PER_DAY } from '../market/time.js';
import type { Records } from '../market/values.js';
import { InputError, quoted } from '../support/errors.js';
import { BAR_FIELDS } from './definition.js';
import { RecordBuilder } from './record-builder.js';
import { TradeSums } from './trade-sums.js';

export const DEFAULT_BAR = '1m';
const MAX_BAR_US = 366 * US_PER_DAY;

/** Turns ticks into records, whose numbers are known to the maker. `clockUs` is from `Clocks`. */
export interface RecordMaker extends Stateful {
  add(ticks: TickBatch, clockUs: Float64Array): Records;
}

/** Gives records of `BAR_FIELDS`. */
export function barMaker(over: string): RecordMaker {
  if (over === 'trades') return new TradeBars();
  if (durationUs(over) > 0 && durationUs(over) <= MAX_BAR_US) return new TimeBars(durationUs(over));
  throw new InputError(`After @, give trades or a bar's length up to 366d, such as 10s or 5m, not ${quoted(over)}.`);
}

class TradeBars implements RecordMaker {
  private readonly builder = new RecordBuilder(BAR_FIELDS.length);

  add(ticks: TickBatch, clockUs: Float64Array): Records {
    for (let tick = 0; tick < ticks.length; tick++) {
      const price = ticks.price[tick];
      if (ticks.kind[tick] === TRADE)
        this.builder.add(tick, clockUs[tick], [price, price, price, price, ticks.size[tick], price, 1]);
    }
    return this.builder.take(ticks);
  }

  save(): void {}

  load(): void {}
}

class OpenBar extends TradeSums {
  endUs = 0;
  open = 0;
  high = 0;
  low = 0;
  close = 0;
}

/**
 * A bar closes at its own symbol's first trade or offer at or after its end. A timer, or another symbol's tick,
 * would close it at different points live and in a file. An interval without trades gives no bar.
 */
class TimeBars implements RecordMaker {
  private readonly builder = new RecordBuilder(BAR_FIELDS.length);
  private bars: OpenBar[] = [];

  constructor(private readonly lengthUs: number) {}

  add(ticks: TickBatch, clockUs: Float64Array): Records {
    while (this.bars.length < ticks.symbols.length) this.bars.push(new OpenBar());
    for (let tick = 0; tick < ticks.length; tick++) {
      const bar = this.bars[ticks.symbolId[tick]];
      if (bar.trades > 0 && clockUs[tick] >= bar.endUs) {
        this.builder.add(tick, bar.endUs, [bar.open, bar.high, bar.low, bar.close, bar.volume, bar.vwap, bar.trades]);
        bar.clear();
      }
      if (ticks.kind[tick] === TRADE) this.addTrade(bar, clockUs[tick], ticks.price[tick], ticks.size[tick]);
    }
    return this.builder.take(ticks);
  }

  save(): object[] {
    return structuredClone(this.bars);
  }

  load(saved: object[]): void {
    this.bars = saved.map((bar) => Object.assign(new OpenBar(), bar));
  }

  private addTrade(bar: OpenBar, clockUs: number, price: number, size: number): void {
    if (bar.trades === 0) {
      const { lengthUs } = this;
      bar.endUs = clockUs - (((clockUs % lengthUs) + lengthUs) % lengthUs) + lengthUs;
      bar.open = bar.high = bar.low = price;
    }
    bar.high = Math.max(bar.high, price);
    bar.low = Math.min(bar.low, price);
    bar.close = price;
    bar.add(price, size);
  }
}

import type { TickBatch, TickColumns } from '../../market/ticks.js';
import { Wasm } from '../../market/wasm.js';
import { BASELINE, type Position } from './position.js';
import { BASELINE_ONE_IN, type MarkoutSettings, STRATUM_US } from './settings.js';

/** What markouts need of a batch, in a form that goes to a thread cheaply. */
export interface Followed {
  readonly ticks: TickColumns & Pick<TickBatch, 'symbols' | 'zone' | 'gaps'>;
  readonly warmUp: boolean;
  readonly tradesAreRows: boolean;
  readonly signalRows: Int32Array;
  /** Each signal's position gets its tag. */
  readonly signalTags: Float64Array;
}

interface Module {
  begin(steps: number, baselineOneIn: number, stratumUs: number, maxQuoteAgeUs: number): void;
  setDelay(step: number, delayUs: number): void;
  addSymbol(): void;
  markGap(symbolId: number, afterUs: number): void;
  beginBatch(tradesAreRows: boolean, warmUp: boolean): void;
  follow(length: number): void;
  finish(): void;
}

/** Follows each signal, and a sample of ordinary offers, to its exits, with wasm/position-book.ts. */
export class PositionBook {
  private readonly wasm: Wasm<Module>;
  private symbolCount = 0;
  private latestUs = Number.NEGATIVE_INFINITY;
  private batch!: Followed;
  private signal = 0;

  /** The position that `onClosed` gets is valid only during the call. */
  constructor(settings: MarkoutSettings, onClosed: (position: Position) => void) {
    const delaysUs = [settings.latencyUs, ...settings.horizons.map(({ lengthUs }) => lengthUs)];
    const steps = delaysUs.map(() => ({ bid: Number.NaN, ask: Number.NaN, ownAsk: Number.NaN }));
    const [entry, ...exits] = steps;
    const position = {
      symbolId: 0,
      tag: BASELINE,
      clockUs: Number.NaN,
      gapAfterUs: Number.NaN,
      lastBidUs: Number.NaN,
      entry,
      exits,
    };
    this.wasm = new Wasm('position-book', {
      nextSignalRow: () => (++this.signal < this.batch.signalRows.length ? this.batch.signalRows[this.signal] : -1),
      signalTag: () => this.batch.signalTags[this.signal],
      close: (symbolId, tag, clockUs, gapAfterUs, lastBidUs, stepsAddress) => {
        const { doubles } = this.wasm;
        for (let step = 0, at = stepsAddress >>> 3; step < steps.length; step++, at += 3) {
          steps[step].bid = doubles[at];
          steps[step].ask = doubles[at + 1];
          steps[step].ownAsk = doubles[at + 2];
        }
        position.symbolId = symbolId;
        position.tag = tag;
        position.clockUs = clockUs;
        position.gapAfterUs = gapAfterUs;
        position.lastBidUs = lastBidUs;
        onClosed(position);
      },
    });
    this.wasm.exports.begin(delaysUs.length, BASELINE_ONE_IN, STRATUM_US, settings.maxQuoteAgeUs);
    for (const [step, delayUs] of delaysUs.entries()) this.wasm.exports.setDelay(step, delayUs);
  }

  add(batch: Followed): void {
    const { exports } = this.wasm;
    const { symbols, gaps = [], timeUs } = batch.ticks;
    for (; this.symbolCount < symbols.length; this.symbolCount++) exports.addSymbol();
    for (const { symbol } of gaps) {
      for (let id = 0; id < this.symbolCount; id++)
        if ((symbol ?? symbols[id]) === symbols[id]) exports.markGap(id, this.latestUs);
    }
    this.batch = batch;
    this.signal = -1;
    exports.beginBatch(batch.tradesAreRows, batch.warmUp);
    this.wasm.forEachTile(batch.ticks, exports.follow);
    this.latestUs = timeUs.at(-1) ?? this.latestUs;
  }

  /** Closes what is still open when the ticks end. */
  finish(): void {
    this.wasm.exports.finish();
  }
}

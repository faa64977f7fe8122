import type { RowBatch } from '../market/rows.js';
import type { Signal } from '../market/signal.js';
import { LEFT_OUT_REASONS, type LeftOutReason } from './markout-settings.js';
import { EXIT, type Markouts, POSITION } from './markouts.js';

/** A signal, and the offer that gave it. */
interface Offer {
  readonly signal: Signal;
  readonly timeUs: number;
  readonly ask: number;
  readonly askSize: number;
}

export interface Markout {
  readonly bps: number;
  /** NaN where the entry or exit lacked a side. The rest of the markout is the spread paid, and the cost. */
  readonly midMoveBps: number;
}

/** A signal whose markouts are known. */
export interface ScoredSignal extends Offer {
  readonly symbolId: number;
  /** NaN if there was no usable ask. */
  readonly entryAsk: number;
  /** By horizon, as are the markouts. */
  readonly exitBids: readonly number[];
  readonly markouts: readonly (Markout | LeftOutReason)[];
}

/** Keeps each signal until its markouts are known, and then hands both on, oldest first. */
export class ScoredSignals {
  /** By the signal's number in the run. */
  private readonly offers = new Map<number, Offer>();
  private signalCount = 0;

  constructor(private readonly onSignal: (signal: ScoredSignal) => void) {}

  /** `numbered` are the batch's signals in the order in which they are numbered. */
  add({ ticks, warmUp, numbered = [] }: RowBatch & { readonly numbered?: readonly Signal[] }): void {
    for (const signal of warmUp ? [] : numbered) {
      const { tick } = signal;
      this.offers.set(this.signalCount++, {
        signal,
        timeUs: ticks.timeUs[tick],
        ask: ticks.price[tick],
        askSize: ticks.size[tick],
      });
    }
  }

  addMarkouts({ values, width }: Markouts): void {
    const scored: ScoredSignal[] = [];
    for (let at = 0; at < values.length; at += width) {
      const first = values[at + POSITION.firstSignal];
      if (values[at + POSITION.signals] === 0) continue;
      const [exitBids, markouts]: [number[], (Markout | LeftOutReason)[]] = [[], []];
      for (let exit = at + POSITION.DOUBLES; exit < at + width; exit += EXIT.DOUBLES) {
        const [bps, midMoveBps] = [values[exit + EXIT.bps], values[exit + EXIT.midMoveBps]];
        exitBids.push(values[exit + EXIT.bid]);
        markouts.push(Number.isNaN(bps) ? LEFT_OUT_REASONS[values[exit + EXIT.leftOut]] : { bps, midMoveBps });
      }
      const [symbolId, entryAsk] = [values[at + POSITION.symbolId], values[at + POSITION.entryAsk] || Number.NaN];
      for (let number = first; number < first + values[at + POSITION.signals]; number++) {
        const { signal, timeUs, ask, askSize } = this.offers.get(number) as Offer;
        scored.push({ signal, timeUs, ask, askSize, symbolId, entryAsk, exitBids, markouts });
        this.offers.delete(number);
      }
    }
    for (const one of scored.sort((a, b) => a.signal.clockUs - b.signal.clockUs)) this.onSignal(one);
  }
}

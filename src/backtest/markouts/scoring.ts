import { availableParallelism } from 'node:os';
import type { RowBatch } from '../../market/rows.js';
import type { Signal } from '../../market/signal.js';
import type { Position } from './position.js';
import type { Followed } from './position-book.js';
import { type Markouts, Scoreboard, signalTag } from './scoreboard.js';
import type { Scores } from './scores.js';
import { ScoringThread } from './scoring-thread.js';
import type { MarkoutSettings } from './settings.js';

/** A first batch this large suggests a run long enough to repay a thread. */
const THREAD_WORTHY_TICKS = 30_000;

/** A signal, and the offer that gave it. */
interface Offer {
  readonly signal: Signal;
  readonly timeUs: number;
  readonly ask: number;
  readonly askSize: number;
}

/** A signal whose markouts are known. */
export interface ScoredSignal extends Offer {
  readonly symbolId: number;
  readonly entryAsk: number;
  /** By horizon, as are the markouts. */
  readonly exitBids: readonly number[];
  readonly markouts: Markouts;
}

export interface ScoringOptions {
  readonly session?: string;
  /** With 0, signals are not scored on a thread of their own. */
  readonly threads?: number;
  /** Gives each symbol's markouts too. */
  readonly bySymbol?: boolean;
  /** Receives each signal once its markouts are known. */
  readonly onSignal?: (signal: ScoredSignal) => void;
}

/** Scores a run's signals. Nothing waits for their markouts, so a long run does that on a thread. */
export class Scoring {
  private board: Scoreboard | ScoringThread | undefined;
  private signalCount = 0;
  /** By tag, where the run lists its signals. */
  private readonly offers = new Map<number, Offer>();

  constructor(
    private readonly ruleNames: readonly string[],
    private readonly settings: MarkoutSettings,
    private readonly options: ScoringOptions,
  ) {}

  /** The batch's arrays are free once this has resolved. */
  async add(batch: RowBatch): Promise<void> {
    this.board ??= this.open(batch.ticks.length);
    await this.board.add(this.followed(batch));
  }

  async finish(): Promise<Scores> {
    return (this.board ?? this.open(0)).finish();
  }

  close(): void {
    if (this.board instanceof ScoringThread) this.board.close();
  }

  private open(firstBatchTicks: number): Scoreboard | ScoringThread {
    const { ruleNames, settings } = this;
    const { session, bySymbol, onSignal, threads } = this.options;
    if (threads !== 0 && !onSignal && firstBatchTicks >= THREAD_WORTHY_TICKS && availableParallelism() > 1)
      return new ScoringThread([ruleNames, settings, { session, bySymbol }]);
    return new Scoreboard(ruleNames, settings, { session, bySymbol }, onSignal && this.list.bind(this));
  }

  private followed({ ticks, signals, warmUp, length, counts, timeUs, ask, askSize }: RowBatch): Followed {
    const { ruleNames } = this;
    const signalRows = new Int32Array(signals.length);
    const signalTags = new Float64Array(signals.length);
    signals.forEach((signal, index) => {
      const { row, rule, isAlert } = signal;
      signalRows[index] = row;
      signalTags[index] = signalTag(this.signalCount++, ruleNames.indexOf(rule), ruleNames.length, isAlert);
      if (this.options.onSignal && !warmUp)
        this.offers.set(signalTags[index], { signal, timeUs: timeUs[row], ask: ask[row], askSize: askSize[row] });
    });
    return { ticks, warmUp, tradesAreRows: length > counts.offers, signalRows, signalTags };
  }

  private list({ tag, symbolId, entry, exits }: Position, markouts: Markouts): void {
    const offer = this.offers.get(tag) as Offer;
    this.offers.delete(tag);
    this.options.onSignal?.({
      ...offer,
      symbolId,
      entryAsk: entry.ownAsk || Number.NaN,
      exitBids: exits.map(({ bid }) => bid),
      markouts,
    });
  }
}

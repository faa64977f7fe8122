import { withRoom } from '../../engine/scratch.js';
import { Session } from '../../market/session.js';
import { hashSymbol } from '../../market/symbols.js';
import { UTC, Zone } from '../../market/zone.js';
import { BASELINE, type Markout, markoutOf, type Position } from './position.js';
import { type Followed, PositionBook } from './position-book.js';
import { type RuleSummary, type Scores, type SignalSums, summariseSignals } from './scores.js';
import { type LeftOutReason, type MarkoutSettings, STRATA_PER_SYMBOL, stratumOf } from './settings.js';
import { MarkoutStatistics } from './statistics.js';

/** A position that followed a signal, and its markouts by horizon. */
export type OnScored = (position: Position, markouts: Markouts) => void;
export type Markouts = readonly (Markout | LeftOutReason)[];

/** A signal's tag holds its number in the run, and all that scoring needs of it. */
export function signalTag(number: number, ruleIndex: number, ruleCount: number, isAlert: boolean): number {
  return 2 * (number * ruleCount + ruleIndex) + Number(isAlert);
}

const MEDIAN_LIMIT = { total: 131_072, symbol: 1024 };

class Tally {
  signals = 0;
  alerts = 0;

  constructor(readonly byHorizon: readonly MarkoutStatistics[]) {}

  add(position: Position, markouts: Markouts, stratum: number, serial: number): void {
    this.signals++;
    this.alerts += position.tag & 1;
    for (let horizon = 0; horizon < this.byHorizon.length; horizon++)
      this.byHorizon[horizon].add(markouts[horizon], position.clockUs, stratum, serial);
  }
}

/** The session that a markout must not cross. Sources in different zones with no `--session` get midnight UTC. */
export function markoutSession(session: string | undefined, zone: string | undefined): Session {
  return session === undefined ? new Session(new Zone(zone ?? UTC)) : Session.parse(session);
}

/** Counts and scores a run's signals, by rule and by symbol. */
export class Scoreboard {
  private readonly book: PositionBook;
  private readonly rules: readonly {
    readonly name: string;
    readonly tally: Tally;
    readonly symbols: Map<number, Tally>;
  }[];
  private readonly total: Tally;
  /** For each stratum and horizon, a count and a sum. */
  private baselines = new Float64Array(0);
  private symbols: readonly string[] = [];
  private session: Session | undefined;

  constructor(
    ruleNames: readonly string[],
    private readonly settings: MarkoutSettings,
    private readonly options: { readonly session?: string; readonly bySymbol?: boolean },
    private readonly onScored?: OnScored,
  ) {
    this.book = new PositionBook(settings, (position) =>
      position.tag === BASELINE ? this.addToBaseline(position) : this.score(position),
    );
    this.total = this.newTally(MEDIAN_LIMIT.total);
    const tallyOfRule = (): Tally => (ruleNames.length === 1 ? this.total : this.newTally(MEDIAN_LIMIT.total));
    this.rules = ruleNames.map((name) => ({ name, tally: tallyOfRule(), symbols: new Map() }));
  }

  add(batch: Followed): void {
    this.symbols = batch.ticks.symbols;
    this.session ??= markoutSession(this.options.session, batch.ticks.zone);
    this.baselines = withRoom(
      this.baselines,
      2 * batch.ticks.symbols.length * STRATA_PER_SYMBOL * this.settings.horizons.length,
    );
    this.book.add(batch);
  }

  finish(): Scores {
    this.book.finish();
    const ofSymbol = (own: Tally): RuleSummary['symbols'][string] =>
      this.options.bySymbol
        ? summariseSignals([this.sumsOf(own)], this.settings)
        : { signals: own.signals, alerts: own.alerts };
    const rules = this.rules.map(({ name, tally, symbols }) => ({
      name,
      sums: this.sumsOf(tally),
      symbols: [...symbols].map(([id, own]) => [this.symbols[id], ofSymbol(own)] as const),
    }));
    return { total: this.sumsOf(this.total), rules };
  }

  private newTally(medianLimit: number, firstStratum = 0): Tally {
    return new Tally(
      this.settings.horizons.map(({ lengthUs }) => new MarkoutStatistics(lengthUs, medianLimit, firstStratum)),
    );
  }

  private baselineAt(stratum: number, horizon: number): number {
    return 2 * (stratum * this.settings.horizons.length + horizon);
  }

  private addToBaseline(position: Position): void {
    const stratum = stratumOf(position.symbolId, position.clockUs);
    for (let horizon = 0; horizon < position.exits.length; horizon++) {
      const markout = markoutOf(position, horizon, this.settings, this.session as Session);
      if (typeof markout === 'string') continue;
      this.baselines[this.baselineAt(stratum, horizon)]++;
      this.baselines[this.baselineAt(stratum, horizon) + 1] += markout.bps;
    }
  }

  private score(position: Position): void {
    const { symbolId, exits, tag } = position;
    const markouts = exits.map((_, horizon) => markoutOf(position, horizon, this.settings, this.session as Session));
    const stratum = stratumOf(symbolId, position.clockUs);
    const { tally, symbols } = this.rules[Math.floor(tag / 2) % this.rules.length];
    const ofSymbol =
      symbols.get(symbolId) ??
      (this.options.bySymbol ? this.newTally(MEDIAN_LIMIT.symbol, stratumOf(symbolId, 0)) : new Tally([]));
    if (ofSymbol.signals === 0) symbols.set(symbolId, ofSymbol);
    // It counts from the symbol's hash, so that a median's sample does not favour each symbol's first signal.
    const serial = (hashSymbol(this.symbols[symbolId]) >>> 4) + ofSymbol.signals;
    ofSymbol.add(position, markouts, stratum, serial);
    tally.add(position, markouts, stratum, serial);
    if (tally !== this.total) this.total.add(position, markouts, stratum, serial);
    this.onScored?.(position, markouts);
  }

  private sumsOf({ signals, alerts, byHorizon }: Tally): SignalSums {
    const sums = byHorizon.map((statistics, horizon) =>
      statistics.sums(
        (stratum) =>
          this.baselines[this.baselineAt(stratum, horizon) + 1] / this.baselines[this.baselineAt(stratum, horizon)],
      ),
    );
    return { signals, alerts, byHorizon: sums };
  }
}

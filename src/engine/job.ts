import type { Frame } from '../market/frame.js';
import { Hours } from '../market/hours.js';
import type { EngineInfo } from '../market/rows.js';
import { Session } from '../market/session.js';
import { OFFSET_STEP_US } from '../market/zone.js';
import type { StructArray } from '../support/structs.js';
import type { FormulaCode, FormulaInput, FormulaResults } from './formula-code.js';
import { ANSWER, NEVER_US, OPEN_POSITION, SERIES } from './kernel-structs.js';
import type { RingMemory } from './ring-memory.js';
import type { Settings } from './settings.js';
import { planWindows, type WindowPlan, type WindowSettings } from './window-plan.js';
import type { WindowSpec } from './windows.js';

/** A least gap and a least index. A row's *level* is the number of a rule's steps that it meets. */
interface Step {
  readonly gapBps: number;
  readonly index: number;
}

/** What a walk needs to know of a rule. */
export interface WatchedRule {
  /** Rising. An ordinary rule has one, and a sweep one for each threshold. */
  readonly steps: readonly Step[];
  readonly symbols: ReadonlySet<string> | undefined;
  readonly maxTradeAgeUs: number;
  readonly allowPartial: boolean;
  readonly hours: string | undefined;
}

/** One rule on one window, by their positions in the plan. The sell side's windows come after the others. */
export interface Watcher {
  readonly rule: number;
  readonly window: number;
  /** Its position among the formulas' gates, if the rule has a `when`. */
  readonly gate?: number;
}

/** What is computed for every frame. It is plain data, so that a thread can be given it. */
export interface WalkPlan
  extends Pick<Settings, 'windows' | 'session' | 'minTrades' | 'gapUnit' | 'kernel'>,
    Pick<WindowSettings, 'lateStartsUs'> {
  /** How many of a CPU's threads share the symbols, if that was asked for. */
  readonly lanes?: number;
  /** They are walked with bids, and give no rows. */
  readonly sellWindows?: readonly WindowSpec[];
  readonly formulas?: FormulaCode;
  readonly watchedRules: readonly WatchedRule[];
  /** By rule, and then by window. */
  readonly watchers: readonly Watcher[];
}

export const walkedCountOf = ({ windows, sellWindows = [] }: WalkPlan): number => windows.length + sellWindows.length;

/** The parts of a plan that depend on the source's time zone. */
export interface Schedule extends WindowPlan {
  /** By rule. */
  readonly hours: readonly Hours[];
  readonly readsWallClock: boolean;
  readonly barSession: Session | undefined;
}

export function scheduleOf(plan: WalkPlan, zone: string | undefined): Schedule {
  const hours = plan.watchedRules.map(({ hours }) => Hours.of(hours, zone));
  const { readsWallClock = false, barSession } = plan.formulas ?? {};
  return {
    ...planWindows(plan, zone),
    hours,
    readsWallClock,
    barSession: barSession ? Session.parse(barSession) : undefined,
  };
}

/** The `PERIOD` that holds a time. */
export function periodAt({ session, hours, readsWallClock, barSession }: Schedule, timeUs: number) {
  const barsToUs = barSession?.endUs(timeUs) ?? -NEVER_US;
  const sameOffsetUntilUs = readsWallClock ? (Math.floor(timeUs / OFFSET_STEP_US) + 1) * OFFSET_STEP_US : Infinity;
  const sameHoursUntilUs = hours.map((own) => own.sameUntilUs(timeUs));
  return {
    endUs: Math.min(barsToUs, session?.endUs(timeUs) ?? Infinity, sameOffsetUntilUs, ...sameHoursUntilUs),
    sessionUs: session?.startUs(timeUs) ?? 0,
    wallOffsetUs: readsWallClock && session ? session.zone.toWallUs(timeUs) - timeUs : 0,
    barsFromUs: barSession?.startUs(timeUs) ?? 0,
    barsToUs,
  };
}

/** A frame, with all the state that its symbols had before it. A walk changes none of it. */
export interface Job {
  readonly frame: Frame;
  readonly schedule: Schedule;
  /** The bits of `WANTS`. */
  readonly wants: number;
  /** A `RUN` for each run. */
  readonly runs: StructArray;
  /** A `QUOTE_BOOK` for each run, with its quotes. */
  readonly quoteBooks: Float64Array;
  /** For each exchange's code, its position among a quote book's quotes. */
  readonly exchanges: Uint8Array;
  readonly exchangeCount: number;
  /** The rings already hold this frame's trades. */
  readonly rings: RingMemory;
  /** For each run and rule, 1 if the rule has its symbol. Empty if no rule names symbols. */
  readonly applies: Uint8Array;
  readonly formulas: FormulaInput | undefined;
  /** For each row, its tick. Empty unless rows are wanted. */
  readonly rowTicks: Uint32Array;
  /** For each tick, its row. It is undefined until `rowsOfTicks` has made it. */
  tickRows: Int32Array | undefined;
}

/** What a walk found in some of a job's runs. It is valid until the same walker's next. */
export interface WalkResults {
  readonly runs: Uint32Array;
  /** For each of `runs` its first piece, and then the number of pieces. */
  readonly firstPieces: Uint32Array;
  /** By piece: a `TALLY`, the `QUOTE_BOOK` after it, and a `WINDOW_SUMS` for each window. */
  readonly tallies: StructArray;
  readonly quoteBooks: Float64Array;
  readonly sums: StructArray;
  /** `FINDING` structs, in no order. */
  readonly findings: StructArray;
  /** Laid out as `rowColumns` says. Only the rows of `runs` are set, and they may be kept. */
  readonly rows: Uint8Array | undefined;
  /** From a device: what the rows of all runs take from their ticks. It may be kept too. */
  readonly picked?: Uint8Array;
  /** Where `WANTS.TRACES`: by tick, a VWAP at the first of each stretch of `runs`, and otherwise zero. */
  readonly traces: Float64Array | undefined;
  /** If there are formulas. */
  readonly stepped: FormulaResults | undefined;
}

/** Asks for the quotes in force at each entry or exit that is due, for the open positions of a frame's symbols. */
export interface QuoteRequest {
  readonly maxQuoteAgeUs: number;
  /** By step. */
  readonly delaysUs: Float64Array;
  /** `SERIES` structs. */
  readonly series: Uint32Array;
  /** The pool of `OPEN_POSITION`s. A look-up writes only answers that no step has had, so it can be done again. */
  readonly positions: Float64Array;
}

export const seriesWordsOf = ({ delaysUs }: Pick<QuoteRequest, 'delaysUs'>): number =>
  SERIES.WORDS + delaysUs.length + (delaysUs.length & 1);

export const positionLengthOf = ({ delaysUs }: Pick<QuoteRequest, 'delaysUs'>): number =>
  OPEN_POSITION.DOUBLES + delaysUs.length * ANSWER.DOUBLES;

/** A request after its look-up: the positions have their answers, and the series count them. */
export type QuoteReply = Pick<QuoteRequest, 'series' | 'positions'>;

/** A device, or the CPU engine. A job holds all that it needs, so another walker can take over at any frame. */
export interface Walker {
  readonly info: EngineInfo;
  walk(job: Job, runs: Uint32Array): Promise<WalkResults>;
  /** `job` must be the one that it walked last. */
  lookUp(job: Job, asked: QuoteRequest): Promise<QuoteReply>;
}

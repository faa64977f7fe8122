import type { Frame } from '../market/frame.js';
import { Hours } from '../market/hours.js';
import type { EngineInfo } from '../market/rows.js';
import type { Records } from '../support/records.js';
import type { RingMemory } from './ring-memory.js';
import type { Settings } from './settings.js';
import { planWindows, type WindowPlan } from './window-plan.js';

/** A least gap and a least index. A row's *level* is the number of a rule's steps that it meets. */
export interface Step {
  readonly gapBps: number;
  readonly index: number;
}

/** What a walk needs to know of a rule on bargains. */
export interface WatchedRule {
  /** Rising. An ordinary rule has one, and a sweep one for each threshold. */
  readonly steps: readonly Step[];
  readonly symbols: ReadonlySet<string> | undefined;
  readonly maxTradeAgeUs: number;
  readonly allowPartial: boolean;
  readonly hours: string | undefined;
}

/** One rule on one window, by their positions in the plan. */
export interface Watcher {
  readonly rule: number;
  readonly window: number;
  /** Its position among a job's `gates`, if the rule has a `when`. */
  readonly gate: number | undefined;
}

/** What is computed for every frame. It is plain data, so that a thread can be given it. */
export interface WalkPlan extends Pick<Settings, 'windows' | 'session' | 'minTrades' | 'gapUnit' | 'kernel'> {
  /** How many of a CPU's threads share the symbols, if that was asked for. */
  readonly lanes?: number;
  readonly watchedRules: readonly WatchedRule[];
  /** By rule, and then by window. */
  readonly watchers: readonly Watcher[];
}

/** The parts of a plan that hang on the source's zone. */
export interface Schedule extends WindowPlan {
  /** By rule. */
  readonly hours: readonly Hours[];
}

export function scheduleOf(plan: WalkPlan, zone: string | undefined): Schedule {
  const hours = plan.watchedRules.map(({ hours }) => Hours.of(hours, zone));
  return { ...planWindows(plan, zone), hours };
}

/** A frame, with all the state that its symbols had before it. A walk changes none of it. */
export interface Job {
  readonly frame: Frame;
  readonly schedule: Schedule;
  /** The bits of `WANTS`. */
  readonly wants: number;
  /** A `RUN` for each run. */
  readonly runs: Records;
  /** A `STANDING` for each run, with its quotes. */
  readonly standings: Float64Array;
  /** For each exchange's code, its position among a standing's quotes. */
  readonly exchanges: Uint8Array;
  readonly exchangeCount: number;
  /** They hold this frame's trades too. */
  readonly rings: RingMemory;
  /** For each run and rule, 1 if the rule has its symbol. Empty if no rule names symbols. */
  readonly applies: Uint8Array;
  /** For each gate and tick, 1 if the rule's `when` holds. */
  readonly gates: Uint8Array;
  /** For each row, its tick. Empty unless rows are wanted. */
  readonly rowTicks: Uint32Array;
  /** Once `rowsOfTicks` has made it. */
  tickRows: Int32Array | undefined;
}

/** What a walk found in some of a job's runs. It is valid until the same walker's next. */
export interface Walked {
  readonly runs: Uint32Array;
  /** For each of `runs` its first piece, and then the number of pieces. */
  readonly firstPieces: Uint32Array;
  /** By piece: a `TALLY`, the `STANDING` after it, and a `WINDOW_SUMS` for each window. */
  readonly tallies: Records;
  readonly standings: Float64Array;
  readonly sums: Records;
  /** In no order. */
  readonly findings: Records;
  /** Laid out as `rowColumns` says. Only the rows of `runs` are set, and they may be kept. */
  readonly rows: Uint8Array | undefined;
}

/** Queries for the quotes in force, as `SERIES` and `QUERY` records. */
export interface Asked {
  readonly maxQuoteAgeUs: number;
  readonly series: Records;
  readonly queries: Records;
}

/** A device, or the CPU engine. It keeps nothing that a job lacks, so any other can take over at any frame. */
export interface Walker {
  readonly info: EngineInfo;
  walk(job: Job, runs: Uint32Array): Promise<Walked>;
  /** An `ANSWER` for each query, on the job that it walked last. */
  lookUp(job: Job, asked: Asked): Promise<Float64Array>;
}

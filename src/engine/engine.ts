import { Framer } from '../market/framer.js';
import {
  addSums,
  type EngineInfo,
  NO_SUMS,
  type RowTicks,
  type TickCounts,
  type WindowColumns,
  type WindowSums,
} from '../market/rows.js';
import type { Stage } from '../market/stage.js';
import type { TickBatch } from '../market/ticks.js';
import { addCounts } from '../support/counts.js';
import { AuditSample, agreeOnRun, answersOf } from './audit.js';
import { CPU_ENGINE, CpuWalker } from './cpu/cpu-walker.js';
import { Lanes, laneCount } from './cpu/lanes.js';
import { lookUpQuotes } from './cpu/quotes.js';
import { CrossCheck, slackOf } from './cross-check.js';
import { checkFormulas, type FormulaCheck } from './formula-check.js';
import type { FormulaState } from './formula-state.js';
import {
  BARGAINS,
  type FrameResults,
  INDEX_SUM,
  joinWalks,
  ROWS,
  runsLackingUnits,
  SUM_FIELDS,
  TROUBLES,
  VWAP_SUM,
} from './frame-results.js';
import {
  type Job,
  type QuoteReply,
  type QuoteRequest,
  type Schedule,
  scheduleOf,
  type WalkPlan,
  walkedCountOf,
} from './job.js';
import { JobMaker } from './job-maker.js';
import { NOT_FINITE, WANTS } from './kernel-structs.js';
import { PartialRows } from './partial-rows.js';
import type { QuoteBooks } from './quote-books.js';
import { joinRows } from './row-columns.js';
import type { Settings } from './settings.js';
import { type Share, Walkers } from './walkers.js';
import { checkZone } from './window-plan.js';

export interface EnginePlan extends Settings, WalkPlan {
  /** The bits of `WANTS` for what the run's outputs need. The engine adds those that it needs itself. */
  readonly wants: number;
}

/** A frame whose windows are computed and checked. It is valid until the next. */
export interface Evaluation {
  readonly job: Job;
  readonly results: FrameResults;
  readonly check: CrossCheck;
  /** Present if a device's formulas were audited. If they disagreed, the frame's results are the CPU's. */
  readonly formulaCheck?: FormulaCheck;
  /** Made only if they are wanted, or the cross-check needs them. */
  readonly rows: (RowTicks & { readonly windows: readonly WindowColumns[] }) | undefined;
}

const NO_EXTERNALS = new Float64Array(0);
const NO_RUNS = new Uint32Array(0);

/** Without formulas, sales or trades, nothing reads a bid's size or a trade's side. */
export function needsWholeTicks({
  wants,
  formulas,
  sellWindows,
}: Pick<EnginePlan, 'wants' | 'formulas' | 'sellWindows'>): boolean {
  return Boolean(wants & WANTS.WHOLE_TICKS || formulas || sellWindows?.length);
}

/** Ticks in, checked windows out. Take one batch at a time: `evaluate`, then any of the others, and then `end`. */
export class Engine {
  readonly walkers: Walkers;
  private readonly framer = new Framer();
  private readonly state: JobMaker;
  private readonly partialRows: PartialRows;
  private readonly auditSample: AuditSample;
  private readonly wants: number;
  private schedule: Schedule | undefined;
  private check: CrossCheck | undefined;
  private secondWalker: CpuWalker | undefined;
  private audited = new Set<number>();

  /** With no devices, the CPU engine does all the work. */
  constructor(
    private readonly plan: EnginePlan,
    devices: readonly Share[] = [],
  ) {
    const lanes = devices.length === 0 && laneCount(plan.lanes) > 1 ? new Lanes(plan) : undefined;
    this.walkers = new Walkers(plan, devices, lanes);
    this.state = new JobMaker(plan, lanes !== undefined);
    this.partialRows = new PartialRows(plan);
    this.auditSample = new AuditSample(plan.kernel === 'exact' ? plan.check : 'off', plan.formulas !== undefined);
    const forCheck = { all: WANTS.ROWS, sample: WANTS.SAMPLES, off: 0 }[plan.check];
    const forRows = plan.rows === 'trades' || plan.rows === 'all' ? WANTS.TRADE_ROWS : 0;
    this.wants = plan.wants | forCheck | forRows | (needsWholeTicks(plan) ? WANTS.WHOLE_TICKS : 0);
  }

  get info(): EngineInfo {
    return this.walkers.info;
  }

  get stages(): Stage[] {
    return [this.framer, ...this.state.stages];
  }

  /** After `evaluate`, they are those at the frame's end. */
  get quoteBooks(): QuoteBooks {
    return this.state.quoteBooks;
  }

  get formulaState(): FormulaState | undefined {
    return this.state.formulas;
  }

  /** `externals` holds the values of users' own indicators, for formulas that read them. */
  async evaluate(ticks: TickBatch, externals: Float64Array = NO_EXTERNALS): Promise<Evaluation> {
    checkZone(this.plan, ticks);
    this.schedule ??= scheduleOf(this.plan, ticks.zone);
    const wants = ticks.warmUp ? this.wants & ~(WANTS.BASELINES | WANTS.TRACES | WANTS.TIMELY_RANGE) : this.wants;
    const frame = this.framer.process(ticks);
    const picked = this.info === CPU_ENGINE ? NO_RUNS : this.auditSample.pick(frame);
    return this.settle(this.state.begin(frame, this.schedule, wants, externals, picked), picked);
  }

  /** What the CPU engine finds in some runs. It is valid until the next call. */
  async walkAgain({ job }: Pick<Evaluation, 'job'>, runs: Uint32Array): Promise<FrameResults> {
    this.secondWalker ??= new CpuWalker(this.plan, job.schedule);
    const withoutRows = { ...job, wants: job.wants & ~(WANTS.ROWS | WANTS.TRACES) };
    return joinWalks(job, [await this.secondWalker.walk(withoutRows, runs)], this.plan);
  }

  async lookUp({ job }: Evaluation, asked: QuoteRequest): Promise<QuoteReply> {
    const { audited } = this;
    const answered = await this.walkers.lookUp(job, asked);
    if (audited.size === 0) return answered;
    const again = { ...asked, positions: answered.positions };
    const [given, own] = [
      answersOf(asked, answered, audited),
      answersOf(asked, lookUpQuotes(job, again, audited), audited),
    ];
    if (given.length === own.length && given.every((value, at) => value === own[at])) return answered;
    this.walkers.distrust('the CPU finds other quotes in force');
    return lookUpQuotes(job, again);
  }

  /** Ends the frame, and gives what it came to with the cross-check's corrections. */
  end({ job, results, rows }: Evaluation): { counts: TickCounts; sums: WindowSums[] } {
    const { frame } = job;
    if (this.state.missed.hasMissed || this.plan.lateStartsUs) this.partialRows.mark(job, results, rows?.windows);
    this.state.rings.end(frame, job.schedule);
    const { otherQuotes, noQuotes, crossed } = results;
    const { ticks, late, newSymbols, timeRangeUs } = frame;
    const trades = frame.tradeStarts[frame.symbolIds.length];
    const skipped = noQuotes > 0 ? addCounts({ ...ticks.skipped }, { 'quote-condition': noQuotes }) : ticks.skipped;
    const offers = ticks.length - trades - otherQuotes - noQuotes;
    return {
      counts: { trades, offers, otherQuotes, late, crossed, timeRangeUs, newSymbols, skipped },
      sums: this.plan.windows.map((_, window) => sumsOf(results.sums, window, walkedCountOf(this.plan))),
    };
  }

  /** Resets the counts after another run's state was loaded. */
  countAfresh(): void {
    this.framer.countAfresh();
    this.state.formulas?.clearTallies();
  }

  close(): void {
    this.walkers.close();
  }

  /** Walks a job, and again if the results cannot be used. A walk changes no state, so repeating it is safe. */
  private async settle(first: Job, picked: Uint32Array): Promise<Evaluation> {
    let job = first;
    let walks = await this.walkers.walk(job);
    for (
      let tries = 0, lacking = walks.flatMap(runsLackingUnits);
      lacking.length > 0;
      lacking = walks.flatMap(runsLackingUnits)
    ) {
      if (tries++ === 1) this.walkers.distrust('it refuses asks that its units hold');
      job = this.state.withUnitsFor(job, lacking);
      walks = await this.walkers.walk(job);
    }
    const results = joinWalks(job, walks, this.plan);
    if (!(job.wants & WANTS.ROWS) && hasTrouble(results, NOT_FINITE))
      return this.settle(this.state.withRows(job), picked);

    const rows =
      job.wants & WANTS.ROWS
        ? joinRows(
            job,
            walks,
            this.plan.windows.map(({ label }) => label),
          )
        : undefined;
    if (this.check?.computedBy !== this.info) this.check = new CrossCheck(this.plan, job.schedule, this.info);
    this.check.process(job, results, rows?.windows);
    const { check } = this;
    const { agrees, formulaCheck } = await this.audit({ job, results, check }, picked);
    if (!agrees) {
      this.walkers.distrust(
        `the CPU finds other ${formulaCheck?.agrees === false ? 'values of formulas' : 'sums or signals'}`,
      );
      return { ...(await this.settle(job, NO_RUNS)), formulaCheck };
    }
    for (const walked of walks) {
      this.state.quoteBooks.end(job.frame, walked);
      if (walked.stepped) this.state.formulas?.end(job.frame, walked.runs, walked.stepped);
    }
    // Avoids an object spread, whose result changes shape as V8 warms up and so deoptimizes its readers.
    return { job, results, rows, check, formulaCheck };
  }

  /** Skips disputed runs: their rows are already corrected, and their signals will come from the CPU. */
  private async audit({ job, results, check }: Omit<Evaluation, 'rows'>, picked: Uint32Array) {
    const { plan, info } = this;
    const runs = info === CPU_ENGINE ? NO_RUNS : this.auditSample.withDecisive(picked, job.frame, results);
    this.audited = new Set(runs);
    if (runs.length === 0) return { agrees: true };
    const own = await this.walkAgain({ job }, runs);
    const formulaCheck = plan.formulas &&
      results.stepped &&
      own.stepped && { ...checkFormulas(plan.formulas, job, runs, results.stepped, own.stepped), device: info.device };
    const agrees = (run: number) => check.disputed.has(run) || agreeOnRun(results, own, run, plan, slackOf(plan, info));
    return { agrees: formulaCheck?.agrees !== false && runs.every(agrees), formulaCheck };
  }
}

function hasTrouble({ sums }: FrameResults, trouble: number): boolean {
  for (let at = TROUBLES; at < sums.length; at += SUM_FIELDS) if (sums[at] & trouble) return true;
  return false;
}

function sumsOf(ofRuns: Float64Array, window: number, windowCount: number): WindowSums {
  let [rows, bargains, vwapSum, indexSum] = [0, 0, 0, 0];
  for (let at = window * SUM_FIELDS; at < ofRuns.length; at += windowCount * SUM_FIELDS) {
    rows += ofRuns[at + ROWS];
    bargains += ofRuns[at + BARGAINS];
    vwapSum += ofRuns[at + VWAP_SUM];
    indexSum += ofRuns[at + INDEX_SUM];
  }
  return addSums(NO_SUMS, { rows, bargains, vwapSum, indexSum });
}

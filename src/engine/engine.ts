import { withDeadline } from '../market/deadline.js';
import { messageOf } from '../market/errors.js';
import type { EngineInfo, RowBatch, WindowColumns } from '../market/rows.js';
import type { Signal } from '../market/signal.js';
import type { TickBatch } from '../market/ticks.js';
import type { Backend, Computed } from './backend.js';
import { chooseBackend } from './choose-backend.js';
import { CpuBackend } from './cpu-backend.js';
import { CrossCheck, slackOf } from './cross-check.js';
import { type Digest, digestOf } from './digest.js';
import { Ledger } from './ledger.js';
import { PartialRows } from './partial-rows.js';
import type { Settings } from './settings.js';
import type { Step } from './step.js';
import { planWindows } from './window-plan.js';

/** A batch whose rows are computed and checked, while the ledger still holds what they were computed from. */
export interface Evaluation {
  readonly ticks: TickBatch;
  readonly step: Step;
  readonly results: readonly WindowColumns[];
  readonly check: CrossCheck;
  /** A sound device's value is at least this share of the true one. */
  readonly leastShare: number;
  /** Of the results as they stand, with the cross-check's corrections so far. */
  digest(): Digest;
}

export interface Finder {
  /** No signal has a smaller gap. */
  readonly minGapBps: number;
  find(evaluation: Evaluation): Signal[];
}

/** Ticks in, checked rows out: the ledger admits a batch, a back end evaluates it, and the CPU checks it. */
export class Engine {
  private ledger: Ledger | undefined;
  private checkedRows = 0;
  private readonly partialRows: PartialRows;

  constructor(
    private readonly settings: Settings,
    private backend: Backend,
  ) {
    this.partialRows = new PartialRows(settings.onNotice);
  }

  static async open(settings: Settings): Promise<Engine> {
    return new Engine(settings, await chooseBackend(settings));
  }

  get info(): EngineInfo {
    return this.backend.info;
  }

  /** Takes one batch at a time, in order. */
  async process(ticks: TickBatch, finder?: Finder): Promise<RowBatch> {
    this.ledger ??= new Ledger(planWindows(this.settings, ticks.zone), this.settings);
    const step = this.ledger.admit(ticks);
    const leastShare = 1 - slackOf(this.settings, this.info);
    const leastGapBps = (finder?.minGapBps ?? Number.POSITIVE_INFINITY) * leastShare;
    const { windows, digest: given } = await this.evaluate(step, leastGapBps);
    this.partialRows.mark(ticks, step, windows);
    const check = new CrossCheck(step, windows, this.info, this.settings, this.checkedRows);
    let latest = { corrections: 0, digest: given ?? digestOf(windows, leastGapBps) };
    const digest = (): Digest => {
      const corrections = check.divergences.length;
      if (corrections > latest.corrections) latest = { corrections, digest: digestOf(windows, leastGapBps) };
      return latest.digest;
    };
    check.run(digest());
    const signals = finder?.find({ ticks, step, results: windows, check, leastShare, digest }) ?? [];
    this.checkedRows += check.checked;
    const { length, symbols, symbolId, timeUs, bid, ask, askSize } = step.rows;
    return {
      length,
      symbols,
      symbolId,
      timeUs,
      bid,
      ask,
      askSize,
      ticks,
      windows,
      sums: digest().sums,
      signals,
      computedBy: this.info,
      counts: step.counts,
      checked: check.checked,
      divergences: check.divergences,
      gaps: ticks.gaps ?? [],
      warmUp: ticks.warmUp ?? false,
      backpressure: ticks.backpressure,
    };
  }

  close(): void {
    this.backend.close();
  }

  /** The ledger holds all state, so the CPU engine can redo the very batch on which a device failed. */
  private async evaluate(step: Step, leastGapBps: number): Promise<Computed> {
    if (this.info.engine === 'cpu') return this.backend.evaluate(step);
    const { deviceTimeoutMs, onNotice } = this.settings;
    try {
      return await withDeadline(this.backend.evaluate(step, leastGapBps), deviceTimeoutMs);
    } catch (error) {
      onNotice(
        `The device ${this.info.device} failed (${messageOf(error)}); the CPU engine goes on, with no row lost.`,
      );
      // The failed device is not closed: a call into a hung driver could block the event loop.
      this.backend = new CpuBackend(this.settings);
      return this.backend.evaluate(step);
    }
  }
}

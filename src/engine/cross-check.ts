import { formatUnits } from '../market/decimal.js';
import {
  branchName,
  type Divergence,
  type DivergenceKind,
  type EngineInfo,
  FLAGS,
  NO_ROW,
  type RowValues,
  type WindowColumns,
} from '../market/rows.js';
import { formatTime } from '../market/time.js';
import { arbitrate } from './arbiter.js';
import type { Digest } from './digest.js';
import { exactSums, type Result, RowCalculator, storeResult } from './row-calculator.js';
import type { Settings } from './settings.js';
import type { Step } from './step.js';

const DEFAULT_TOLERANCE = { f64: 1e-9, f32: 1e-4 };
/** The arbiter also sees this share of the checked rows on which device and CPU agree. */
const AUDIT_ONE_IN = 1024;

/** How far, relative to the truth, a sound device's value may lie. */
export function slackOf({ tolerance = 0 }: Settings, { precision }: EngineInfo): number {
  return Math.max(tolerance, DEFAULT_TOLERANCE[precision]);
}

/** Recomputes one batch's rows from the ledger's totals, and corrects and records those that differ. */
export class CrossCheck {
  checked = 0;
  readonly divergences: Divergence[] = [];
  private readonly tolerance: number;
  private readonly calculator: RowCalculator;
  /** So that no row counts twice, as a sample and as a signal. */
  private readonly done = new Set<number>();

  /** `checkedBefore` counts the rows checked in earlier batches, and sets which are audited. */
  constructor(
    private readonly step: Step,
    private readonly results: readonly WindowColumns[],
    private readonly computedBy: EngineInfo,
    private readonly settings: Settings,
    private readonly checkedBefore: number,
  ) {
    this.tolerance = settings.tolerance ?? DEFAULT_TOLERANCE[computedBy.precision];
    // The CPU engine would always agree with itself, so its doubles are held to big integers.
    this.calculator = new RowCalculator(settings, computedBy.engine === 'cpu');
  }

  /** Checks the rows that the mode asks for and, in every mode, those that are not finite. */
  run({ allFinite }: Digest): void {
    const { check } = this.settings;
    this.results.forEach((columns, window) => {
      if (check === 'all' || !allFinite[window]) {
        for (let row = 0; row < this.step.rows.length; row++)
          if (check === 'all' || !isFiniteRow(columns, row)) this.checkRow(window, row);
      }
      if (check === 'sample') for (const row of this.step.sampled) this.checkRow(window, row);
    });
  }

  /** The CPU's values for a row that a decision hangs on. They are valid until the next call. */
  confirm(window: number, row: number): Readonly<Result> {
    if (this.settings.check === 'sample') return this.checkRow(window, row);
    return this.calculator.calculate(this.step, this.step.plan.windows[window], row);
  }

  private checkRow(window: number, row: number): Result {
    const columns = this.results[window];
    const planned = this.step.plan.windows[window];
    const calculated = this.calculator.calculate(this.step, planned, row);
    if (calculated.branch === NO_ROW && columns.branch[row] === NO_ROW) return calculated;
    if (this.settings.check === 'sample') {
      const doneBefore = this.done.size;
      if (this.done.add(row * this.results.length + window).size === doneBefore) return calculated;
    }

    let expected: Result = calculated;
    let kind = this.compare(columns, row, expected);
    const audited = (this.checkedBefore + this.checked++) % AUDIT_ONE_IN === 0;
    if ((audited || kind === 'branch' || kind === 'tolerance') && expected.branch !== NO_ROW) {
      const { ask, askSize } = this.step.rows;
      expected = arbitrate(exactSums(this.step, planned, row), ask[row], askSize[row], this.settings.gapUnit);
      kind = this.compare(columns, row, expected);
    }
    if (kind) this.correct(kind, window, row, expected);
    return calculated;
  }

  private compare(columns: WindowColumns, row: number, expected: Result): DivergenceKind | undefined {
    if (!isFiniteRow(columns, row) || expected.bargainIndex > Number.MAX_VALUE) return 'overflow';
    if (columns.branch[row] !== expected.branch) return 'branch';
    const agrees =
      this.isClose(columns.vwap[row], expected.vwap) &&
      this.isClose(columns.gapBps[row], expected.gapBps) &&
      this.isClose(columns.bargainIndex[row], expected.bargainIndex);
    return agrees ? undefined : 'tolerance';
  }

  private isClose(actual: number, expected: number): boolean {
    return Math.abs(actual - expected) <= this.tolerance * Math.abs(expected);
  }

  private correct(kind: DivergenceKind, window: number, row: number, expected: Result): void {
    const columns = this.results[window];
    const deviceValues = valuesAt(columns, row);
    storeResult(expected, columns, row);
    columns.bargainIndex[row] = Math.min(expected.bargainIndex, Number.MAX_VALUE);
    columns.flag[row] |= FLAGS.indexOf(kind);

    const { rows, plan } = this.step;
    const { notional, volume, priceScale, sizeScale, trades } = exactSums(this.step, plan.windows[window], row);
    this.divergences.push({
      kind,
      time: formatTime(rows.timeUs[row]),
      symbol: rows.symbols[rows.symbolId[row]],
      window: columns.window,
      ask: rows.ask[row] || null,
      askSize: rows.askSize[row] || null,
      device: this.computedBy.device,
      precision: this.computedBy.precision,
      deviceValues,
      cpuValues: valuesAt(columns, row),
      sums: {
        priceTimesSize: formatUnits(notional, priceScale + sizeScale),
        size: formatUnits(volume, sizeScale),
        trades,
      },
    });
  }
}

function isFiniteRow({ vwap, gapBps, bargainIndex }: WindowColumns, row: number): boolean {
  // Zero times anything finite is zero, and NaN otherwise.
  return 0 * vwap[row] + 0 * gapBps[row] + 0 * bargainIndex[row] === 0;
}

function valuesAt(columns: WindowColumns, row: number): RowValues {
  const finite = (value: number): number | null => (Number.isFinite(value) ? value : null);
  return {
    vwap: finite(columns.vwap[row]),
    gapBps: finite(columns.gapBps[row]),
    bargainIndex: finite(columns.bargainIndex[row]),
    branch: branchName(columns.branch[row]),
  };
}

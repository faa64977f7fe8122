import { BRANCH_EXP, FLAGS, NO_ROW, type WindowColumns } from '../market/rows.js';

/** How a device's rows differ from the CPU engine's. Errors are relative. */
export class Comparison {
  rows = 0;
  bargains = 0;
  falseBargains = 0;
  missedBargains = 0;
  /** Any difference of branch, those two included. */
  wrongBranches = 0;
  /** Indexes too large for the device's floats. The engine has the CPU recompute such rows. */
  overflows = 0;
  worstVwapError = 0;
  /** Among the rows whose branch is right. */
  worstIndexError = 0;

  add(actual: readonly WindowColumns[] = [], expected: readonly WindowColumns[] = []): this {
    for (const [window, truth] of expected.entries()) {
      for (let row = 0; row < truth.branch.length; row++) this.addRow(actual[window], truth, row);
    }
    return this;
  }

  private addRow(actual: WindowColumns, truth: WindowColumns, row: number): void {
    const [branch, trueBranch] = [actual.branch[row], truth.branch[row]];
    if (branch !== trueBranch) {
      this.wrongBranches++;
      if (branch === BRANCH_EXP) this.falseBargains++;
      if (trueBranch === BRANCH_EXP) this.missedBargains++;
    }
    if (trueBranch === NO_ROW) return;
    this.rows++;
    this.worstVwapError = Math.max(this.worstVwapError, Math.abs(actual.vwap[row] / truth.vwap[row] - 1));
    if (trueBranch !== BRANCH_EXP) return;
    this.bargains++;
    if (branch !== BRANCH_EXP) return;
    if (FLAGS[actual.flag[row]] === 'overflow') this.overflows++;
    else
      this.worstIndexError = Math.max(
        this.worstIndexError,
        Math.abs(actual.bargainIndex[row] / truth.bargainIndex[row] - 1),
      );
  }
}

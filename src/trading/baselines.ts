import { withRoom } from '../support/arrays.js';

/** The mean markout of ordinary offers, by stratum and horizon. */
export class Baselines {
  /** A count and a sum for each. */
  private sums = new Float64Array(0);

  constructor(private readonly horizonCount: number) {}

  add(stratum: number, horizon: number, bps: number): void {
    if (Number.isNaN(bps)) return;
    const at = 2 * (stratum * this.horizonCount + horizon);
    if (at >= this.sums.length) this.sums = withRoom(this.sums, at + 2);
    this.sums[at]++;
    this.sums[at + 1] += bps;
  }

  /** NaN if there is none. */
  meanBps(stratum: number, horizon: number): number {
    const at = 2 * (stratum * this.horizonCount + horizon);
    return at < this.sums.length ? this.sums[at + 1] / this.sums[at] : Number.NaN;
  }
}

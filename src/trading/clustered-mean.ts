const GROUPS = 64;
/** Student's t at 97.5%, by degrees of freedom. Beyond these, a short series is within 0.01. */
const T_QUANTILES = [12.706, 4.303, 3.182, 2.776, 2.571];

/**
 * A mean whose interval allows for overlap. Time is cut into blocks one horizon long, so markouts can overlap
 * only within a block or with the next; the blocks, folded into 64 groups, are the units of the variance.
 */
export class ClusteredMean {
  count = 0;
  sum = 0;
  /** A count and a sum for each group. */
  private readonly groups = new Float64Array(2 * GROUPS);

  constructor(private readonly horizonUs: number) {}

  get mean(): number {
    return this.count > 0 ? this.sum / this.count : 0;
  }

  add(value: number, timeUs: number, times = 1): void {
    const group = Math.floor(timeUs / this.horizonUs) & (GROUPS - 1);
    this.groups[2 * group] += times;
    this.groups[2 * group + 1] += times * value;
    this.count += times;
    this.sum += times * value;
  }

  /** Undefined with fewer than three groups. */
  interval(): [low: number, high: number] | undefined {
    const { groups, mean } = this;
    const residual = (group: number): number => groups[2 * (group % GROUPS) + 1] - mean * groups[2 * (group % GROUPS)];
    let [used, own, withNext] = [0, 0, 0];
    for (let group = 0; group < GROUPS; group++) {
      used += Number(groups[2 * group] > 0);
      own += residual(group) ** 2;
      withNext += residual(group) * residual(group + 1);
    }
    if (used < 3) return undefined;
    const freedom = used - 1;
    const error = Math.sqrt(((own + 2 * Math.max(0, withNext)) * used) / freedom) / this.count;
    const margin = (T_QUANTILES[freedom - 1] ?? 1.96 + 2.372 / freedom + 3.2 / freedom ** 2) * error;
    return [mean - margin, mean + margin];
  }
}

import { withRoom } from '../../engine/scratch.js';
import { addCounts } from '../../market/counts.js';
import { ClusteredMean, type ClusteredSums } from './clustered-mean.js';
import { MedianSample, type Sampled } from './median-sample.js';
import type { Markout } from './position.js';
import type { LeftOutReason } from './settings.js';

/** What is absent could not be had: there were too few signals, or no baseline. */
export interface MarkoutSummary {
  readonly count: number;
  readonly meanBps: number;
  readonly medianBps?: number;
  /** The share of markouts above zero. */
  readonly hitRate?: number;
  /** Of the mean, at 95%. */
  readonly intervalBps?: readonly [low: number, high: number];
  readonly midMoveBps?: number;
  readonly spreadPaidBps?: number;
  /** The mean markout of ordinary offers of the same symbols, in the same half hours of the day. */
  readonly baselineBps?: number;
  readonly leftOut: Partial<Record<LeftOutReason, number>>;
}

/** What a summary is made from. It is plain data, and that of different symbols can be added up. */
export interface MarkoutSums {
  readonly values: ClusteredSums;
  readonly sample: Sampled;
  readonly leftOut: MarkoutSummary['leftOut'];
  readonly wins: number;
  readonly withMid: { readonly count: number; readonly moveSum: number; readonly markoutSum: number };
  readonly baseline: { readonly count: number; readonly sum: number };
}

/** The markouts of some signals at one horizon. */
export class MarkoutStatistics {
  private readonly values: ClusteredMean;
  private readonly sample: MedianSample;
  private readonly leftOut: MarkoutSummary['leftOut'] = {};
  private wins = 0;
  private readonly withMid = { count: 0, moveSum: 0, markoutSum: 0 };
  /** How many markouts each stratum has, from `firstStratum` on. */
  private weights = new Uint32Array(0);

  /** The median is exact up to `medianLimit` markouts, and of a sample beyond. */
  constructor(
    horizonUs: number,
    medianLimit: number,
    private readonly firstStratum: number,
  ) {
    this.values = new ClusteredMean(horizonUs);
    this.sample = new MedianSample(medianLimit);
  }

  add(markout: Markout | LeftOutReason, clockUs: number, stratum: number, serial: number): void {
    if (typeof markout === 'string') {
      this.leftOut[markout] = (this.leftOut[markout] ?? 0) + 1;
      return;
    }
    this.values.add(markout.bps, clockUs);
    this.sample.add(markout.bps, serial);
    this.wins += Number(markout.bps > 0);
    this.weights = withRoom(this.weights, stratum - this.firstStratum + 1);
    this.weights[stratum - this.firstStratum]++;
    if (Number.isNaN(markout.midMoveBps)) return;
    this.withMid.count++;
    this.withMid.moveSum += markout.midMoveBps;
    this.withMid.markoutSum += markout.bps;
  }

  /** `baselineOf` gives a stratum's mean, or NaN. */
  sums(baselineOf: (stratum: number) => number): MarkoutSums {
    const { values, sample, leftOut, wins, withMid } = this;
    const baseline = { count: 0, sum: 0 };
    this.weights.forEach((weight, index) => {
      const baselineBps = weight > 0 ? baselineOf(this.firstStratum + index) : Number.NaN;
      if (Number.isNaN(baselineBps)) return;
      baseline.sum += weight * baselineBps;
      baseline.count += weight;
    });
    return { values, sample, leftOut, wins, withMid, baseline };
  }
}

export function summariseMarkouts(parts: readonly MarkoutSums[], horizonUs: number, costBps: number): MarkoutSummary {
  const values = new ClusteredMean(horizonUs);
  const sample = new MedianSample(parts[0].sample.limit);
  const leftOut: MarkoutSummary['leftOut'] = {};
  const withMid = { count: 0, moveSum: 0, markoutSum: 0 };
  const baseline = { count: 0, sum: 0 };
  let wins = 0;
  for (const part of parts) {
    values.addAll(part.values);
    sample.addAll(part.sample);
    addCounts(leftOut, part.leftOut);
    addCounts(withMid, part.withMid);
    addCounts(baseline, part.baseline);
    wins += part.wins;
  }
  const known = (value: number): number | undefined => (Number.isFinite(value) ? value : undefined);
  return {
    count: values.count,
    meanBps: values.mean,
    medianBps: known(sample.median),
    hitRate: known(wins / values.count),
    intervalBps: values.interval(),
    midMoveBps: known(withMid.moveSum / withMid.count),
    spreadPaidBps: known((withMid.moveSum - withMid.markoutSum) / withMid.count - costBps),
    baselineBps: known(baseline.sum / baseline.count),
    leftOut: Object.fromEntries(Object.entries(leftOut).sort()),
  };
}

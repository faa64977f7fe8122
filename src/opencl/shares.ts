import { checkShape } from '../support/shape.js';
import { COSTS } from './shapes.js';

/** What a job costs on one device. */
export interface Cost {
  /** Paid for any share at all. */
  readonly fixedMs: number;
  /** For the whole job, and in proportion for a share. */
  readonly workMs: number;
}

/** A smaller gain is lost in the noise of the measurements, and in the work of splitting. */
const LEAST_GAIN = 0.05;

/** When all these devices end, given shares that make them end together. */
function finishMs(costs: readonly Cost[]): number {
  const speed = costs.reduce((sum, { workMs }) => sum + 1 / workMs, 0);
  const togetherMs = costs.reduce((sum, { fixedMs, workMs }) => sum + fixedMs / workMs, 1) / speed;
  return Math.max(togetherMs, ...costs.map(({ fixedMs }) => fixedMs));
}

/** Each device's share of a job, such that all end together. A device that would not shorten the job gets none. */
export function shareOut(costs: readonly Cost[]): { shares: number[]; predictedMs: number } {
  checkShape(costs, COSTS, 'shareOut', 'costs');
  const [fastest, ...others] = [...costs.keys()].sort((a, b) => finishMs([costs[a]]) - finishMs([costs[b]]));
  const used = [fastest];
  let predictedMs = finishMs([costs[fastest]]);
  for (const index of others) {
    const withItMs = finishMs([...used, index].map((member) => costs[member]));
    if (predictedMs - withItMs < LEAST_GAIN * (predictedMs - costs[fastest].fixedMs)) continue;
    used.push(index);
    predictedMs = withItMs;
  }
  const shares = costs.map(({ fixedMs, workMs }, index) =>
    used.includes(index) ? (predictedMs - fixedMs) / workMs : 0,
  );
  return { shares, predictedMs };
}

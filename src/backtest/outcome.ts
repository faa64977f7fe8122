import type { Divergence, EngineInfo, WindowSums } from '../market/rows.js';
import type { Counted } from '../market/totals.js';
import type { Scores } from './markouts/scores.js';

/** What some symbols' ticks came to, as plain data. */
export interface Outcome {
  readonly engine: EngineInfo;
  readonly totals: Counted;
  readonly warmUpTicks: number;
  readonly windows: readonly WindowSums[];
  readonly divergences: readonly Divergence[];
  readonly scores: Scores;
}

export const KEPT_DIVERGENCES = 20;

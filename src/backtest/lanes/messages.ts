import type { TickBatch, TickColumns } from '../../market/ticks.js';
import type { Outcome } from '../outcome.js';
import type { PipelineOptions } from '../run-pipeline.js';

type Sent = Exclude<keyof PipelineOptions, `on${string}` | 'indicators' | 'values' | 'threads'>;

/** A record, so that the compiler notices an option that is missing here. */
const SENT: Record<Sent, true> = {
  windows: true,
  session: true,
  minTrades: true,
  gapUnit: true,
  rows: true,
  engine: true,
  device: true,
  precision: true,
  kernel: true,
  check: true,
  tolerance: true,
  maxHistoryMb: true,
  ringSlots: true,
  deviceTimeoutMs: true,
  rules: true,
  horizons: true,
  latency: true,
  costBps: true,
  maxQuoteAge: true,
  bySymbol: true,
};

/** The caller's object may hold anything else, which could not go to a thread. */
export function optionsForLane(options: PipelineOptions): PipelineOptions {
  return Object.fromEntries(Object.keys(SENT).map((name) => [name, options[name as Sent]]));
}

/** A lane is sent its options, then these, and then null. */
export interface Dealt extends Pick<TickBatch, 'zone' | 'skipped'> {
  readonly ticks: TickColumns;
  readonly newSymbols: readonly string[];
}

/** A lane sends each batch's buffer back, and ends with an outcome or a failure. */
export type Reply =
  | { readonly buffer: ArrayBuffer }
  | { readonly notice: string }
  | { readonly outcome: Outcome }
  | { readonly failure: Error; readonly isInputError: boolean };

import type { TickBatch, TickColumns } from '../../market/ticks.js';
import type { Outcome } from '../run-pipeline.js';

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

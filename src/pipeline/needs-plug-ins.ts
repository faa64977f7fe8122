import type { PlugInOptions } from '../indicators/options.js';
import type { Rule } from '../signals/rules.js';

/** It stands apart from the pipeline and its plug-ins, so that asking loads neither. */
export function needsPlugIns({ indicators, values }: PlugInOptions, rules: readonly Rule[]): boolean {
  return Boolean(indicators?.length) || values !== undefined || rules.some(({ when }) => when.length > 0);
}

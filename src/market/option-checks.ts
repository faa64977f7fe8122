import { InputError } from '../support/errors.js';

export function checkSizeMultiplier(multiplier = 1): void {
  if (!(multiplier >= 1e-12 && multiplier <= 1e12))
    throw new InputError(`--quote-size-multiplier must be from 1e-12 to 1e12, not ${multiplier}.`);
}

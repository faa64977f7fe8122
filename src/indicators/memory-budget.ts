import { InputError } from '../support/errors.js';

/** The bound on the history that a run's indicators hold between them. */
export class MemoryBudget {
  private usedBytes = 0;

  constructor(private readonly maxMb: number) {}

  take(bytes: number): void {
    this.usedBytes += bytes;
    if (this.usedBytes <= this.maxMb * 2 ** 20) return;
    throw new InputError(
      `The indicators' windows need more than ${this.maxMb} MB; use shorter ones, or raise --max-history-mb.`,
    );
  }
}

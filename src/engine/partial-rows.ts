import { MissedTime } from '../market/missed-time.js';
import { NO_ROW, PARTIAL, type WindowColumns } from '../market/rows.js';
import type { TickBatch } from '../market/ticks.js';
import type { Step } from './step.js';

/** Marks the rows whose window lacks trades that the feed missed, and tells of each window once for each loss. */
export class PartialRows {
  private readonly missed = new MissedTime();
  private readonly toldUs = new Map<string, number>();

  constructor(private readonly onNotice: (notice: string) => void) {}

  mark(ticks: TickBatch, { plan, rows, clockUs }: Step, results: readonly WindowColumns[]): void {
    this.missed.add(ticks);
    if (this.missed.revision === 0) return;
    for (const window of plan.spanned) {
      const { branch, flag } = results[plan.windows.indexOf(window)];
      for (let row = 0; row < rows.length; row++) {
        const [symbol, startUs] = [rows.symbols[rows.symbolId[row]], window.startUs(clockUs[row])];
        if (branch[row] === NO_ROW || !this.missed.isPartial(symbol, startUs, clockUs[row])) continue;
        flag[row] |= PARTIAL;
        if (!ticks.warmUp && !(startUs <= (this.toldUs.get(window.label) ?? Number.NaN)))
          this.tell(window.label, clockUs[row]);
      }
    }
  }

  private tell(window: string, clockUs: number): void {
    this.toldUs.set(window, clockUs);
    this.onNotice(
      `The window ${window} is partial: it lacks over a minute of trades that the server missed, so it raises no alert until it starts after them. Start the server before the window does, or give it those ticks with --warm-up; --allow-partial alerts all the same.`,
    );
  }
}

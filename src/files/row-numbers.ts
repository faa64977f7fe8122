/**
 * Which line or row each tick of a batch came from, for messages. Most ticks follow their row's predecessor,
 * so it notes only where they do not: as pairs of a tick's index and its row, both from zero.
 */
export class RowNumbers {
  private marks: number[] = [];
  private offset = 0;

  /** Before a row is read; `tick` is the index that its tick would get. */
  note(tick: number, row: number): void {
    if (row - tick === this.offset) return;
    const { marks } = this;
    this.offset = row - tick;
    if (marks.length > 0 && marks[marks.length - 2] === tick) marks[marks.length - 1] = row;
    else marks.push(tick, row);
  }

  /** Ends a batch. The marks are plain data, which a thread can send. */
  take(): number[] {
    const { marks } = this;
    this.marks = [];
    this.offset = 0;
    return marks;
  }
}

/** The row of a tick, from the marks of its batch. */
export function rowOfTick(marks: readonly number[], tick: number): number {
  let [low, high] = [0, marks.length / 2];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (marks[2 * middle] <= tick) low = middle + 1;
    else high = middle;
  }
  const row = low === 0 ? tick : marks[2 * low - 1] + tick - marks[2 * low - 2];
  // A row may give several ticks.
  return 2 * low < marks.length ? Math.min(row, marks[2 * low + 1] - 1) : row;
}

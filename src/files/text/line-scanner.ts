import { InputError } from '../../market/errors.js';
import type { SkipCounts, TickColumns } from '../../market/ticks.js';
import { Assembler, FileError } from '../layouts/assembler.js';
import type { Listing } from '../layouts/markets.js';
import { RowNumbers } from '../row-numbers.js';
import type { Block } from './blocks.js';
import { isIgnorable, LINE_TOO_LONG, MAX_LINE_BYTES } from './fields.js';
import type { TextDialect } from './text-dialect.js';

/** What one block held. It is plain data, so that a worker thread can send it. */
export interface Scanned {
  /** Symbol ids are the scanner's own. */
  readonly columns: TickColumns;
  /** The names of the ids that this block added. */
  readonly newSymbols: readonly string[];
  readonly listings: readonly Listing[];
  readonly skipped: SkipCounts;
  /** The lines that were read. A problem is in the one after them. */
  readonly lines: number;
  /** The lines of its ticks, from `RowNumbers`. */
  readonly lineMarks: readonly number[];
  readonly problem?: { readonly column: number; readonly reason: string; readonly canSkip: boolean };
}

/** Reads blocks line by line. A format gives the plain way to read a line, and may add a fast one. */
export abstract class LineScanner {
  protected readonly assembler: Assembler;
  /** Where a fault in the current line lies, or -1. */
  protected column = -1;
  protected lines = 0;
  protected readonly lineNumbers = new RowNumbers();
  private reportedSymbols = 0;

  constructor(protected readonly dialect: TextDialect) {
    this.assembler = new Assembler(dialect);
  }

  scan(block: Block): Scanned {
    this.lines = 0;
    return this.result(this.scanLines(Buffer.from(block.memory), block.start, block.end, block));
  }

  /** Reads some of a block's lines into the assembler, and stops at a problem. */
  protected scanLines(bytes: Buffer, from: number, to: number, block: Block): Scanned['problem'] {
    for (let start = this.scanUsualLines(bytes, from, to); start < to; ) {
      const end = bytes.indexOf(this.dialect.newline, start);
      this.lineNumbers.note(this.assembler.builder.length, this.lines);
      const problem = this.tryLine(bytes, start, end, block.unterminated && end === block.end - 1);
      if (problem) return problem;
      this.lines++;
      start = this.scanUsualLines(bytes, end + 1, to);
    }
    return undefined;
  }

  protected result(problem: Scanned['problem']): Scanned {
    const { symbols, skipped, zone: _, ...columns } = this.assembler.builder.take();
    const newSymbols = symbols.slice(this.reportedSymbols);
    this.reportedSymbols = symbols.length;
    const listings = this.assembler.markets?.takeListings() ?? [];
    return { columns, newSymbols, listings, skipped, lines: this.lines, lineMarks: this.lineNumbers.take(), problem };
  }

  /** The fast way: reads and counts lines for as long as they are usual, and returns where the next starts. */
  protected scanUsualLines(_bytes: Buffer, start: number, _end: number): number {
    return start;
  }

  /** The plain way. It throws an `InputError` for a bad row. */
  protected abstract readLine(line: string, unterminated: boolean): void;

  private tryLine(bytes: Buffer, start: number, end: number, unterminated: boolean): Scanned['problem'] {
    this.column = -1;
    try {
      if (end - start > MAX_LINE_BYTES) throw new FileError(LINE_TOO_LONG);
      const line = bytes.toString('utf8', start, end);
      if (!isIgnorable(line)) this.readLine(line, unterminated);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      if (this.assembler.skipsBadRow(error)) return undefined;
      return { column: this.column, reason: error.message, canSkip: !(error instanceof FileError) };
    }
    return undefined;
  }
}

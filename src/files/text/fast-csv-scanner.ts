import { MAX_DIGITS, MAX_PLACES, POWERS_OF_TEN } from '../../market/decimal.js';
import { InputError } from '../../market/errors.js';
import type { TickColumns } from '../../market/ticks.js';
import { TIME_NEEDS } from '../layouts/assembler.js';
import { ASK, ASK_SIZE, BID, FOR_HOST, PRICE, ROLES, TIME, UNUSED } from '../layouts/layout.js';
import type { Block } from './blocks.js';
import { CsvScanner } from './csv-scanner.js';
import { MAX_LINE_BYTES, splitFields } from './fields.js';
import type { Scanned } from './line-scanner.js';
import { TimeScanner } from './time-scanner.js';
import { TokenCache } from './token-cache.js';

const [QUOTE_MARK, HASH, SPACE, RETURN, ZERO] = [...'"# \r0'].map((character) => character.charCodeAt(0));
const UNUSUAL = -1;
const LEARNING_BYTES = 1 << 18;

/**
 * Bytes to exact decimal columns, with no strings in between. A field that it cannot read goes through a
 * string, and a line that is not a plain row goes to `CsvScanner`, so it needs no errors of its own.
 */
export class FastCsvScanner extends CsvScanner {
  private readonly roles = Int8Array.from(this.dialect.roles);
  private readonly separator = (this.dialect.separator as string).charCodeAt(0);
  private readonly newline = this.dialect.newline.charCodeAt(0);
  readonly decimalMark = this.findDecimalMark();
  private readonly shifts = Uint8Array.from(
    ROLES,
    (_, role) => ([PRICE, BID, ASK].includes(role) && this.dialect.priceShift) || 0,
  );
  private readonly endsField = Uint8Array.from({ length: 256 }, (_, byte) =>
    Number(byte === this.separator || byte === this.newline || byte === RETURN),
  );
  private readonly times = new TimeScanner(this.dialect.timeFormat);
  readonly tokens = ROLES.map(
    (_, role) => new TokenCache((bytes, start, end) => this.readField(role, bytes, start, end)),
  );
  /** What each role holds where the file has no column for it. */
  readonly absentValues = this.assembler.values.slice(0, ROLES.length);
  /** In the last call of `complete`. */
  linesLeftToHost = 0;
  private lineStart = 0;

  /** Meets the symbols and other words of a block's first lines, and returns the lines per byte. It gives no ticks. */
  learn({ memory, start, end }: Block): number {
    this.lines = 0;
    const stop = this.scanUsualLines(Buffer.from(memory), start, Math.min(end, start + LEARNING_BYTES));
    this.assembler.builder.take();
    this.lineNumbers.take();
    return this.lines / Math.max(1, stop - start);
  }

  /** Takes what a `DeviceParser` made of a block, and reads the lines that it left. */
  complete(block: Block, parsed: TickColumns): Scanned {
    this.linesLeftToHost = 0;
    if (this.assembler.markets?.knowsAll(parsed, parsed.length) === false) return this.scan(block);
    this.lines = parsed.length;
    if (!parsed.kind.includes(FOR_HOST)) return { ...this.result(undefined), columns: parsed };

    const bytes = Buffer.from(block.memory);
    for (let line = 0; line < parsed.length; line++) {
      if (parsed.kind[line] !== FOR_HOST) {
        this.lineNumbers.note(this.assembler.builder.length, line);
        this.assembler.builder.addFrom(parsed, line, parsed.symbolId[line]);
        continue;
      }
      // Such a line has its offset in place of a symbol.
      const start = block.start + parsed.symbolId[line];
      this.linesLeftToHost++;
      this.lines = line;
      const problem = this.scanLines(bytes, start, start + 1, block);
      if (problem) return this.result(problem);
    }
    this.lines = parsed.length;
    return this.result(undefined);
  }

  protected override scanUsualLines(bytes: Buffer, start: number, end: number): number {
    const view = new DataView(bytes.buffer);
    this.lineStart = start;
    try {
      while (this.lineStart < end) {
        const next = this.scanLine(bytes, view, this.lineStart);
        if (next === UNUSUAL || next - this.lineStart > MAX_LINE_BYTES) break;
        this.lineNumbers.note(this.assembler.builder.length, this.lines);
        this.assembler.addRow();
        this.lines++;
        this.lineStart = next;
      }
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
    }
    return this.lineStart;
  }

  /** Puts one row into the assembler's values, and returns where the next line starts. */
  private scanLine(bytes: Buffer, view: DataView, lineStart: number): number {
    const { roles, separator, endsField, decimalMark } = this;
    const { values } = this.assembler;
    const first = bytes[lineStart] === QUOTE_MARK ? bytes[lineStart + 1] : bytes[lineStart];
    // Perhaps a comment, a blank line or a byte order mark.
    if (first === HASH || first <= SPACE || first > 127) return UNUSUAL;

    let position = lineStart;
    for (let column = 0; column < roles.length; column++) {
      if (column > 0 && bytes[position++] !== separator) return UNUSUAL;
      const role = roles[column];
      const start = position;
      if (role === UNUSED) position = this.fieldEnd(bytes, start);
      else if (role <= ASK_SIZE) {
        let mantissa = 0;
        let places = 0;
        let byte = bytes[position];
        for (; (byte - ZERO) >>> 0 <= 9; byte = bytes[++position]) mantissa = mantissa * 10 + (byte - ZERO);
        if (byte === decimalMark && position > start) {
          const point = position;
          for (byte = bytes[++position]; (byte - ZERO) >>> 0 <= 9; byte = bytes[++position])
            mantissa = mantissa * 10 + (byte - ZERO);
          places = position - point - 1;
        }
        places += this.shifts[role];
        if (endsField[byte] && position - start <= MAX_DIGITS && places <= MAX_PLACES) {
          // Both are exact, so the quotient is the double nearest to the decimal.
          values[role] = places === 0 ? mantissa : mantissa / POWERS_OF_TEN[places];
        } else {
          position = this.fieldEnd(bytes, start);
          values[role] = this.readField(role, bytes, start, position);
        }
      } else if (role === TIME) position = this.scanTime(bytes, view, start);
      else {
        position = this.fieldEnd(bytes, start);
        values[role] = this.tokens[role].valueOf(bytes, view, start, position);
      }
    }
    if (bytes[position] === RETURN && this.newline !== RETURN) position++;
    return bytes[position] === this.newline ? position + 1 : UNUSUAL;
  }

  private scanTime(bytes: Buffer, view: DataView, start: number): number {
    const { times } = this;
    const { values } = this.assembler;
    let end = times.scan(bytes, view, start);
    if (end >= 0 && this.endsField[bytes[end]]) {
      values[TIME] = times.timeUs;
      values[TIME_NEEDS] = times.needs;
    } else {
      end = this.fieldEnd(bytes, start);
      values[TIME] = this.readField(TIME, bytes, start, end);
      times.learn(bytes.subarray(start, end), values[TIME], values[TIME_NEEDS]);
    }
    return end;
  }

  private fieldEnd(bytes: Buffer, start: number): number {
    const { endsField } = this;
    let position = bytes[start] === QUOTE_MARK || bytes[start] === SPACE ? this.quotedEnd(bytes, start) : start;
    while (!endsField[bytes[position]]) position++;
    return position;
  }

  /** Past the closing quote, if the field has quotes. */
  private quotedEnd(bytes: Buffer, start: number): number {
    let position = start;
    while (bytes[position] === SPACE) position++;
    if (bytes[position] !== QUOTE_MARK) return position;
    while (bytes[position] === QUOTE_MARK) {
      do position++;
      while (bytes[position] !== QUOTE_MARK && bytes[position] !== this.newline);
      if (bytes[position++] === this.newline) throw new InputError('unclosed quote');
    }
    while (bytes[position] === SPACE) position++;
    if (!this.endsField[bytes[position]]) throw new InputError('text after a closing quote');
    return position;
  }

  private readField(role: number, bytes: Buffer, start: number, end: number): number {
    return this.assembler.read(
      role,
      splitFields(bytes.toString('utf8', start, end), this.dialect.separator as string)[0],
    );
  }

  /** Where commas are both, a decimal comma can stand only inside quotes. */
  private findDecimalMark(): number {
    if (this.dialect.decimalMark !== 'comma') return '.'.charCodeAt(0);
    return this.dialect.separator === ',' ? -1 : ','.charCodeAt(0);
  }
}

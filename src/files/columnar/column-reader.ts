import { InputError } from '../../market/errors.js';
import type { TickBatch } from '../../market/ticks.js';
import { isSupportedTime } from '../../market/time.js';
import { Assembler, columnPlace, FileError, rowError, TIME_NEEDS } from '../layouts/assembler.js';
import type { Dialect } from '../layouts/dialect.js';
import { FOR_HOST, TIME, UNUSED } from '../layouts/layout.js';
import type { Listing } from '../layouts/markets.js';
import { RowNumbers } from '../row-numbers.js';
import type { Column } from './column.js';
import type { Part } from './table.js';
import { TileConverter } from './tile-converter.js';

const BATCH_ROWS = 65_536;

export interface ColumnBatch extends TickBatch {
  /** The symbols whose market it is the first to show. */
  readonly listings: readonly Listing[];
  /** Within its part. */
  readonly firstRow: number;
  /** The rows of its ticks, from `RowNumbers`. */
  readonly rowMarks: readonly number[];
}

export function usedPositions(roles: readonly number[]): number[] {
  return roles.flatMap((role, position) => (role === UNUSED ? [] : [position]));
}

/** Turns the columns of an Arrow or Parquet file into ticks, whose symbol ids are its own. */
export class ColumnReader {
  /** The positions of the columns that are read. */
  readonly used: readonly number[];
  private readonly roles: readonly number[];
  private readonly assembler: Assembler;
  private readonly converter: TileConverter;
  private readonly rowNumbers = new RowNumbers();

  constructor(readonly dialect: Dialect) {
    this.used = usedPositions(dialect.roles);
    this.roles = this.used.map((position) => dialect.roles[position]);
    this.assembler = new Assembler(dialect);
    this.converter = new TileConverter(this.assembler, this.roles);
  }

  /** The part has the columns of `used`. One with no rows gives one empty batch. */
  *read({ columns, rowCount }: Part, rowsBefore: number): Generator<ColumnBatch> {
    const { builder, markets } = this.assembler;
    const { tileLength } = this.converter;
    let start = 0;
    do {
      const end = Math.min(rowCount, start + BATCH_ROWS);
      builder.expect(end - start);
      for (let first = start; first < end; first += tileLength)
        this.addTile(columns, first, Math.min(end, first + tileLength), rowsBefore);
      yield {
        ...builder.take(),
        listings: markets?.takeListings() ?? [],
        firstRow: start,
        rowMarks: this.rowNumbers.take(),
      };
      start += BATCH_ROWS;
    } while (start < rowCount);
  }

  private addTile(columns: readonly Column[], start: number, end: number, rowsBefore: number): void {
    const { builder, markets } = this.assembler;
    const { ticks } = this.converter;
    this.rowNumbers.note(builder.length, start % BATCH_ROWS);
    const rowsForHost = this.converter.convert(columns, start, end);
    const hasNewListing = markets?.knowsAll(ticks, end - start) === false;
    if (rowsForHost === 0 && !hasNewListing) builder.addAll(ticks, end - start);
    else {
      for (let index = 0; index < end - start; index++) {
        this.rowNumbers.note(builder.length, (start % BATCH_ROWS) + index);
        if (hasNewListing || ticks.kind[index] === FOR_HOST) this.addRow(columns, start + index, index, rowsBefore);
        else builder.addFrom(ticks, index, ticks.symbolId[index]);
      }
    }
  }

  /** A value that the converter could not give is read from its text, which raises its error in its row's turn. */
  private addRow(columns: readonly Column[], row: number, index: number, rowsBefore: number): void {
    const { assembler, converter } = this;
    const { values, dialect } = assembler;
    let at = 0;
    try {
      for (; at < columns.length; at++) {
        const role = this.roles[at];
        const value = converter.values[role][index];
        const isRead = role === TIME ? isSupportedTime(value) : !Number.isNaN(value);
        if (role === TIME) values[TIME_NEEDS] = columns[at].times?.needs ?? 0;
        values[role] = isRead ? value : assembler.read(role, columns[at].text(row), columns[at].isNumber);
      }
      assembler.addRow();
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      if (assembler.skipsBadRow(error)) return;
      const place = `row ${rowsBefore + row + 1}${columnPlace(dialect, this.used[at] ?? -1)}`;
      throw rowError(dialect, place, error.message, !(error instanceof FileError));
    }
  }
}

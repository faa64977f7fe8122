import { roundDecimal } from '../../market/decimal.js';
import { BUY, QUOTE, SELL, TRADE } from '../../market/ticks.js';
import { isSupportedTime } from '../../market/time.js';
import { UTC } from '../../market/zone.js';
import { InputError } from '../../support/errors.js';
import { TIME_NEEDS } from '../layouts/assembler.js';
import { hasPlainRows } from '../layouts/dialect.js';
import { CONDITION, isDecimalRole, ROLES, SYMBOL, TAPE, TIME, UNUSED } from '../layouts/layout.js';
import { FIRST_MARKET } from '../layouts/markets.js';
import { ROW_TYPES } from '../layouts/row-types.js';
import { NEEDS_ZONE } from '../layouts/times.js';
import { type Problem, Scanner } from '../scan/scanner.js';
import {
  COLUMN_TOO_SHORT,
  type Column,
  countToUs,
  halvesOf,
  integerAt,
  isValid,
  type PackedTexts,
  slotOf,
  US_PER_UNIT,
  VIEW_BYTES,
  VIEW_WORDS,
} from './column.js';
import type { RowGroup, RowRange, TableBlock } from './table.js';

const { buy: BUY_TYPE, sell: SELL_TYPE } = ROW_TYPES;
/** A tile's numbers fit a core's cache. It is no power of two, so that its columns do not compete for the same lines. */
const TILE_ROWS = 520;
/**
 * A column of values for each role. NaN marks a field that must be read from its text, so that any error comes in row
 * order. All scanners share the tile, since V8 compiles tighter loops over constant arrays.
 */
const TILE = ROLES.map(() => new Float64Array(TILE_ROWS));
const [PRICES, SIZES, BIDS, BID_SIZES, ASKS, ASK_SIZES, TIMES_US, , SYMBOLS, TYPES, EXCHANGES, SIDES] = TILE;
/** Not zero where a row has a condition, a correction or the like. */
const MARKS = new Float64Array(TILE_ROWS);

export function usedPositions(roles: readonly number[]): number[] {
  return roles.flatMap((role, position) => (role === UNUSED ? [] : [position]));
}

/**
 * Turns the columns of an Arrow or Parquet file into ticks, as kernels/scan/arrow.cl does on a device. It reads a tile
 * a column at a time, and then adds its rows.
 */
export class TableScanner extends Scanner<TableBlock> {
  /** The positions of the columns that are read, which are those that a block has. */
  readonly used = usedPositions(this.dialect.roles);
  readonly roles = this.used.map((position) => this.dialect.roles[position]);
  /** By role, the latest. */
  private readonly dictionaries: { readonly texts: PackedTexts; readonly values: Float64Array }[] = [];

  /** Whether these columns' values can make ticks as they are, with no zone, date or multiplier to apply. */
  isDirect(columns: readonly Column[]): boolean {
    const { zone } = this.dialect;
    const needs = columns[this.roles.indexOf(TIME)].times?.needs;
    const hasMoments = needs === 0 || (needs === NEEDS_ZONE && zone === UTC);
    return hasMoments && hasPlainRows(this.dialect);
  }

  /** Reads the tokens of a group's first rows into the token table, for the kernel. It gives no ticks. */
  learn({ columns, rowCount }: RowGroup): void {
    this.scanTile(columns, 0, Math.min(rowCount, TILE_ROWS), false);
    this.assembler.builder.take();
  }

  protected scanAll({ ranges, rowCount, skipped }: TableBlock): Problem | undefined {
    if (skipped) this.assembler.builder.skip(skipped.reason, skipped.rowCount);
    this.row += skipped?.rowCount ?? 0;
    this.assembler.builder.expect(rowCount);
    this.reserveRows(rowCount);
    for (const [role, values] of TILE.entries())
      if (!this.roles.includes(role)) values.fill(this.assembler.values[role]);
    for (const { columns, start, end } of ranges) {
      const isDirect = this.isDirect(columns);
      for (let first = start; first < end; first += TILE_ROWS) {
        const problem = this.scanTile(columns, first, Math.min(end, first + TILE_ROWS), isDirect);
        if (problem) return problem;
      }
    }
    return undefined;
  }

  protected scanOne(block: TableBlock): Problem | undefined {
    const { row } = this;
    const { columns, start, firstRow } = rangeOf(block, row);
    const problem = this.scanTile(columns, start + row - firstRow, start + row - firstRow + 1, false);
    this.row = row;
    return problem;
  }

  protected override scanSymbol(block: TableBlock): number {
    const { columns, start, firstRow } = rangeOf(block, this.row);
    this.readTokens(SYMBOL, columns[this.roles.indexOf(SYMBOL)], start + this.row - firstRow, 1, SYMBOLS);
    return SYMBOLS[0];
  }

  private scanTile(columns: readonly Column[], start: number, end: number, isDirect: boolean): Problem | undefined {
    const { roles } = this;
    const length = end - start;
    MARKS.fill(0, 0, length);
    for (let at = 0; at < roles.length; at++) {
      const [role, column, into] = [roles[at], columns[at], TILE[roles[at]]];
      if (role === TIME && column.times) readTimes(column.times, start, length, into);
      else if (role > TIME && !isDecimalRole(role)) this.readTokens(role, column, start, length, into);
      else if (role !== TIME && column.numbers && !this.dialect.priceShift) readDecimals(column, start, length, into);
      else into.fill(Number.NaN, 0, length);
      if (role >= CONDITION && role !== TAPE) for (let index = 0; index < length; index++) MARKS[index] += into[index];
    }
    for (let index = 0; index < length; index++, this.row++) {
      if (isDirect) index = this.addPlainRows(index, length);
      if (index === length) break;
      const problem = this.tryRow(columns, start + index, index);
      if (problem) return problem;
    }
    return undefined;
  }

  /** The hot loop: adds the tile's rows while they are plain ticks, and returns the first row that is not. */
  private addPlainRows(first: number, length: number): number {
    const { rows, row } = this;
    const { builder, markets } = this.assembler;
    const { timeUs, price, size, bid, bidSize, symbolId, kind, exchange, side } = builder.columns;
    const { hasWholeQuotes } = this.dialect;
    let tick = builder.length;
    let index = first;
    for (; index < length; index++, tick++) {
      const sum = PRICES[index] + SIZES[index] + BIDS[index] + BID_SIZES[index] + ASKS[index] + ASK_SIZES[index];
      if (Number.isNaN(sum + TIMES_US[index]) || !(SYMBOLS[index] >= 0) || MARKS[index] !== 0) break;
      if (markets?.add(SYMBOLS[index], FIRST_MARKET)) break;
      if (TYPES[index] === QUOTE && EXCHANGES[index] >= 0 && BIDS[index] + ASKS[index] > 0) {
        if (hasWholeQuotes && BIDS[index] * ASKS[index] * ASK_SIZES[index] === 0) break;
        kind[tick] = QUOTE;
        price[tick] = ASKS[index];
        size[tick] = ASKS[index] > 0 ? ASK_SIZES[index] : 0;
        bid[tick] = BIDS[index];
        bidSize[tick] = BID_SIZES[index];
        exchange[tick] = EXCHANGES[index];
        side[tick] = 0;
      } else if (isTrade(TYPES[index]) && PRICES[index] > 0 && SIZES[index] > 0) {
        kind[tick] = TRADE;
        price[tick] = PRICES[index];
        size[tick] = SIZES[index];
        bid[tick] = bidSize[tick] = exchange[tick] = 0;
        side[tick] = TYPES[index] === TRADE ? SIDES[index] : TYPES[index] === BUY_TYPE ? BUY : SELL;
      } else break;
      rows[tick] = row + index - first;
      timeUs[tick] = TIMES_US[index];
      symbolId[tick] = SYMBOLS[index];
    }
    builder.length = tick;
    this.row += index - first;
    return index;
  }

  private tryRow(columns: readonly Column[], row: number, index: number): Problem | undefined {
    const { assembler, roles } = this;
    const { values } = assembler;
    let at = 0;
    try {
      for (; at < roles.length; at++) {
        const role = roles[at];
        if (role === TIME) values[TIME_NEEDS] = columns[at].times?.needs ?? 0;
        values[role] = TILE[role][index];
        if (Number.isNaN(values[role]))
          values[role] = assembler.read(role, columns[at].text(row), columns[at].isNumber);
      }
      this.addRow();
      return undefined;
    } catch (error) {
      this.column = this.used[at] ?? -1;
      return this.problemOf(error);
    }
  }

  private readTokens(role: number, column: Column, start: number, length: number, into: Float64Array): void {
    const { tokens } = this;
    const { texts, validity, ids } = column;
    const isOffsets = texts !== undefined && texts.words !== VIEW_WORDS && !validity && !ids;
    const known = texts && ids && this.entryValues(role, texts);
    for (let index = 0; index < length; index++) {
      if (isOffsets) index = tokens.readKnown(role, texts, start, index, length, into);
      else if (known) index = readKnownEntries(column, known, start, index, length, into);
      if (index === length) break;
      const row = start + index;
      try {
        let from = 0;
        let to = 0;
        if (texts && (!validity || isValid(validity, row))) {
          const { words, index: entries } = texts;
          const at = words * (ids ? ids[row] : row);
          from = words === VIEW_WORDS ? 4 * at + 4 : entries[at];
          to = words !== VIEW_WORDS ? entries[at + words] : entries[at] <= VIEW_BYTES ? from + entries[at] : -1;
        }
        if (texts && from >= 0 && from <= to && to <= texts.bytes.length)
          into[index] = tokens.valueOf(role, texts.bytes, texts.view, from, to);
        else into[index] = tokens.valueOfText(role, column.text(row));
        if (known) known[validity && !isValid(validity, row) ? 0 : 1 + ids[row]] = into[index];
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        into[index] = Number.NaN;
      }
    }
  }

  /** What a null stands for, and then each entry of a dictionary. NaN until it has been met. */
  private entryValues(role: number, texts: PackedTexts): Float64Array {
    if (this.dictionaries[role]?.texts !== texts)
      this.dictionaries[role] = { texts, values: new Float64Array(1 + texts.count).fill(Number.NaN) };
    return this.dictionaries[role].values;
  }
}

/**
 * Fills `into` from `first` on while the dictionary entries are known, and returns the first row whose entry is not.
 */
function readKnownEntries(
  { ids = new Int32Array(0), validity }: Column,
  known: Float64Array,
  start: number,
  first: number,
  end: number,
  into: Float64Array,
): number {
  for (let index = first; index < end; index++) {
    const entry = (1 + ids[start + index]) * (validity ? isValid(validity, start + index) : 1);
    if (!(entry >= 0 && entry < known.length) || Number.isNaN(known[entry])) return index;
    into[index] = known[entry];
  }
  return end;
}

function isTrade(type: number): boolean {
  return type === TRADE || type === BUY_TYPE || type === SELL_TYPE;
}

function rangeOf({ ranges }: TableBlock, row: number): RowRange {
  let at = ranges.length - 1;
  while (ranges[at].firstRow > row) at--;
  return ranges[at];
}

function readDecimals(column: Column, start: number, length: number, into: Float64Array): void {
  const { numbers, validity, valuesBefore } = column;
  if (!numbers || numbers.length < start + length) throw new Error(COLUMN_TOO_SHORT);
  const doubles = numbers instanceof Float64Array ? numbers : undefined;
  const halves = numbers instanceof BigInt64Array ? halvesOf(numbers) : undefined;
  into.fill(0, 0, length);
  let nextSlot = slotOf(column, start);
  // Nulls are unpredictable, so this jumps from one set bit to the next instead of branching.
  for (let first = start & ~7; first < start + length; first += 24) {
    const at = first >> 3;
    let bits = validity ? validity[at] | (validity[at + 1] << 8) | (validity[at + 2] << 16) : -1;
    bits &= (-1 << Math.max(0, start - first)) & ~(-1 << Math.min(24, start + length - first));
    for (; bits !== 0; bits &= bits - 1) {
      const row = first + 31 - Math.clz32(bits & -bits);
      const slot = valuesBefore ? nextSlot++ : row;
      const value = doubles ? doubles[slot] : integerAt(halves as Int32Array, slot);
      // Most have up to four places, and need no rounding.
      if (value > 0 && value < 1e11 && Math.floor(value * 1e4 + 0.5) / 1e4 === value) into[row - start] = value;
      else into[row - start] = value > 0 ? roundDecimal(value) : value < 0 ? Number.NaN : 0;
    }
  }
}

function readTimes(
  { values, unit }: NonNullable<Column['times']>,
  start: number,
  length: number,
  into: Float64Array,
): void {
  const halves = values instanceof BigInt64Array ? halvesOf(values) : undefined;
  const usPerUnit = unit === 'ns' ? 0 : US_PER_UNIT[unit];
  for (let index = 0, row = start; index < length; index++, row++) {
    if (!halves || halves[2 * row + 1] < 0) into[index] = countToUs(values[row], unit);
    else if (usPerUnit > 0) into[index] = integerAt(halves, row) * usPerUnit;
    // 2^32 nanoseconds are 4,294,967 microseconds and 296 more.
    else
      into[index] =
        halves[2 * row + 1] * 4_294_967 + Math.floor((halves[2 * row + 1] * 296 + (halves[2 * row] >>> 0)) / 1000);
    if (!isSupportedTime(into[index])) into[index] = Number.NaN;
  }
}

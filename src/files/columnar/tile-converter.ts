import { roundDecimal } from '../../market/decimal.js';
import { InputError } from '../../market/errors.js';
import type { TickColumns } from '../../market/ticks.js';
import { END_US, FIRST_US } from '../../market/time.js';
import { type Exported, Wasm } from '../../market/wasm.js';
import { UTC } from '../../market/zone.js';
import type { Assembler } from '../layouts/assembler.js';
import { DATE, isDecimalRole, ROLES, TIME } from '../layouts/layout.js';
import { NEEDS_ZONE } from '../layouts/times.js';
import { type Column, US_PER_UNIT } from './column.js';

const MAX_REMEMBERED_TEXTS = 300_000;

interface Module extends Record<'VALUES' | 'VALIDITY' | 'OFFSETS' | 'TEXTS' | 'TEXT_BYTES', Exported> {
  readDecimals(role: number, length: number): void;
  readCounts(length: number, usPerUnit: number): void;
  readTexts(role: number, length: number): void;
  assemble(length: number, fromUs: number, toUs: number): number;
}

/** Turns a tile of columns into each role's numbers, and its plain rows into ticks, with wasm/column-reader.ts. */
export class TileConverter {
  readonly tileLength: number;
  /** For each role, valid until the next tile. NaN stands for what is left to the text. */
  readonly values: readonly Float64Array[];
  /** Its memory never grows, so its views last. */
  private readonly wasm: Wasm<Module>;
  private readonly bytes: Uint8Array;
  private readonly meanings = ROLES.map(() => new Map<string, number>());
  private meaningOf = (_rowInTile: number): number => Number.NaN;

  /** `roles` are those of the columns that each tile has. */
  constructor(
    private readonly assembler: Assembler,
    private readonly roles: readonly number[],
  ) {
    this.wasm = new Wasm('column-reader', { roundDecimal, meaningOf: (row) => this.meaningOf(row) });
    const { buffer, exports, tileLength } = this.wasm;
    this.tileLength = tileLength;
    this.bytes = new Uint8Array(buffer);
    this.values = ROLES.map((_, role) =>
      new Float64Array(buffer, exports.VALUES.value + 8 * role * tileLength, tileLength).fill(assembler.values[role]),
    );
  }

  /** Those of the latest tile. A row that is no plain tick has the kind `FOR_HOST`. */
  get ticks(): TickColumns {
    return this.wasm.ticks;
  }

  /** Returns how many rows are no plain ticks. `start` is a multiple of 8. */
  convert(columns: readonly Column[], start: number, end: number): number {
    for (const [at, column] of columns.entries()) this.convertColumn(this.roles[at], column, start, end);
    const { filters, zone } = this.assembler.dialect;
    const needs = columns[this.roles.indexOf(TIME)]?.times?.needs;
    const hasMoments = needs === 0 || (needs === NEEDS_ZONE && zone === UTC);
    const mayBePlain = hasMoments && !this.roles.includes(DATE) && (filters.quoteSizeMultiplier ?? 1) === 1;
    // No row lies in an empty range of times.
    const toUs = mayBePlain ? END_US : Number.NEGATIVE_INFINITY;
    return this.wasm.exports.assemble(end - start, FIRST_US, toUs);
  }

  private convertColumn(role: number, column: Column, start: number, end: number): void {
    const { numbers, times, packed } = column;
    if (isDecimalRole(role) && numbers && !this.assembler.dialect.priceShift)
      this.convertNumbers(role, numbers, start, end);
    else if (role === TIME && times) this.convertTimes(times, start, end);
    else if (isDecimalRole(role) || role === TIME) this.values[role].fill(Number.NaN);
    else if (packed && packed.offsets[end] - packed.offsets[start] <= this.wasm.exports.TEXT_BYTES.value) {
      const { OFFSETS, TEXTS, readTexts } = this.wasm.exports;
      new Int32Array(this.bytes.buffer, OFFSETS.value, end - start + 1).set(packed.offsets.subarray(start, end + 1));
      this.bytes.set(packed.bytes.subarray(packed.offsets[start], packed.offsets[end]), TEXTS.value);
      this.meaningOf = (row) => this.meaning(role, column.text(start + row));
      readTexts(role, end - start);
    } else this.convertTexts(role, column, start, end);
  }

  private convertNumbers(
    role: number,
    { values, validity }: NonNullable<Column['numbers']>,
    start: number,
    end: number,
  ): void {
    const { VALIDITY, readDecimals } = this.wasm.exports;
    this.values[role].set(values.subarray(start, end));
    if (validity) this.bytes.set(validity.subarray(start / 8, Math.ceil(end / 8)), VALIDITY.value);
    else this.bytes.fill(0xff, VALIDITY.value, VALIDITY.value + this.tileLength / 8);
    readDecimals(role, end - start);
  }

  private convertTimes({ values, unit }: NonNullable<Column['times']>, start: number, end: number): void {
    const into = this.values[TIME];
    if (values instanceof Float64Array) into.set(values.subarray(start, end));
    else {
      new BigInt64Array(into.buffer, into.byteOffset, into.length).set(values.subarray(start, end));
      this.wasm.exports.readCounts(end - start, unit === 'ns' ? 0 : US_PER_UNIT[unit]);
    }
  }

  private convertTexts(role: number, { ids, text }: Column, start: number, end: number): void {
    const values = this.values[role];
    const byId: number[] = [];
    for (let row = start; row < end; row++) {
      const value = (ids && byId[ids[row]]) ?? this.meaning(role, text(row));
      if (ids) byId[ids[row]] = value;
      values[row - start] = value;
    }
  }

  private meaning(role: number, text: string): number {
    const known = this.meanings[role].get(text);
    if (known !== undefined) return known;
    const value = this.readOrNaN(role, text);
    if (this.meanings[role].size < MAX_REMEMBERED_TEXTS) this.meanings[role].set(text, value);
    return value;
  }

  private readOrNaN(role: number, text: string): number {
    try {
      return this.assembler.read(role, text);
    } catch (error) {
      if (error instanceof InputError) return Number.NaN;
      throw error;
    }
  }
}

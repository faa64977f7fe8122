import { formatTime, isSupportedTime, US_PER_DAY } from '../../market/time.js';

/** A stretch of one Arrow or Parquet column. Any value can be had as text; the other members are faster ways. */
export interface Column {
  text(row: number): string;
  /** Its texts are stored numbers, printed. */
  readonly isNumber?: boolean;
  /** A blank is zero or NaN, or has a clear bit in `validity`. */
  readonly numbers?: Float64Array | BigInt64Array;
  /** Microseconds, where a blank is NaN; or counts of `unit`. `needs` is as in `TimeReading`. */
  readonly times?: { readonly values: Float64Array | BigInt64Array; readonly unit: TimeUnit; readonly needs: number };
  /** One for each row, or else those that `ids` pick. */
  readonly texts?: PackedTexts;
  readonly ids?: Uint8Array | Uint16Array | Uint32Array | Int8Array | Int16Array | Int32Array;
  /** For `numbers` and `texts`: a bit for each row, which is clear for a null. */
  readonly validity?: Uint8Array;
  /** Present where `numbers` leaves out the nulls, as Parquet does: how many it has before each 32 rows. */
  readonly valuesBefore?: Int32Array;
}

export const COLUMN_TOO_SHORT = 'a column is shorter than its batch';

/** UTF-8 texts as Arrow stores them. */
export interface PackedTexts {
  readonly count: number;
  /** An entry of `words` for each text. It starts with an offset into `bytes`, unless it is a view. */
  readonly index: Int32Array;
  readonly words: number;
  readonly bytes: Buffer;
  /** Of the same bytes. */
  readonly view: DataView;
}

/** A view is a text's length, and then the text itself if it has up to `VIEW_BYTES`. Its `bytes` are its index. */
export const VIEW_WORDS = 4;
export const VIEW_BYTES = 12;

export function packTexts(texts: readonly string[]): PackedTexts {
  const index = new Int32Array(texts.length + 1);
  for (let at = 0; at < texts.length; at++) index[at + 1] = index[at] + Buffer.byteLength(texts[at]);
  const bytes = Buffer.alloc(index[texts.length]);
  for (let at = 0; at < texts.length; at++) bytes.write(texts[at], index[at]);
  return { count: texts.length, index, words: 1, bytes, view: new DataView(bytes.buffer) };
}

/** A BigInt for each row would take most of the time, so 64-bit integers are read by their halves. */
export function halvesOf(integers: BigInt64Array): Int32Array {
  return new Int32Array(integers.buffer, integers.byteOffset, 2 * integers.length);
}

export function integerAt(halves: Int32Array, row: number): number {
  return halves[2 * row + 1] * 2 ** 32 + (halves[2 * row] >>> 0);
}

export function isValid(validity: Uint8Array, row: number): number {
  return (validity[row >> 3] >> (row & 7)) & 1;
}

/** A row's position in `numbers`, or that of the next row with a value. */
export function slotOf({ validity, valuesBefore }: Pick<Column, 'validity' | 'valuesBefore'>, row: number): number {
  if (!validity || !valuesBefore) return row;
  const at = 4 * (row >> 5);
  const word = validity[at] | (validity[at + 1] << 8) | (validity[at + 2] << 16) | (validity[at + 3] << 24);
  return valuesBefore[row >> 5] + countBits(word & ~(-1 << (row & 31)));
}

export function countBits(word: number): number {
  const pairs = (word - ((word >> 1) & 0x55555555)) | 0;
  const fours = (pairs & 0x33333333) + ((pairs >> 2) & 0x33333333);
  return Math.imul((fours + (fours >> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

/** `Float64Array.from` takes several times as long. */
export function doublesOf(length: number, valueAt: (row: number) => number): Float64Array {
  const doubles = new Float64Array(length);
  for (let row = 0; row < length; row++) doubles[row] = valueAt(row);
  return doubles;
}

export function timeColumn(values: Float64Array | BigInt64Array, needs: number, unit: TimeUnit = 'us'): Column {
  function text(row: number): string {
    const timeUs = countToUs(values[row], unit);
    return isSupportedTime(timeUs) ? formatTime(timeUs) : '';
  }
  return { times: { values, unit, needs }, text };
}

export function dateColumn(days: (row: number) => number | null): Column {
  const timeUs = (row: number): number => (days(row) ?? Number.NaN) * US_PER_DAY;
  return { text: (row) => (isSupportedTime(timeUs(row)) ? formatTime(timeUs(row)).slice(0, 10) : '') };
}

/** Fixed widths are filled up with zeros. */
export function bytesText(bytes: Uint8Array | null | undefined): string {
  return bytes ? Buffer.from(bytes).toString().replace(/\0+$/, '') : '';
}

/** The shortest decimal that gives this 32-bit float: 83.48, and not 83.4800033569336. */
export function float32Text(value: number): string {
  for (let digits = 6; digits < 9; digits++) {
    if (Math.fround(Number(value.toPrecision(digits))) === value) return value.toPrecision(digits);
  }
  return value.toPrecision(9);
}

export type TimeUnit = 's' | 'ms' | 'us' | 'ns';
export const US_PER_UNIT = { s: 1e6, ms: 1e3, us: 1 };

export function countToUs(count: number | bigint, unit: TimeUnit): number {
  return unit === 'ns' ? Number(BigInt(count) / 1000n) : Number(count) * US_PER_UNIT[unit];
}

import { formatTime, isSupportedTime, US_PER_DAY } from '../../market/time.js';

/** A stretch of one Arrow or Parquet column. Any value can be had as text; the other members are faster ways. */
export interface Column {
  text(row: number): string;
  /** Its texts are stored numbers, printed. */
  readonly isNumber?: boolean;
  /** A blank is zero, or has a clear bit in `validity`. */
  readonly numbers?: { readonly values: Float64Array; readonly validity?: Uint8Array };
  /** Microseconds, where a blank is NaN; or counts of `unit`. `needs` is as in `TimeReading`. */
  readonly times?: { readonly values: Float64Array | BigInt64Array; readonly unit: TimeUnit; readonly needs: number };
  /** Rows with one id have one text. */
  readonly ids?: ArrayLike<number>;
  /** UTF-8 texts end to end, and where each starts. */
  readonly packed?: { readonly bytes: Uint8Array; readonly offsets: Int32Array };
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

import { bytesOf } from '../../support/bytes.js';
import { countBits } from './column.js';
import { Runs } from './parquet-runs.js';

/** Which rows have a value, as in `Column`. `words` is `validity`, 32 rows at a time. */
export interface Nulls {
  readonly words: Int32Array;
  readonly validity: Uint8Array;
  readonly valuesBefore: Int32Array;
}

/** Enough for the pages that one column has in a part of a row group. */
const KEPT_PAGES = 16;

/** A trade's columns are null in the same rows, and so are a quote's. So most pages repeat a recent one's levels. */
const recentPages: { readonly levels: Buffer; readonly rowCount: number; readonly nulls: Nulls | undefined }[] = [];

/** The room that `nullsIn` needs. */
export const nullsBytes = (rowCount: number): number => 8 * (2 + (rowCount >>> 5));

export function nullsIn(buffer: ArrayBufferLike, byteOffset: number, rowCount: number): Nulls {
  const length = nullsBytes(rowCount) / 8;
  const words = new Int32Array(buffer, byteOffset, length);
  return { words, validity: bytesOf(words), valuesBefore: new Int32Array(buffer, byteOffset + 4 * length, length) };
}

/** Undefined if a page has none. */
export function nullsOfPage(levels: Uint8Array, rowCount: number): Nulls | undefined {
  const known = recentPages.find((page) => page.rowCount === rowCount && page.levels.equals(levels));
  if (known) return known.nulls;
  const read = nullsIn(new ArrayBuffer(nullsBytes(rowCount)), 0, rowCount);
  new Runs(levels, 1).readBits(read.words, rowCount);
  const nulls = countValues(read) < rowCount ? read : undefined;
  if (recentPages.push({ levels: Buffer.from(levels), rowCount, nulls }) > KEPT_PAGES) recentPages.shift();
  return nulls;
}

/** Fills `valuesBefore`, and returns the number of set bits. */
export function countValues({ words, valuesBefore }: Nulls): number {
  let count = 0;
  for (let at = 0; at < words.length; at++) {
    valuesBefore[at] = count;
    count += countBits(words[at]);
  }
  return count;
}

/** Clears the bits of `into`, from `row` on, that are clear among `count` bits of `from`, from `first` on. */
export function copyNulls(from: Int32Array, first: number, count: number, into: Int32Array, row: number): void {
  // A shift takes its distance modulo 32.
  for (let at = first, to = row, length = 0; to < row + count; at += length, to += length) {
    length = Math.min(32 - (to & 31), row + count - to);
    const bits = (from[at >> 5] >>> at) | ((from[(at >> 5) + 1] << 1) << ~at);
    into[to >> 5] &= ~((~bits & (-1 >>> -length)) << to);
  }
}

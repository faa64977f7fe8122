import { withRoom } from '../../support/arrays.js';
import { bytesOf, copyBytes } from '../../support/bytes.js';
import type { PackedTexts } from './column.js';
import type { Chunk, Rows } from './parquet-chunk.js';
import { copyNulls, countValues, type Nulls, nullsBytes, nullsIn } from './parquet-nulls.js';

/** The memory for some rows of a column: eight bytes for each row's number or id, and then their nulls. */
export interface Room {
  readonly buffer: ArrayBufferLike;
  readonly byteOffset: number;
  readonly rowCount: number;
}

/** What a column has besides the contents of its room. It is plain data, so that a thread can give it. */
export interface Placed {
  readonly hasNulls: boolean;
  /** Without ids, there is one for each row. */
  readonly texts?: { readonly index: Int32Array; readonly bytes: Uint8Array; readonly hasIds: boolean };
}

export const roomBytes = (rowCount: number): number => 8 * rowCount + nullsBytes(rowCount);

export function nullsOfRoom({ buffer, byteOffset, rowCount }: Room): Nulls {
  return nullsIn(buffer, byteOffset + 8 * rowCount, rowCount);
}

/** Lays a chunk's rows from `start` on out as `Column` describes them. Numbers leave out the nulls, and ids do not. */
export function placeColumn(chunk: Chunk, start: number, room: Room): Placed {
  const { buffer, byteOffset, rowCount } = room;
  let nulls: Nulls | undefined;
  let texts: TextList | undefined;
  let hasIds = false;
  let slot = 0;
  for (let row = 0; row < rowCount; ) {
    const rows = chunk.take(Math.min(rowCount - row, chunk.seek(start + row)));
    const { values, count, valueCount } = rows;
    if ('numbers' in values)
      placeNumbers(rows, values.numbers, new BigInt64Array(buffer, byteOffset + 8 * slot, valueCount));
    else {
      texts ??= new TextList(rowCount);
      texts.place(rows, values, new Int32Array(buffer, byteOffset + 4 * slot, valueCount));
    }
    if (rows.nulls && valueCount < count) {
      if (!nulls) {
        nulls = nullsOfRoom(room);
        nulls.words.fill(-1);
      }
      copyNulls(rows.nulls.words, rows.firstRow, count, nulls.words, row);
    }
    hasIds ||= nulls !== undefined || rows.ids !== undefined;
    row += count;
    slot += valueCount;
  }
  chunk.keepPage();
  if (nulls && texts) spreadIds(new Int32Array(buffer, byteOffset, rowCount), slot, nulls.words);
  else if (nulls) countValues(nulls);
  return { hasNulls: nulls !== undefined, texts: texts && { ...texts.content, hasIds } };
}

/** The texts that some rows need, from any number of pages. */
class TextList {
  private count = 0;
  private index = new Int32Array(1);
  private bytes = new Uint8Array(0);
  /** Where the dictionary's texts begin. */
  private dictionaryId: number | undefined;

  constructor(private readonly rowCount: number) {}

  get content(): { index: Int32Array; bytes: Uint8Array } {
    return { index: this.index.slice(0, this.count + 1), bytes: this.bytes.slice(0, this.index[this.count]) };
  }

  /** Puts the id of each value `into`. */
  place({ ids, first, valueCount }: Rows, values: PackedTexts, into: Int32Array): void {
    if (ids && values.count <= this.rowCount) {
      this.dictionaryId ??= this.add(values, 0, values.count);
      if (this.dictionaryId === 0) copyBytes(ids.subarray(0, valueCount), bytesOf(into));
      else for (let at = 0; at < valueCount; at++) into[at] = this.dictionaryId + ids[at];
      return;
    }
    for (let at = 0; at < valueCount; at++) into[at] = this.count + at;
    // A dictionary with more texts than there are rows is not worth copying whole.
    if (ids) for (let at = 0; at < valueCount; at++) this.add(values, ids[at], 1);
    else this.add(values, first, valueCount);
  }

  /** Returns the id of the first. */
  private add({ index, bytes }: PackedTexts, first: number, count: number): number {
    const [firstId, end] = [this.count, this.index[this.count]];
    const shift = end - index[first];
    this.index = withRoom(this.index, firstId + count + 1);
    for (let at = 1; at <= count; at++) this.index[firstId + at] = index[first + at] + shift;
    this.bytes = withRoom(this.bytes, index[first + count] + shift);
    this.bytes.set(bytes.subarray(index[first], index[first + count]), end);
    this.count += count;
    return firstId;
  }
}

/** As integers, which keeps every bit of a double too. */
function placeNumbers({ ids, first, valueCount }: Rows, stored: Uint8Array, into: BigInt64Array): void {
  if (ids) pickNumbers(new BigInt64Array(stored.buffer, stored.byteOffset, stored.length >> 3), ids, into);
  else copyBytes(stored.subarray(8 * first, 8 * (first + valueCount)), bytesOf(into));
}

function pickNumbers(dictionary: BigInt64Array, ids: Int32Array, into: BigInt64Array): void {
  for (let at = 0; at < into.length; at++) into[at] = dictionary[ids[at]];
}

/** Moves the first `valueCount` ids to their rows. Nulls are unpredictable, so it jumps from one set bit to the next. */
function spreadIds(ids: Int32Array, valueCount: number, words: Int32Array): void {
  const last = (ids.length - 1) >> 5;
  for (let at = last, slot = valueCount; slot > 0; at--) {
    for (let bits = at === last ? words[at] & (-1 >>> -ids.length) : words[at]; bits !== 0; ) {
      const bit = 31 - Math.clz32(bits);
      ids[32 * at + bit] = ids[--slot];
      bits ^= 1 << bit;
    }
  }
}

import { isConstant, isText, type Table, type TextValues } from './table.js';

// How both Arrow and Parquet store blanks and times.

/** A bit for each row, which is clear for a blank. */
export function validityOf(column: Table['columns'][number], length: number): { bits: Uint8Array; nullCount: number } {
  const bits = new Uint8Array(Math.ceil(length / 8));
  const validCount = isText(column) ? markTexts(column, length, bits) : markNumbers(column, length, bits);
  return { bits, nullCount: length - validCount };
}

function markAll(length: number, bits: Uint8Array): number {
  bits.fill(0xff, 0, length >> 3);
  if (length & 7) bits[length >> 3] = (1 << (length & 7)) - 1;
  return length;
}

function markNumbers(numbers: Float64Array, length: number, bits: Uint8Array): number {
  const first = markAll(rowsBeforeBlank(numbers, length), bits);
  let count = first;
  for (let row = first; row < length; row++) {
    const bit = +!Number.isNaN(numbers[row]);
    bits[row >> 3] |= bit << (row & 7);
    count += bit;
  }
  return count;
}

/** So many at least. A sum tests eight rows at once. */
function rowsBeforeBlank(all: Float64Array, length: number): number {
  let row = 0;
  for (; row + 8 <= length; row += 8) {
    const sum = all[row] + all[row + 1] + all[row + 2] + all[row + 3];
    if (Number.isNaN(sum + (all[row + 4] + all[row + 5] + all[row + 6] + all[row + 7]))) break;
  }
  return row;
}

function markTexts(column: TextValues, length: number, bits: Uint8Array): number {
  const { ids, texts } = column;
  if (isConstant(column, length)) return texts[ids[0]] === null ? 0 : markAll(length, bits);
  if (texts.length < length && !texts.includes(null)) return markAll(length, bits);
  const first = markAll(rowsBeforeNull(ids, texts, length), bits);
  let count = first;
  for (let row = first; row < length; row++) {
    const bit = +(texts[ids[row]] !== null);
    bits[row >> 3] |= bit << (row & 7);
    count += bit;
  }
  return count;
}

function rowsBeforeNull(ids: TextValues['ids'], texts: TextValues['texts'], length: number): number {
  let row = 0;
  while (row < length && texts[ids[row]] !== null) row++;
  return row;
}

/** By halves, since a BigInt for each would take most of the time. A blank becomes zero. */
export function integersOf(
  timesUs: Float64Array,
  length: number,
  halves: Int32Array = new Int32Array(2 * length),
): BigInt64Array {
  for (let row = 0; row < length; row++) {
    const upper = Math.floor(timesUs[row] * 2 ** -32);
    halves[2 * row] = timesUs[row] - upper * 2 ** 32;
    halves[2 * row + 1] = upper;
  }
  return new BigInt64Array(halves.buffer, halves.byteOffset, length);
}

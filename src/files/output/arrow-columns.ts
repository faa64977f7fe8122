import type * as Arrow from 'apache-arrow';
import { withRoom } from '../../support/arrays.js';
import { bufferOf, copyBytes } from '../../support/bytes.js';
import { storedMetadata } from '../columnar/stored-format.js';
import { Phrases, writePhrase } from './phrases.js';
import { integersOf, validityOf } from './stored-values.js';
import { isConstant, isText, type Schema, type Table, type TextValues } from './table.js';

/** The library comes as an ES module and as CommonJS, and neither takes the other's types, so the caller picks one. */
type Library = Pick<typeof Arrow, 'Field' | 'Float64' | 'Schema' | 'TimestampMicrosecond' | 'Utf8'>;

/** Text is plain, since not every reader takes a dictionary that grows from batch to batch. */
export function arrowSchema(arrow: Library, schema: Schema, zone?: string): Arrow.Schema {
  const text = new arrow.Utf8();
  const types = { time: new arrow.TimestampMicrosecond('UTC'), number: new arrow.Float64(), text, label: text };
  const fields = schema.map(({ name, type }) => new arrow.Field<Arrow.DataType>(name, types[type], true));
  return new arrow.Schema(fields, storedMetadata(zone));
}

/** A column as Arrow stores it. */
export interface ArrowColumn {
  readonly nullCount: number;
  readonly nullBitmap: Uint8Array;
  /** Only texts have them. */
  readonly valueOffsets?: Int32Array;
  readonly data: Uint8Array | Float64Array | BigInt64Array;
}

/** Gives bytes that may hold anything, and at which any typed array can start. */
type Claim = (byteCount: number) => Uint8Array;

/** For the tables of one file. What it gives shares their numbers. */
export function arrowPacker(schema: Schema): (table: Table, claim: Claim) => ArrowColumn[] {
  const packers = schema.map(() => new TextPacker());
  return ({ length, columns }, claim) =>
    columns.map((column, position) => {
      const { bits: nullBitmap, nullCount } = validityOf(column, length);
      if (isText(column)) return { nullCount, nullBitmap, ...packers[position].pack(column, length, claim) };
      const isTime = schema[position].type === 'time';
      const data = isTime ? integersOf(column, length, claimWords(2 * length, claim)) : column.subarray(0, length);
      return { nullCount, nullBitmap, data };
    });
}

function claimWords(count: number, claim: Claim): Int32Array {
  const { buffer, byteOffset } = claim(4 * count);
  return new Int32Array(buffer, byteOffset, count);
}

/** Encodes each of a column's texts once, however many tables it occurs in. */
class TextPacker {
  private readonly phrases = new Phrases();
  /** By id. */
  private readonly starts: number[] = [];
  private bytes = new Uint8Array(0);

  pack(column: TextValues, length: number, claim: Claim): { valueOffsets: Int32Array; data: Uint8Array } {
    const { ids, texts } = column;
    const { phrases, starts } = this;
    const valueOffsets = claimWords(length + 1, claim);
    if (isConstant(column, length)) {
      const text = texts[ids[0]] ?? '';
      if (text) countBy(Buffer.byteLength(text), valueOffsets);
      else valueOffsets.fill(0);
      return { valueOffsets, data: bufferOf(claim(valueOffsets[length])).fill(text) };
    }
    while (starts.length < texts.length) starts.push(phrases.add(texts[starts.length] ?? ''));
    valueOffsets[0] = 0;
    for (let row = 0; row < length; ) {
      this.bytes = withRoom(this.bytes, valueOffsets[row] + phrases.words[starts[ids[row]]] + 4);
      row = copyPhrases(ids, phrases.words, starts, row, valueOffsets, new DataView(this.bytes.buffer));
    }
    const data = claim(valueOffsets[length]);
    copyBytes(this.bytes.subarray(0, data.length), data);
    return { valueOffsets, data };
  }
}

// Each loop over rows is a function of its own, which V8 compiles far better.

function countBy(step: number, into: Int32Array): void {
  for (let at = 0; at < into.length; at++) into[at] = Math.imul(at, step);
}

/** Returns the first row for which there is no room. */
function copyPhrases(
  ids: TextValues['ids'],
  words: Int32Array,
  starts: readonly number[],
  firstRow: number,
  offsets: Int32Array,
  view: DataView,
): number {
  const [length, room] = [offsets.length - 1, view.byteLength - 4];
  let row = firstRow;
  for (let end = offsets[row]; row < length; offsets[++row] = end) {
    const phrase = starts[ids[row]];
    if (end + words[phrase] > room) break;
    end = writePhrase(view, end, words, phrase) | 0;
  }
  return row;
}

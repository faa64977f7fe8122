import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { writePageHeader } from 'hyparquet-writer/src/datapage.js';
import type { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import { bytesOf } from '../../support/bytes.js';
import { packWhole } from '../../support/codecs.js';
import type { ByteBuilder } from './byte-builder.js';
import { numberDictionary, textDictionary } from './dictionary.js';
import { integersOf, validityOf } from './stored-values.js';
import { isText, type Table } from './table.js';

// The writer has its own copy of the reader's types.
type PageHeader = Parameters<typeof writePageHeader>[1];
type ColumnChunk = Parameters<typeof writeMetadata>[1]['row_groups'][number]['columns'][number];
export type ColumnMetaData = NonNullable<ColumnChunk['meta_data']>;

/** The page that is being made, before it is compressed. */
const page = new ByteWriter();

/** A column's values that are not blank: all of them, or with `indexes` the distinct ones. */
interface Values {
  readonly count: number;
  readonly plain: Uint8Array;
  readonly indexes?: Int32Array;
  readonly min: number | bigint | Uint8Array;
  readonly max: number | bigint | Uint8Array;
}

/** One column of a row group, as a dictionary page if that pays, and one data page. Offsets count within `into`. */
export function writeChunk(
  column: Table['columns'][number],
  length: number,
  isTime: boolean,
  into: ByteBuilder,
): Omit<ColumnMetaData, 'type' | 'path_in_schema'> {
  const { bits, nullCount } = validityOf(column, length);
  const values = nullCount < length ? valuesOf(column, length, nullCount, isTime) : undefined;
  const start = into.length;
  let plainBytes = 0;
  if (values?.indexes) {
    const dictionary_page_header = { num_values: values.count, encoding: 'PLAIN' } as const;
    plainBytes += writePage({ type: 'DICTIONARY_PAGE', dictionary_page_header }, values.plain, into);
  }

  const dataStart = into.length;
  page.index = 0;
  page.appendUint32(0);
  if (nullCount === 0 || !values) writeRun(length, values ? 1 : 0);
  else {
    page.appendVarInt(2 * bits.length + 1);
    page.appendBytes(bits);
  }
  page.view.setUint32(0, page.index - 4, true);
  if (values?.indexes) {
    const width = 32 - Math.clz32((values.count - 1) | 1);
    page.appendUint8(width);
    if (values.count === 1) writeRun(values.indexes.length, 0);
    else writePacked(values.indexes, width);
  } else if (values) page.appendBytes(values.plain);
  const encoding = values?.indexes ? 'RLE_DICTIONARY' : 'PLAIN';
  const levels = { definition_level_encoding: 'RLE', repetition_level_encoding: 'RLE' } as const;
  const data_page_header = { num_values: length, encoding, ...levels } as const;
  plainBytes += writePage({ type: 'DATA_PAGE', data_page_header }, page.getBytes(), into);

  return {
    codec: 'SNAPPY',
    encodings: values?.indexes ? ['PLAIN', 'RLE', 'RLE_DICTIONARY'] : ['PLAIN', 'RLE'],
    num_values: BigInt(length),
    total_uncompressed_size: BigInt(plainBytes),
    total_compressed_size: BigInt(into.length - start),
    data_page_offset: BigInt(dataStart),
    dictionary_page_offset: values?.indexes && BigInt(start),
    statistics: { min_value: values?.min, max_value: values?.max, null_count: BigInt(nullCount) },
  };
}

function valuesOf(column: Table['columns'][number], length: number, nullCount: number, isTime: boolean): Values {
  if (isText(column)) {
    const { values, indexes } = textDictionary(column, length);
    const writer = new ByteWriter();
    let [min, max] = [values[0], values[0]];
    for (const text of values) {
      writer.appendUint32(text.length);
      writer.appendBytes(text);
      if (text.compare(min) < 0) min = text;
      if (text.compare(max) > 0) max = text;
    }
    return { count: values.length, plain: writer.getBytes(), indexes, min, max };
  }
  const dictionary = isTime ? undefined : numberDictionary(column, length);
  const all = column.subarray(0, length);
  const numbers = dictionary?.values ?? (nullCount > 0 ? withoutBlanks(all) : all);
  const count = numbers.length;
  const [min, max] = rangeOf(numbers);
  if (isTime) {
    const [first, last] = integersOf(Float64Array.of(min, max), 2);
    return { count, plain: bytesOf(integersOf(numbers, count)), min: first, max: last };
  }
  // The format asks for both zeros to lie within the range.
  return { count, plain: bytesOf(numbers), indexes: dictionary?.indexes, min: min || -0, max: max || 0 };
}

function withoutBlanks(numbers: Float64Array): Float64Array {
  const kept = new Float64Array(numbers.length);
  let count = 0;
  for (let row = 0; row < numbers.length; row++) {
    kept[count] = numbers[row];
    count += +!Number.isNaN(numbers[row]);
  }
  return kept.subarray(0, count);
}

function rangeOf(numbers: Float64Array): [min: number, max: number] {
  let min = numbers[0];
  let max = min;
  for (let row = 1; row < numbers.length; row++) {
    if (numbers[row] < min) min = numbers[row];
    if (numbers[row] > max) max = numbers[row];
  }
  return [min, max];
}

function writeRun(length: number, byte: number): void {
  page.appendVarInt(2 * length);
  page.appendUint8(byte);
}

/** In groups of eight, each of `width` bits. */
function writePacked(indexes: Int32Array, width: number): void {
  const groupCount = Math.ceil(indexes.length / 8);
  page.appendVarInt(2 * groupCount + 1);
  page.ensure(groupCount * width + 4);
  const { view } = page;
  let at = page.index;
  let word = 0;
  let bitCount = 0;
  for (let row = 0; row < 8 * groupCount; row++) {
    const index = row < indexes.length ? indexes[row] : 0;
    word |= index << bitCount;
    bitCount += width;
    if (bitCount < 32) continue;
    view.setInt32(at, word, true);
    at += 4;
    bitCount -= 32;
    word = index >>> (width - bitCount);
  }
  view.setInt32(at, word, true);
  page.index += groupCount * width;
}

/** Returns its length with its header, as it would be uncompressed. */
function writePage(header: Omit<PageHeader, `${string}_page_size`>, bytes: Uint8Array, into: ByteBuilder): number {
  const packed = packWhole('snappy', bytes);
  const writer = new ByteWriter();
  writePageHeader(writer, { ...header, uncompressed_page_size: bytes.length, compressed_page_size: packed.length });
  into.add(writer.getBytes());
  into.add(packed);
  return writer.index + bytes.length;
}

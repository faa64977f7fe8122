import type { DataType as ArrowType, Vector as ArrowVector, Data } from 'apache-arrow';
import { US_PER_DAY, US_PER_MS } from '../../market/time.js';
import { bufferOf } from '../../support/bytes.js';
import type { ByteSource } from '../byte-source.js';
import { NEEDS_DATE, NEEDS_ZONE } from '../layouts/times.js';
import { type Batches, batchesOfStream } from './arrow-batches.js';
import { batchesOfFile } from './arrow-file.js';
import { arrow } from './arrow-library.js';
import {
  bytesText,
  COLUMN_TOO_SHORT,
  type Column,
  countToUs,
  dateColumn,
  doublesOf,
  float32Text,
  type PackedTexts,
  type TimeUnit,
  timeColumn,
  VIEW_WORDS,
} from './column.js';
import type { ColumnType } from './column-types.js';
import type { Table } from './table.js';

const { DataType, DateUnit, Precision, Vector } = arrow;
const MAX_NULL_ROWS = 2 ** 31;
const TIME_UNITS: readonly TimeUnit[] = ['s', 'ms', 'us', 'ns'];

/** Arrow IPC, as a file (Feather) or as a stream. */
export async function openArrow(source: ByteSource, path: string | undefined, threads: number): Promise<Table> {
  const isFile = path !== undefined && source.startsWith('ARROW1');
  const batches = await (isFile ? batchesOfFile(path, threads) : batchesOfStream(source));
  try {
    return arrowTable(batches);
  } catch (error) {
    await batches.close?.();
    throw error;
  }
}

export function arrowTable(batches: Batches): Table {
  return {
    names: batches.schema.fields.map(({ name }) => name),
    types: batches.schema.fields.map(({ type }) => ({ name: String(type), holds: contentOf(type) })),
    metadata: batches.schema.metadata,
    groupCount: batches.count,
    close: async () => batches.close?.(),
    zoneOf: (position) => batches.schema.fields[position]?.type.timezone || undefined,
    async *read(selection) {
      for await (const { recordBatches, memory } of batches.read(selection)) {
        const groups = recordBatches.map(({ data, numRows: rowCount }) => ({
          columns:
            rowCount > 0 ? selection.positions.map((position) => columnOf(data.children[position], rowCount)) : [],
          rowCount,
        }));
        yield { groups, groupCount: groups.length, memory };
      }
    },
  };
}

function contentOf(type: ArrowType): ColumnType['holds'] {
  const isAny = (...tests: ((type: ArrowType) => boolean)[]): boolean => tests.some((test) => test(type));
  if (DataType.isDictionary(type)) return contentOf(type.dictionary) === 'time' ? 'other' : contentOf(type.dictionary);
  // A 16-bit float keeps three digits, too few for a price.
  if (DataType.isFloat(type)) return type.precision === Precision.HALF ? 'other' : 'number';
  if (isAny(DataType.isInt, DataType.isDecimal)) return 'number';
  if (isAny(DataType.isUtf8, DataType.isLargeUtf8, DataType.isUtf8View, DataType.isNull)) return 'text';
  if (isAny(DataType.isBinary, DataType.isLargeBinary, DataType.isBinaryView, DataType.isFixedSizeBinary))
    return 'bytes';
  if (isAny(DataType.isTimestamp, DataType.isTime, DataType.isDate, DataType.isDuration)) return 'time';
  if (isAny(DataType.isList, DataType.isLargeList, DataType.isFixedSizeList))
    return ['text', 'number'].includes(contentOf(type.children[0].type)) ? 'list' : 'other';
  return DataType.isBool(type) ? 'flag' : 'other';
}

function columnOf(data: Data, rowCount: number): Column {
  if (data.length < rowCount) throw new Error(COLUMN_TOO_SHORT);
  return toColumn(data);
}

function toColumn(data: Data): Column {
  const { type, values, length } = data;
  // Memory is taken by the row, so a damaged count must not be believed. Only a null takes less than a bit.
  const valueBytes = data.byteLength - (data.nullBitmap?.byteLength ?? 0);
  if (length > (DataType.isNull(type) ? MAX_NULL_ROWS : 8 * valueBytes)) throw new Error(COLUMN_TOO_SHORT);
  let vector: ArrowVector | undefined;
  const valueAt = (row: number) => {
    vector ??= new Vector([data]);
    return vector.get(row);
  };
  if (DataType.isTimestamp(type)) return toTimeColumn(data, TIME_UNITS[type.unit], type.timezone ? 0 : NEEDS_ZONE);
  // kdb+ and pandas keep the time of day as a duration.
  if (DataType.isTime(type) || DataType.isDuration(type))
    return toTimeColumn(data, TIME_UNITS[type.unit], NEEDS_DATE | NEEDS_ZONE);
  if (DataType.isDate(type)) {
    const perDay = type.unit === DateUnit.DAY ? 1 : US_PER_DAY / US_PER_MS;
    return dateColumn((row) => (data.getValid(row) ? Number(values[row]) / perDay : null));
  }
  if (DataType.isDecimal(type)) {
    const words = (row: number): Uint32Array => values.subarray(row * data.stride, (row + 1) * data.stride);
    return { text: (row) => (data.getValid(row) ? decimalText(words(row), type.scale) : ''), isNumber: true };
  }
  if (DataType.isFloat(type) && type.precision !== Precision.DOUBLE) {
    return { text: (row) => (data.getValid(row) ? float32Text(valueAt(row)) : ''), isNumber: true };
  }
  if (DataType.isDictionary(type)) return toDictionaryColumn(data);
  if (contentOf(type) === 'bytes') return { text: (row) => bytesText(valueAt(row)) };
  const text = (row: number): string => String(valueAt(row) ?? '');
  const validity = validityOf(data);
  if (!DataType.isFloat(type) && !DataType.isInt(type)) return { text, texts: packedTexts(data), validity };
  const isWide = values instanceof Float64Array || values instanceof BigInt64Array;
  return { text, isNumber: true, numbers: isWide ? values : doublesOf(length, (row) => Number(values[row])), validity };
}

/** A slice of a table in memory keeps the bits of the rows before it. */
function validityOf({ nullCount, nullBitmap, offset, length }: Data): Uint8Array | undefined {
  if (nullCount === 0) return undefined;
  return offset > 0 ? arrow.util.truncateBitmap(offset, length, nullBitmap) : nullBitmap;
}

function packedTexts({ type, length: count, values, valueOffsets }: Data): PackedTexts | undefined {
  const words = DataType.isUtf8(type) ? 1 : DataType.isLargeUtf8(type) ? 2 : DataType.isUtf8View(type) ? VIEW_WORDS : 0;
  const entries = words === VIEW_WORDS ? values : valueOffsets;
  if (words === 0 || values.length >= 2 ** 31 || entries.byteOffset % 4 !== 0) return undefined;
  const index = new Int32Array(entries.buffer, entries.byteOffset, entries.byteLength >> 2);
  const bytes = bufferOf(values);
  return { count, index, words, bytes, view: new DataView(values.buffer, values.byteOffset, values.length) };
}

/** The entries have a type of their own, and a stream may add to them in chunks. */
function toDictionaryColumn(data: Data): Column {
  const { values, dictionary } = data;
  const chunks = (dictionary?.data ?? []).map((chunk) => ({ length: chunk.length, column: toColumn(chunk) }));
  function text(row: number): string {
    if (!data.getValid(row)) return '';
    let entry = Number(values[row]);
    for (const { length, column } of chunks) {
      if (entry < length) return column.text(entry);
      entry -= length;
    }
    throw new Error('a dictionary lacks an entry');
  }
  const [{ column: first } = { column: undefined }, ...more] = chunks;
  const isPacked = more.length === 0 && !first?.validity && !first?.ids && typeof values[0] === 'number';
  return {
    text,
    isNumber: first?.isNumber,
    texts: isPacked ? first?.texts : undefined,
    ids: values,
    validity: validityOf(data),
  };
}

/** An integer of any width, with its lowest word first. The library prints only those of 128 bits rightly. */
function decimalText(words: Uint32Array, scale: number): string {
  const unsigned = words.reduceRight((sum, word) => (sum << 32n) | BigInt(word), 0n);
  const units = BigInt.asIntN(32 * words.length, unsigned);
  if (scale <= 0) return String(units * 10n ** BigInt(-scale));
  const digits = String(units < 0n ? -units : units).padStart(scale + 1, '0');
  return `${units < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

function toTimeColumn(data: Data, unit: TimeUnit, needs: number): Column {
  const { values, length, nullCount } = data;
  if (nullCount === 0 && values instanceof BigInt64Array) return timeColumn(values, needs, unit);
  const timeUs = (row: number): number => (data.getValid(row) ? countToUs(values[row], unit) : Number.NaN);
  return timeColumn(doublesOf(length, timeUs), needs);
}

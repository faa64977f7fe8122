import type { Data } from 'apache-arrow';
import { US_PER_DAY, US_PER_MS } from '../../market/time.js';
import type { ByteSource } from '../byte-source.js';
import { NEEDS_DATE, NEEDS_ZONE } from '../layouts/times.js';
import { arrow, batchesOfFile, batchesOfStream, recycle } from './arrow-batches.js';
import { type Column, countToUs, dateColumn, doublesOf, float32Text, type TimeUnit, timeColumn } from './column.js';
import type { Table } from './table.js';

const { DataType, DateUnit, Precision, Vector } = arrow;
const TIME_UNITS: readonly TimeUnit[] = ['s', 'ms', 'us', 'ns'];

/** Arrow IPC, as a file (Feather) or as a stream. */
export async function openArrow(source: ByteSource, path: string | undefined): Promise<Table> {
  const isFile = path !== undefined && source.startsWith('ARROW1');
  const batches = await (isFile ? batchesOfFile(path) : batchesOfStream(source));
  return {
    names: batches.schema.fields.map(({ name }) => name),
    metadata: batches.schema.metadata,
    partCount: batches.count,
    close: batches.close,
    async *parts(positions, isWanted) {
      for await (const batch of await batches.read(isWanted)) {
        const { data, numRows: rowCount } = batch;
        const columns = rowCount > 0 ? positions.map((position) => toColumn(data.children[position])) : [];
        yield { columns, rowCount };
        recycle(batch);
      }
    },
  };
}

function toColumn(data: Data): Column {
  const { type, values, length } = data;
  const vector = new Vector([data]);
  if (DataType.isTimestamp(type)) return toTimeColumn(data, TIME_UNITS[type.unit], type.timezone ? 0 : NEEDS_ZONE);
  if (DataType.isTime(type)) return toTimeColumn(data, TIME_UNITS[type.unit], NEEDS_DATE | NEEDS_ZONE);
  if (DataType.isDate(type)) {
    const perDay = type.unit === DateUnit.DAY ? 1 : US_PER_DAY / US_PER_MS;
    return dateColumn((row) => (data.getValid(row) ? Number(values[row]) / perDay : null));
  }
  if (DataType.isDecimal(type))
    return { text: (row) => (data.getValid(row) ? `${vector.get(row)}e${-type.scale}` : '') };
  if (DataType.isFloat(type) && type.precision !== Precision.DOUBLE) {
    return { text: (row) => (data.getValid(row) ? float32Text(vector.get(row)) : '') };
  }
  const text = (row: number): string => String(vector.get(row) ?? '');
  if (DataType.isDictionary(type)) {
    return { text, ids: data.nullCount === 0 && !(values instanceof BigInt64Array) ? values : undefined };
  }
  if (DataType.isUtf8(type) && data.nullCount === 0)
    return { text, packed: { bytes: values, offsets: data.valueOffsets as Int32Array } };
  if (!DataType.isFloat(type) && !DataType.isInt(type)) return { text };
  const numbers = DataType.isFloat(type) ? values : doublesOf(length, (row) => Number(values[row]));
  return { text, numbers: { values: numbers, validity: data.nullCount > 0 ? data.nullBitmap : undefined } };
}

function toTimeColumn(data: Data, unit: TimeUnit, needs: number): Column {
  const { values, length, nullCount } = data;
  if (nullCount === 0 && values instanceof BigInt64Array) return timeColumn(values, needs, unit);
  const timeUs = (row: number): number => (data.getValid(row) ? countToUs(values[row], unit) : Number.NaN);
  return timeColumn(doublesOf(length, timeUs), needs);
}

import { open } from 'node:fs/promises';
import type { Data } from 'apache-arrow';
import type { TickBatch } from '../../market/ticks.js';
import { US_PER_DAY, US_PER_MS } from '../../market/time.js';
import type { ByteSource } from '../byte-source.js';
import { NEEDS_DATE, NEEDS_ZONE } from '../layouts/times.js';
import type { Reading } from '../reading.js';
import { arrow, openBatches, recycle } from './arrow-batches.js';
import { type Column, countToUs, dateColumn, float32Text, type TimeUnit, timeColumn } from './column.js';
import { ColumnReader, damaged } from './column-reader.js';
import { storedZone } from './stored-format.js';

const { DataType, DateUnit, Precision, Vector } = arrow;
const TIME_UNITS: readonly TimeUnit[] = ['s', 'ms', 'us', 'ns'];

/** Arrow IPC, as a file (Feather) or as a stream. */
export async function* readArrow(
  source: ByteSource,
  path: string | undefined,
  reading: Reading,
): AsyncGenerator<TickBatch> {
  const file = path !== undefined && source.startsWith('ARROW1') ? await open(path) : undefined;
  try {
    const batches = await openBatches(source, file);
    const { fields, metadata } = batches.schema;
    const reader = new ColumnReader(
      fields.map(({ name }) => name),
      storedZone(metadata, reading.label),
      reading,
    );
    for await (const batch of batches) {
      const { data, numRows } = batch;
      if (file) reading.onRead(data.byteLength);
      if (numRows > 0)
        yield* reader.read(
          reader.used.map((position) => toColumn(data.children[position])),
          numRows,
        );
      recycle(batch);
    }
    yield* reader.finish();
  } catch (error) {
    throw damaged(reading.label, 'Arrow', error);
  } finally {
    await file?.close();
  }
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
  const numbers = DataType.isFloat(type) ? values : Float64Array.from(values.subarray(0, length), Number);
  return { text, numbers: { values: numbers, validity: data.nullCount > 0 ? data.nullBitmap : undefined } };
}

function toTimeColumn(data: Data, unit: TimeUnit, needs: number): Column {
  const { values, length, nullCount } = data;
  if (nullCount === 0 && values instanceof BigInt64Array) return timeColumn(values, needs, unit);
  const timeUs = (_: unknown, row: number): number => (data.getValid(row) ? countToUs(values[row], unit) : Number.NaN);
  return timeColumn(Float64Array.from({ length }, timeUs), needs);
}

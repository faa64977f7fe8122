import type { SchemaElement } from 'hyparquet';
import { type Column, countToUs, dateColumn, doublesOf, isValid, slotOf, timeColumn } from './column.js';
import type { Nulls } from './parquet-nulls.js';
import { nullsOfRoom, type Placed, type Room } from './parquet-placing.js';
import { annotationOf, isInteger64, textAt, timeUnitOf, typeOf } from './parquet-values.js';

/** Gives placed rows their meaning. `needs` is that of a time. */
export function toColumn({ hasNulls, texts }: Placed, room: Room, element: SchemaElement, needs: number): Column {
  const { buffer, byteOffset, rowCount: count } = room;
  const nulls: Partial<Nulls> = hasNulls ? nullsOfRoom(room) : {};
  const { validity, valuesBefore } = nulls;
  const isBlank = (row: number): boolean => validity !== undefined && !isValid(validity, row);
  if (texts) {
    const { index, bytes } = texts;
    const view = new DataView(bytes.buffer);
    const packed = { count: index.length - 1, index, words: 1, bytes: Buffer.from(bytes.buffer), view };
    const ids = texts.hasIds ? new Int32Array(buffer, byteOffset, count) : undefined;
    const text = (row: number): string => (isBlank(row) ? '' : textAt(packed, ids ? ids[row] : row, element));
    return { text, texts: packed, ids, validity };
  }

  const numbers = new (isInteger64(element) ? BigInt64Array : Float64Array)(buffer as ArrayBuffer, byteOffset, count);
  if (annotationOf(element) === 'DATE')
    return dateColumn((row) => (isBlank(row) ? null : Number(numbers[slotOf(nulls, row)])));
  if (typeOf(element).holds === 'time') {
    const unit = numbers instanceof BigInt64Array ? timeUnitOf(element) : 'us';
    if (!validity) return timeColumn(numbers, needs, unit);
    const timeUs = (row: number): number => (isBlank(row) ? Number.NaN : countToUs(numbers[slotOf(nulls, row)], unit));
    return timeColumn(doublesOf(count, timeUs), needs);
  }
  const { converted_type: converted, logical_type: logical } = element;
  const isUnsigned = converted === 'UINT_64' || (logical?.type === 'INTEGER' && !logical.isSigned);
  const printed = isUnsigned && isInteger64(element) ? new BigUint64Array(buffer, byteOffset, count) : numbers;
  const text = (row: number): string => (isBlank(row) ? '' : String(printed[slotOf(nulls, row)]));
  return { text, isNumber: true, numbers, validity, valuesBefore };
}

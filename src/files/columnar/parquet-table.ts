import { arrayBuffer } from 'node:stream/consumers';
import { asyncBufferFromFile, parquetMetadataAsync, parquetScan, parquetSchema, type SchemaElement } from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import type { ByteSource } from '../byte-source.js';
import { NEEDS_DATE, NEEDS_ZONE } from '../layouts/times.js';
import {
  bytesText,
  type Column,
  countToUs,
  dateColumn,
  doublesOf,
  float32Text,
  type TimeUnit,
  timeColumn,
} from './column.js';
import type { ColumnType } from './column-types.js';
import { writtenZones } from './parquet-zones.js';
import type { Table } from './table.js';

const TIME_UNITS: Record<string, TimeUnit> = { MILLIS: 'ms', MICROS: 'us', NANOS: 'ns' };
/** The library's own would give dates, which lose the microseconds. */
const parsers = {
  timestampFromMilliseconds: (count: bigint) => countToUs(count, 'ms'),
  timestampFromMicroseconds: (count: bigint) => countToUs(count, 'us'),
  timestampFromNanoseconds: (count: bigint) => countToUs(count, 'ns'),
  dateFromDays: (days: number) => days,
};

/** Its index is at its end, so a pipe has to be held whole. */
export async function openParquet(source: ByteSource, path: string | undefined): Promise<Table> {
  const file = path === undefined ? await arrayBuffer(source.chunks()) : await asyncBufferFromFile(path);
  const metadata = await parquetMetadataAsync(file);
  const elements = parquetSchema(metadata).children.map(({ element }) => element);
  // The library scales a decimal only where the older annotation stands beside the newer.
  for (const element of elements) {
    const { logical_type: logical } = element;
    if (logical?.type === 'DECIMAL') Object.assign(element, { converted_type: 'DECIMAL', scale: logical.scale });
  }
  const entries = new Map(metadata.key_value_metadata?.map(({ key, value }) => [key, value]));
  let zones: ReturnType<typeof writtenZones> | undefined;
  const zoneOf = async (element: SchemaElement | undefined): Promise<string | undefined> => {
    if (!element || !mayHaveZone(element)) return undefined;
    zones ??= writtenZones(entries);
    return (await zones).get(element.name);
  };
  return {
    names: elements.map(({ name }) => name),
    types: elements.map(typeOf),
    metadata: entries,
    zoneOf: (position) => zoneOf(elements[position]),
    groupCount: metadata.row_groups.filter(({ num_rows }) => num_rows > 0).length,
    async *read(positions, isWanted) {
      const used = positions.map((position) => elements[position]);
      const scan = await parquetScan({ file, metadata, compressors, parsers, columns: used.map(({ name }) => name) });
      for (const range of scan.ranges.filter((_, index) => isWanted(index))) {
        const rowCount = range.rowEnd - range.rowStart;
        const columns = used.map(async (element) => {
          // INT96 does not say whether it is in UTC, so it is a wall time unless its writer noted a zone.
          const isWall = element.type === 'INT96' ? !(await zoneOf(element)) : !mayHaveZone(element);
          return toColumn(element, await scan.readColumn({ ...range, column: element.name }), isWall);
        });
        yield { groups: [{ columns: await Promise.all(columns), rowCount }] };
      }
    },
  };
}

function mayHaveZone({ type, converted_type: converted, logical_type: logical }: SchemaElement): boolean {
  if (logical?.type === 'TIMESTAMP') return logical.isAdjustedToUTC;
  return type === 'INT96' || Boolean(converted?.startsWith('TIMESTAMP'));
}

/** By annotation, or else by physical type. Older writers leave their strings as bare byte arrays. */
const CONTENTS: readonly [RegExp, ColumnType['holds']][] = [
  [/^(?:TIME|DATE$|INT96$)/, 'time'],
  [/^(?:U?INT(?!ERVAL)|DECIMAL$|FLOAT$|DOUBLE$)/, 'number'],
  [/^(?:STRING|UTF8|ENUM|UUID|BYTE_ARRAY|NULL)$/, 'text'],
  [/^FIXED_LEN_BYTE_ARRAY$/, 'bytes'],
  [/^BOOLEAN$/, 'flag'],
  [/^LIST$/, 'list'],
];

function typeOf({
  type,
  converted_type: converted,
  logical_type: logical,
  repetition_type,
}: SchemaElement): ColumnType {
  const name = repetition_type === 'REPEATED' ? 'LIST' : (logical?.type ?? converted ?? type ?? 'STRUCT');
  return { name, holds: CONTENTS.find(([pattern]) => pattern.test(name))?.[1] ?? 'other' };
}

function toColumn(element: SchemaElement, values: ArrayLike<unknown>, isWallTime: boolean): Column {
  const { type, converted_type: converted, logical_type: logical } = element;
  const numbers = (convert: (value: bigint) => number, blank: number): Float64Array =>
    doublesOf(values.length, (row) =>
      values[row] === null || values[row] === undefined ? blank : convert(values[row] as bigint),
    );
  if (logical?.type === 'TIMESTAMP' || converted?.startsWith('TIMESTAMP') || type === 'INT96') {
    return timeColumn(numbers(Number, Number.NaN), isWallTime ? NEEDS_ZONE : 0);
  }
  if (logical?.type === 'TIME' || converted?.startsWith('TIME_')) {
    const unit = TIME_UNITS[logical?.type === 'TIME' ? logical.unit : String(converted).slice('TIME_'.length)];
    return timeColumn(
      numbers((count) => countToUs(count, unit), Number.NaN),
      NEEDS_DATE | NEEDS_ZONE,
    );
  }
  if (converted === 'DATE' || logical?.type === 'DATE') return dateColumn((row) => values[row] as number | null);
  const text = (row: number): string => String(values[row] ?? '');
  const { holds } = typeOf(element);
  if (holds === 'bytes') return { text: (row) => bytesText(values[row] as Uint8Array | null) };
  if (holds !== 'number') return { text };
  if (type === 'FLOAT') return { text: (row) => text(row) && float32Text(values[row] as number), isNumber: true };
  return { text, isNumber: true, numbers: numbers(Number, 0) };
}

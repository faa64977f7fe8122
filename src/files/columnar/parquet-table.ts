import { type FileHandle, open } from 'node:fs/promises';
import { arrayBuffer } from 'node:stream/consumers';
import type { ColumnMetaData, FileMetaData, SchemaElement, RowGroup as StoredGroup } from 'hyparquet';
import { parquetMetadataAsync, parquetSchema } from 'hyparquet/src/metadata.js';
import { runAhead } from '../../support/run-ahead.js';
import { borrowBuffer } from '../../support/spare-buffers.js';
import type { ByteSource } from '../byte-source.js';
import { NEEDS_DATE, NEEDS_ZONE } from '../layouts/times.js';
import { SPARE_BYTES } from '../scan/scan-device.js';
import { earliestEpochUs } from './epoch-times.js';
import { toColumn } from './parquet-column.js';
import { bytesAt, type ParquetFile } from './parquet-file.js';
import { roomBytes } from './parquet-placing.js';
import { ColumnReaders } from './parquet-readers.js';
import { annotationOf, PARSERS, typeOf } from './parquet-values.js';
import { writtenZones } from './parquet-zones.js';
import type { Bounds } from './pruning.js';
import type { Selection, Stretch, Table } from './table.js';

/** A longer row group is read as several smaller groups, which bounds the memory and lets threads share them. */
const PART_ROWS = 131_072;
const MAX_FILE_ROWS = 2 ** 36;

interface Part {
  readonly group: StoredGroup;
  readonly start: number;
  readonly end: number;
}

/** Its index is at its end, so a pipe has to be held whole. */
export async function openParquet(source: ByteSource, path: string | undefined, threads: number): Promise<Table> {
  const handle = path === undefined ? undefined : await open(path);
  const file = handle
    ? { descriptor: handle.fd, byteLength: (await handle.stat()).size }
    : await arrayBuffer(source.chunks());
  const readers = new ColumnReaders(file, handle ? threads : 0);
  try {
    return new ParquetTable(await footerOf(file), readers, handle);
  } catch (error) {
    readers.close();
    await handle?.close();
    throw error;
  }
}

function footerOf(file: ParquetFile): Promise<FileMetaData> {
  const { byteLength } = file;
  const slice = (start: number, end = byteLength): ArrayBuffer => bytesAt(file, start, end - start).slice().buffer;
  return parquetMetadataAsync({ byteLength, slice }, { parsers: PARSERS });
}

class ParquetTable implements Table {
  readonly names;
  readonly types;
  readonly metadata;
  readonly groupCount;
  private readonly elements: SchemaElement[];
  private readonly parts: Part[];
  private zones: Map<string, string> | undefined;

  constructor(
    private readonly footer: FileMetaData,
    private readonly readers: ColumnReaders,
    private readonly handle: FileHandle | undefined,
  ) {
    // The library scales a decimal only where the older annotation stands beside the newer.
    for (const element of footer.schema) {
      const { logical_type: logical } = element;
      if (logical?.type === 'DECIMAL') Object.assign(element, { converted_type: 'DECIMAL', scale: logical.scale });
    }
    this.elements = parquetSchema(footer).children.map(({ element }) => element);
    this.names = this.elements.map(({ name }) => name);
    this.types = this.elements.map(typeOf);
    this.metadata = new Map(footer.key_value_metadata?.map(({ key, value }) => [key, value]));
    if (footer.row_groups.reduce((sum, { num_rows }) => sum + Math.abs(Number(num_rows)), 0) > MAX_FILE_ROWS)
      throw new Error('its index is damaged');
    this.parts = footer.row_groups.flatMap(partsOf);
    this.groupCount = this.parts.length;
  }

  zoneOf(position: number): string | undefined {
    const element = this.elements[position];
    if (!element || !mayHaveZone(element)) return undefined;
    this.zones ??= writtenZones(this.metadata);
    return this.zones.get(element.name);
  }

  read(selection: Selection): AsyncGenerator<Stretch> {
    return runAhead(this.startReads(selection), () => this.readers.readsAhead);
  }

  /** Which parts can be skipped is known only after the first rows. */
  private *startReads({ positions, isWanted, joinedRows = 0, reasonToSkip }: Selection): Generator<Promise<Stretch>> {
    const needs = positions.map((position) => this.timeNeeds(position));
    const parts = this.parts.filter((_, index) => isWanted(index));
    const skipped = ({ group }: Part) => reasonToSkip?.((position) => this.boundsOf(group, position));
    for (let next = 0; next < parts.length; ) {
      const reason = skipped(parts[next]);
      const joined = [parts[next++]];
      let rowCount = lengthOf(joined[0]);
      const fits = (part: Part): boolean => rowCount + lengthOf(part) / 2 <= joinedRows && !skipped(part);
      while (!reason && next < parts.length && fits(parts[next])) {
        rowCount += lengthOf(parts[next]);
        joined.push(parts[next++]);
      }
      yield reason
        ? Promise.resolve({ groups: [], groupCount: 1, skipped: { reason, rowCount } })
        : this.readParts(joined, positions, needs);
    }
  }

  async close(): Promise<void> {
    this.readers.close();
    await this.handle?.close();
  }

  private async readParts(
    parts: readonly Part[],
    positions: readonly number[],
    needs: readonly number[],
  ): Promise<Stretch> {
    const byteCount = parts.reduce((sum, part) => sum + positions.length * roomBytes(lengthOf(part)), SPARE_BYTES);
    const memory = new Uint8Array(borrowBuffer(byteCount, this.readers.hasThreads), 0, byteCount);
    let used = 0;
    const asked = parts.flatMap((part) =>
      positions.map((position) => {
        const room = { buffer: memory.buffer, byteOffset: used, rowCount: lengthOf(part) };
        used += roomBytes(room.rowCount);
        return { position, stored: this.storedColumn(part.group, position), start: part.start, room };
      }),
    );
    const placed = await this.readers.read(asked, this.footer.schema);
    const groups = parts.map((part, index) => {
      const columns = positions.map((position, at) => {
        const own = index * positions.length + at;
        return toColumn(placed[own], asked[own].room, this.elements[position], needs[at]);
      });
      return { columns, rowCount: lengthOf(part) };
    });
    return { groups, groupCount: parts.length, memory };
  }

  private timeNeeds(position: number): number {
    const element = this.elements[position];
    if (/^TIME(?:$|_)/.test(annotationOf(element))) return NEEDS_DATE | NEEDS_ZONE;
    // INT96 does not say whether it is in UTC, so it is a wall time unless its writer noted a zone.
    return (element.type === 'INT96' ? this.zoneOf(position) : mayHaveZone(element)) ? 0 : NEEDS_ZONE;
  }

  private storedColumn({ columns }: StoredGroup, position: number): ColumnMetaData {
    const found = columns.find(({ meta_data }) => meta_data?.path_in_schema[0] === this.names[position]);
    if (!found?.meta_data || found.file_path) throw new Error('a row group lacks a column');
    return found.meta_data;
  }

  /** Only the newer statistics are in a known order. */
  private boundsOf(group: StoredGroup, position: number): Bounds | undefined {
    const { min_value: min, max_value: max } = this.storedColumn(group, position).statistics ?? {};
    const annotation = annotationOf(this.elements[position]);
    if (typeof min === 'string' && typeof max === 'string' && /^(?:STRING|UTF8)$/.test(annotation))
      return { firstText: min, lastText: max };
    if (typeof min === 'bigint' && typeof max === 'bigint' && /^U?INT/.test(annotation))
      return { earliestEpochUs: earliestEpochUs(min, max) };
    return typeof min === 'number' && annotation.startsWith('TIMESTAMP') ? { earliestUs: min } : undefined;
  }
}

const lengthOf = ({ start, end }: Part): number => end - start;

function partsOf(group: StoredGroup): Part[] {
  const rowCount = Number(group.num_rows);
  const partCount = Math.ceil(rowCount / PART_ROWS);
  const startOf = (part: number): number => Math.floor((part * rowCount) / partCount);
  return Array.from({ length: partCount }, (_, part) => ({ group, start: startOf(part), end: startOf(part + 1) }));
}

function mayHaveZone({ type, converted_type: converted, logical_type: logical }: SchemaElement): boolean {
  if (logical?.type === 'TIMESTAMP') return logical.isAdjustedToUTC;
  return type === 'INT96' || Boolean(converted?.startsWith('TIMESTAMP'));
}

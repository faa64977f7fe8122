import { deserializeTCompactProtocol, readVarInt } from 'hyparquet/src/thrift.js';
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import { storedMetadata, storedZone } from '../columnar/stored-format.js';
import type { ColumnFormat } from './file-format.js';
import { type ColumnMetaData, writeChunk } from './parquet-pages.js';
import type { Schema } from './table.js';

/** Longer groups compress no better, and each thread holds a few. */
const GROUP_ROWS = 65_536;
const STRING = { type: 'BYTE_ARRAY', converted_type: 'UTF8', logical_type: { type: 'STRING' } } as const;
const TYPES = {
  time: {
    type: 'INT64',
    converted_type: 'TIMESTAMP_MICROS',
    logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: true, unit: 'MICROS' },
  },
  number: { type: 'DOUBLE' },
  text: STRING,
  label: STRING,
} as const;
const MAGIC = 'PAR1';
// Of Thrift's compact protocol: the next field as a 64-bit integer, the next as a list, and a long list of structs.
const [NEXT_INTEGER, NEXT_LIST, LONG_STRUCT_LIST] = [0x16, 0x19, 0xfc];

/** A row group's entry stays in bytes: encoding all of them again for each footer would hold up the feed. */
interface RowGroup {
  readonly bytes: Buffer;
  readonly rowCount: bigint;
}

/** A footer's fields are the version, the schema, the number of rows, the row groups, and the rest. */
function splitFooter(footer: Buffer): {
  versionAndSchema: Buffer;
  groups: RowGroup[];
  rest: Buffer;
  keys: Map<string, string>;
} {
  const reader = { view: new DataView(footer.buffer, footer.byteOffset, footer.length), offset: 0 };
  const skipInteger = (): void => {
    reader.offset++;
    readVarInt(reader);
  };
  const readList = () => {
    const shortLength = footer[reader.offset + 1] >> 4;
    reader.offset += 2;
    const items = [];
    for (let left = shortLength === 15 ? readVarInt(reader) : shortLength; left > 0; left--) {
      const start = reader.offset;
      items.push({ fields: deserializeTCompactProtocol(reader), bytes: footer.subarray(start, reader.offset) });
    }
    return items;
  };
  skipInteger();
  readList();
  const versionAndSchema = footer.subarray(0, reader.offset);
  skipInteger();
  // Copies, so that the groups do not keep the file's buffer alive.
  const groups = readList().map(({ fields, bytes }) => ({ bytes: Buffer.from(bytes), rowCount: fields.field_3 }));
  const rest = footer.subarray(reader.offset);
  const text = (bytes?: Uint8Array): string => new TextDecoder().decode(bytes);
  const pairs = rest[0] === NEXT_LIST ? readList() : [];
  const keys = new Map(pairs.map(({ fields }) => [text(fields.field_1), text(fields.field_2)]));
  return { versionAndSchema, groups, rest, keys };
}

export function parquetFormat(schema: Schema, zone?: string): ColumnFormat<ColumnMetaData[], RowGroup> {
  const elements = [
    { name: 'root', num_children: schema.length },
    ...schema.map(({ name, type }) => ({ name, repetition_type: 'OPTIONAL', ...TYPES[type] }) as const),
  ];

  /** The pieces of a footer, with one row group or none. */
  function encodeFooter(...groups: ColumnMetaData[][]): ReturnType<typeof splitFooter> {
    const writer = new ByteWriter();
    writeMetadata(writer, {
      version: 2,
      created_by: 'tickwright',
      schema: elements,
      num_rows: 0n,
      row_groups: groups.map((chunks) => ({
        num_rows: chunks[0].num_values,
        total_byte_size: chunks.reduce((sum, chunk) => sum + chunk.total_uncompressed_size, 0n),
        columns: chunks.map((meta_data) => ({ file_offset: 0n, meta_data })),
      })),
      key_value_metadata: [...storedMetadata(zone)].map(([key, value]) => ({ key, value })),
      metadata_length: 0,
    });
    // The footer's length follows it.
    return splitFooter(Buffer.from(writer.buffer, 0, writer.offset - 4));
  }

  const empty = encodeFooter();
  return {
    magic: MAGIC,
    header: Buffer.from(MAGIC),
    partRows: GROUP_ROWS,
    mostThreads: 3,
    encodePart({ length, columns }, into) {
      const part = schema.map(({ name, type }, position) => ({
        type: TYPES[type].type,
        path_in_schema: [name],
        ...writeChunk(columns[position], length, type === 'time', into),
      }));
      return { pieces: [into.content], part };
    },
    entryOf(chunks, offset) {
      const placed = chunks.map(({ data_page_offset: data, dictionary_page_offset: dictionary, ...chunk }) => ({
        ...chunk,
        data_page_offset: data + BigInt(offset),
        dictionary_page_offset: dictionary === undefined ? undefined : dictionary + BigInt(offset),
      }));
      return encodeFooter(placed).groups[0];
    },
    encodeEnd(groups) {
      const writer = new ByteWriter();
      writer.appendBytes(empty.versionAndSchema);
      writer.appendUint8(NEXT_INTEGER);
      writer.appendZigZag(groups.reduce((sum, { rowCount }) => sum + rowCount, 0n));
      writer.appendBytes(Uint8Array.of(NEXT_LIST, LONG_STRUCT_LIST));
      writer.appendVarInt(groups.length);
      for (const { bytes } of groups) writer.appendBytes(bytes);
      writer.appendBytes(empty.rest);
      writer.appendUint32(writer.offset);
      return Buffer.concat([writer.getBytes(), Buffer.from(MAGIC)]);
    },
    decodeFooter(footer, offset, path) {
      const { versionAndSchema, groups, keys } = splitFooter(footer);
      storedZone(keys, path);
      return versionAndSchema.equals(empty.versionAndSchema) ? { entries: groups, endOffset: offset } : undefined;
    },
  };
}

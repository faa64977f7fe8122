import { deserializeTCompactProtocol, readVarInt } from 'hyparquet/src/thrift.js';
import { ByteWriter } from 'hyparquet-writer';
import { storedZone } from '../../columnar/stored-format.js';
import { parquetEncoder } from '../parquet-encoder.js';
import { joinChunks, type Schema, type Table } from '../table.js';
import { type ColumnFormat, footerOf } from './column-format.js';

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
  // The copies let go of the file that they came from.
  const groups = readList().map(({ fields, bytes }) => ({ bytes: Buffer.from(bytes), rowCount: fields.field_3 }));
  const rest = footer.subarray(reader.offset);
  const text = (bytes?: Uint8Array): string => new TextDecoder().decode(bytes);
  const pairs = rest[0] === NEXT_LIST ? readList() : [];
  const keys = new Map(pairs.map(({ fields }) => [text(fields.field_1), text(fields.field_2)]));
  return { versionAndSchema, groups, rest, keys };
}

/** A part is cut from a file that holds nothing else. */
export function parquetFormat(schema: Schema, path: string): ColumnFormat<RowGroup> {
  function encodeFile(partOffset: number, ...tables: Table[]) {
    const encoder = parquetEncoder(schema, undefined, partOffset - MAGIC.length);
    const bytes = joinChunks([...tables.flatMap((table) => encoder.encode(table)), ...encoder.finish()]);
    const { footer, offset } = footerOf(bytes, MAGIC);
    return { bytes: bytes.subarray(MAGIC.length, offset), ...splitFooter(footer) };
  }

  const empty = encodeFile(MAGIC.length);
  return {
    magic: MAGIC,
    header: Buffer.from(MAGIC),
    encodePart(table, offset) {
      const { bytes, groups } = encodeFile(offset, table);
      return { bytes, entry: groups[0] };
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
      return joinChunks([new Uint8Array(writer.getBuffer()), MAGIC]);
    },
    decodeFooter(footer, offset) {
      const { versionAndSchema, groups, keys } = splitFooter(footer);
      storedZone(keys, path);
      return versionAndSchema.equals(empty.versionAndSchema) ? { entries: groups, endOffset: offset } : undefined;
    },
  };
}

import { ByteWriter, ParquetWriter, type SchemaElement } from 'hyparquet-writer';
import { storedMetadata } from '../columnar/stored-format.js';
import { type Chunk, type Encoder, gathering, isText, type Schema } from './table.js';

const GROUP_ROWS = 120_000;
const STRING = { type: 'BYTE_ARRAY', converted_type: 'UTF8', logical_type: { type: 'STRING' } } as const;
const TYPES: Record<Schema[number]['type'], Partial<SchemaElement>> = {
  time: {
    type: 'INT64',
    converted_type: 'TIMESTAMP_MICROS',
    logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: true, unit: 'MICROS' },
  },
  number: { type: 'DOUBLE' },
  text: STRING,
  label: STRING,
};

/** `startOffset` is where its first byte is to lie in a file. */
export function parquetEncoder(schema: Schema, zone: string | undefined, startOffset = 0): Encoder {
  const bytes = new ByteWriter();
  bytes.offset = startOffset;
  const writer = new ParquetWriter({
    writer: bytes,
    schema: [
      { name: 'root', num_children: schema.length },
      ...schema.map(({ name, type }): SchemaElement => ({ name, repetition_type: 'OPTIONAL', ...TYPES[type] })),
    ],
    kvMetadata: [...storedMetadata(zone)].map(([key, value]) => ({ key, value })),
  });
  // The writer's `offset` goes on counting from the start of the file.
  const drain = (): Chunk[] => {
    const chunk = new Uint8Array(bytes.buffer.slice(0, bytes.index));
    bytes.index = 0;
    return [chunk];
  };
  const encoder: Encoder = {
    encode({ length, columns }) {
      const columnData = columns.map((column, position) => {
        const { name, type } = schema[position];
        if (isText(column)) return { name, data: Array.from(column.ids, (id) => column.texts[id]) };
        return {
          name,
          data: Array.from(column, (value) => (Number.isNaN(value) ? null : type === 'time' ? BigInt(value) : value)),
        };
      });
      writer.write({ columnData, rowGroupSize: length });
      return drain();
    },
    finish() {
      writer.finish();
      return drain();
    },
  };
  return gathering(encoder, GROUP_ROWS);
}

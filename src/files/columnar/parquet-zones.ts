import { isRecord } from '../../support/json.js';
import { loadArrowModule } from './arrow-modules.js';

const CONTINUATION_MARKER = Buffer.alloc(4, 0xff);

/** The zones of time columns, by name. Parquet has no place for them, so writers note them in its metadata. */
export function writtenZones(metadata: ReadonlyMap<string, string | undefined>): Map<string, string> {
  const schema = metadata.get('ARROW:schema');
  const found = schema ? arrowZones(Buffer.from(schema, 'base64')) : pandasZones(metadata.get('pandas') ?? '{}');
  return new Map(found.flatMap(([name, zone]) => (typeof zone === 'string' && zone ? [[String(name), zone]] : [])));
}

/** As pyarrow, Polars and R write it. */
function arrowZones(bytes: Buffer): unknown[][] {
  // The whole Arrow library would take longer to load than a small file to read.
  const { Message } = loadArrowModule('apache-arrow/fb/message') as typeof import('apache-arrow/fb/message');
  const { Schema } = loadArrowModule('apache-arrow/fb/schema') as typeof import('apache-arrow/fb/schema');
  const { Timestamp } = loadArrowModule('apache-arrow/fb/timestamp') as typeof import('apache-arrow/fb/timestamp');
  const { Type } = loadArrowModule('apache-arrow/fb/type') as typeof import('apache-arrow/fb/type');
  const { ByteBuffer } = loadArrowModule('flatbuffers') as typeof import('flatbuffers');

  // Before the message come a marker, since Arrow 0.15, and its length.
  const message = bytes.subarray(bytes.indexOf(CONTINUATION_MARKER) === 0 ? 8 : 4);
  const schema: InstanceType<typeof Schema> | null = Message.getRootAsMessage(new ByteBuffer(message)).header(
    new Schema(),
  );
  return Array.from({ length: schema?.fieldsLength() ?? 0 }, (_, position) => {
    const field = schema?.fields(position);
    return [field?.name(), field?.typeType() === Type.Timestamp && field.type(new Timestamp())?.timezone()];
  });
}

/** As fastparquet writes it. */
function pandasZones(json: string): unknown[][] {
  const { columns } = JSON.parse(json);
  const described = Array.isArray(columns) ? columns.filter(isRecord) : [];
  return described.map(({ field_name, name, metadata }) => [
    field_name ?? name,
    isRecord(metadata) && metadata.timezone,
  ]);
}

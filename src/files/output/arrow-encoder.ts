import {
  Schema as ArrowSchema,
  type Data,
  type DataType,
  Field,
  Float64,
  makeData,
  RecordBatch,
  RecordBatchFileWriter,
  Struct,
  TimestampMicrosecond,
  Utf8,
} from 'apache-arrow';
import { storedMetadata } from '../columnar/stored-format.js';
import { type Chunk, type Encoder, gathering, isText, type Schema, type TextValues } from './table.js';

const BATCH_ROWS = 65_536;

/** Hands its bytes over in place of queueing them, so that the caller can wait for the disk. */
class ChunkWriter extends RecordBatchFileWriter {
  readonly chunks: Chunk[] = [];

  protected override _write(chunk: ArrayBufferView): this {
    if (chunk?.byteLength > 0) {
      this.chunks.push(new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.byteLength));
      this._position += chunk.byteLength;
    }
    return this;
  }
}

/** An Arrow IPC file. Text is plain, since not every reader takes a dictionary that grows from batch to batch. */
export function arrowEncoder(schema: Schema, zone: string | undefined): Encoder {
  const types = { time: new TimestampMicrosecond('UTC'), number: new Float64(), text: new Utf8(), label: new Utf8() };
  const fields = schema.map(({ name, type }) => new Field<DataType>(name, types[type], true));
  const arrowSchema = new ArrowSchema(fields, storedMetadata(zone));
  const writer = new ChunkWriter();
  writer.reset(undefined, arrowSchema);
  const encoded = schema.map((): Buffer[] => []);

  const encoder: Encoder = {
    encode({ length, columns }) {
      const children = columns.map((column, position): Data => {
        if (isText(column)) return textData(column, encoded[position]);
        const nulls = { length, ...validity(length, (row) => !Number.isNaN(column[row])) };
        if (schema[position].type === 'number') return makeData({ type: types.number, data: column, ...nulls });
        return makeData({
          type: types.time,
          data: BigInt64Array.from(column, (timeUs) => BigInt(timeUs || 0)),
          ...nulls,
        });
      });
      writer.write(new RecordBatch(arrowSchema, makeData({ type: new Struct(fields), length, children })));
      return writer.chunks.splice(0);
    },
    finish: () => writer.finish().chunks.splice(0),
  };
  return gathering(encoder, BATCH_ROWS);
}

function validity(length: number, isValid: (row: number) => boolean): { nullBitmap: Uint8Array; nullCount: number } {
  const nullBitmap = new Uint8Array(Math.ceil(length / 8));
  let nullCount = 0;
  for (let row = 0; row < length; row++) {
    if (isValid(row)) nullBitmap[row >> 3] |= 1 << (row & 7);
    else nullCount++;
  }
  return { nullBitmap, nullCount };
}

function textData({ ids, texts }: TextValues, encoded: Buffer[]): Data {
  const { length } = ids;
  const valueOffsets = new Int32Array(length + 1);
  // Only the texts that occur are encoded, since a live run makes an encoder for each batch.
  encoded.length = texts.length;
  for (let row = 0; row < length; row++) {
    encoded[ids[row]] ??= Buffer.from(texts[ids[row]] ?? '');
    valueOffsets[row + 1] = valueOffsets[row] + encoded[ids[row]].length;
  }
  const data = new Uint8Array(valueOffsets[length]);
  for (let row = 0; row < length; row++) {
    const bytes = encoded[ids[row]];
    for (let at = 0; at < bytes.length; at++) data[valueOffsets[row] + at] = bytes[at];
  }
  return makeData({
    type: new Utf8(),
    length,
    valueOffsets,
    data,
    ...validity(length, (row) => texts[ids[row]] !== null),
  });
}

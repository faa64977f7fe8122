import type * as Arrow from 'apache-arrow';
import type * as Files from 'apache-arrow/ipc/metadata/file';
import type * as Messages from 'apache-arrow/ipc/metadata/message';
import { bytesOf } from '../../support/bytes.js';
import { loadArrowModule } from '../columnar/arrow-modules.js';
import { storedZone } from '../columnar/stored-format.js';
import { arrowPacker, arrowSchema } from './arrow-columns.js';
import type { ColumnFormat } from './file-format.js';
import type { Schema } from './table.js';

// Only the library's metadata is needed, which loads in half the time. Its writer would copy every column.
const { BufferRegion, FieldNode, Message, RecordBatch } = loadArrowModule(
  'apache-arrow/ipc/metadata/message',
) as typeof Messages;
const { FileBlock, Footer } = loadArrowModule('apache-arrow/ipc/metadata/file') as typeof Files;
const types = { ...loadArrowModule('apache-arrow/type'), ...loadArrowModule('apache-arrow/schema') } as typeof Arrow;

type Block = Files.FileBlock;
type Lengths = Pick<Block, 'metaDataLength' | 'bodyLength'>;

const BATCH_ROWS = 65_536;
const MAGIC = 'ARROW1';
const NO_BYTES = new Uint8Array(0);
const END_OF_BATCHES = bytesOf(Int32Array.of(-1, 0));

const endOf = ({ offset, metaDataLength, bodyLength }: Block): number => offset + metaDataLength + bodyLength;
/** Everything in the file starts at a multiple of eight bytes. */
const paddingAfter = ({ length }: Uint8Array): Uint8Array => new Uint8Array(-length & 7);

function encodeMessage(header: Arrow.Schema | Messages.RecordBatch, bodyLength = 0): Uint8Array {
  const message = Message.encode(Message.from(header, bodyLength));
  const padding = paddingAfter(message);
  return Buffer.concat([bytesOf(Int32Array.of(-1, message.length + padding.length)), message, padding]);
}

/** An Arrow IPC file. */
export function arrowFormat(columns: Schema, zone?: string): ColumnFormat<Lengths, Block> {
  const [schema, pack, magic] = [arrowSchema(types, columns, zone), arrowPacker(columns), Buffer.from(MAGIC)];
  return {
    magic: MAGIC,
    header: Buffer.concat([magic, paddingAfter(magic), encodeMessage(schema)]),
    partRows: BATCH_ROWS,
    mostThreads: 1,
    encodePart(table, room) {
      const packed = pack(table, (byteCount) => room.claim(byteCount));
      const buffers = packed.flatMap(({ nullCount, nullBitmap, valueOffsets, data }) =>
        [nullCount > 0 ? nullBitmap : NO_BYTES, ...(valueOffsets ? [valueOffsets] : []), data].map(bytesOf),
      );
      const [body, regions] = [[] as Uint8Array[], [] as Messages.BufferRegion[]];
      let bodyLength = 0;
      for (const buffer of buffers) {
        const padding = paddingAfter(buffer);
        body.push(...[buffer, padding].filter(({ length }) => length > 0));
        regions.push(new BufferRegion(bodyLength, buffer.length + padding.length));
        bodyLength += buffer.length + padding.length;
      }
      const nodes = packed.map(({ nullCount }) => new FieldNode(table.length, nullCount));
      const message = encodeMessage(new RecordBatch(table.length, nodes, regions, null), bodyLength);
      return { pieces: [message, ...body], part: { metaDataLength: message.length, bodyLength } };
    },
    entryOf: ({ metaDataLength, bodyLength }, offset) => new FileBlock(metaDataLength, bodyLength, offset),
    encodeEnd(blocks) {
      const footer = Footer.encode(new Footer(schema, undefined, [...blocks], []));
      return Buffer.concat([END_OF_BATCHES, footer, bytesOf(Int32Array.of(footer.length)), magic]);
    },
    decodeFooter(bytes, offset, path) {
      const footer = Footer.decode(bytes);
      storedZone(footer.schema.metadata, path);
      if (String(footer.schema.fields) !== String(schema.fields)) return undefined;
      const entries = [...footer.recordBatches()];
      return {
        entries,
        endOffset: entries.length > 0 ? endOf(entries[entries.length - 1]) : offset - END_OF_BATCHES.length,
      };
    },
  };
}

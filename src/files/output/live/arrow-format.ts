import { MetadataVersion } from 'apache-arrow';
import { FileBlock, Footer } from 'apache-arrow/ipc/metadata/file';
import { bytesOf } from '../../../market/batch-codec.js';
import { storedZone } from '../../columnar/stored-format.js';
import { arrowEncoder } from '../arrow-encoder.js';
import { joinChunks, type Schema, type Table } from '../table.js';
import { type ColumnFormat, footerOf } from './column-format.js';

const MAGIC = 'ARROW1';
const END_OF_BATCHES = bytesOf(Int32Array.of(-1, 0));

const endOf = ({ offset, metaDataLength, bodyLength }: FileBlock): number => offset + metaDataLength + bodyLength;

/** A part is cut from a file that holds nothing else. */
export function arrowFormat(schema: Schema, path: string): ColumnFormat<FileBlock> {
  function encodeFile(...tables: Table[]) {
    const encoder = arrowEncoder(schema, undefined);
    const bytes = joinChunks([...tables.flatMap((table) => encoder.encode(table)), ...encoder.finish()]);
    const { footer, offset } = footerOf(bytes, MAGIC);
    return { bytes: bytes.subarray(0, offset - END_OF_BATCHES.length), footer: Footer.decode(footer) };
  }

  const empty = encodeFile();
  return {
    magic: MAGIC,
    header: empty.bytes,
    encodePart(table, offset) {
      const { bytes, footer } = encodeFile(table);
      const [block] = footer.recordBatches();
      return {
        bytes: bytes.subarray(block.offset),
        entry: new FileBlock(block.metaDataLength, block.bodyLength, offset),
      };
    },
    encodeEnd(blocks) {
      const footer = Footer.encode(new Footer(empty.footer.schema, MetadataVersion.V5, [...blocks], []));
      return joinChunks([END_OF_BATCHES, footer, bytesOf(Int32Array.of(footer.length)), MAGIC]);
    },
    decodeFooter(bytes, offset) {
      const footer = Footer.decode(bytes);
      storedZone(footer.schema.metadata, path);
      if (String(footer.schema.fields) !== String(empty.footer.schema.fields)) return undefined;
      const entries = [...footer.recordBatches()];
      return {
        entries,
        endOffset: entries.length > 0 ? endOf(entries[entries.length - 1]) : offset - END_OF_BATCHES.length,
      };
    },
  };
}

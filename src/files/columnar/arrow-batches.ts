import { type FileHandle, open } from 'node:fs/promises';
import { createRequire } from 'node:module';
import type * as Arrow from 'apache-arrow';
import type * as Compressors from 'hyparquet-compressors';
import type * as Lz4 from 'lz4-napi';
import { borrowBuffer, returnBuffers } from '../../market/spare-buffers.js';
import type { ByteSource } from '../byte-source.js';

const load = createRequire(import.meta.url);
/** As CommonJS it loads in half the time. */
export const arrow = load('apache-arrow') as typeof Arrow;

type Footer = NonNullable<Arrow.AsyncRecordBatchFileReader['footer']>;
type Block = NonNullable<ReturnType<Footer['getRecordBatch']>>;

/** Pandas and R compress Feather files by default. */
async function registerCodecs(): Promise<void> {
  const { decompressZstd }: typeof Compressors = await import('hyparquet-compressors');
  const lz4 = (bytes: Uint8Array): Uint8Array =>
    (load('lz4-napi') as typeof Lz4).decompressFrameSync(Buffer.from(bytes));
  arrow.compressionRegistry.set(arrow.CompressionType.LZ4_FRAME, { decode: lz4 });
  arrow.compressionRegistry.set(arrow.CompressionType.ZSTD, { decode: (bytes) => decompressZstd(bytes) });
}

export interface Batches {
  readonly schema: Arrow.Schema;
  /** Known only of a file, and only there can some be left out. */
  readonly count?: number;
  read(isWanted: (index: number) => boolean): Promise<Arrow.RecordBatchReader | []>;
  close?(): Promise<void>;
}

/** Given a file in this way, the library has to hold all of it. */
export async function batchesOfStream(source: ByteSource): Promise<Batches> {
  await registerCodecs();
  const reader = await (await arrow.RecordBatchReader.from(source.chunks())).open();
  return { schema: reader.schema, read: async () => reader };
}

export async function batchesOfFile(path: string): Promise<Batches> {
  await registerCodecs();
  const { RecordBatchReader } = arrow;
  const file = await open(path);
  try {
    const { footer } = (await (await RecordBatchReader.from(file)).open()) as Arrow.AsyncRecordBatchFileReader;
    if (!footer) throw new Error('it has no index');
    return {
      schema: footer.schema,
      count: footer.numRecordBatches,
      async read(isWanted) {
        const blocks = [...footer.recordBatches()].filter((_, index) => isWanted(index));
        // Given none, the library would make up an empty batch.
        return blocks.length > 0 ? (await RecordBatchReader.from(messagesOf(file, footer, blocks))).open() : [];
      },
      close: () => file.close(),
    };
  } catch (error) {
    await file.close();
    throw error;
  }
}

/** Nothing may read the batch afterwards. */
export function recycle({ data }: Arrow.RecordBatch): void {
  returnBuffers(data.children.flatMap(({ values }) => values ?? []));
}

/**
 * A file as a stream, read one message ahead. The library's own file reader takes fresh memory for each batch, and
 * collecting that costs more than reading it.
 */
async function* messagesOf(file: FileHandle, footer: Footer, batches: readonly Block[]): AsyncGenerator<Uint8Array> {
  const { size } = await file.stat();
  async function read({ offset, metaDataLength, bodyLength }: Block): Promise<Uint8Array> {
    const length = metaDataLength + bodyLength;
    if (offset + length > size) throw new Error('a batch lies past its end');
    const { buffer, bytesRead } = await file.read(new Uint8Array(borrowBuffer(length)), 0, length, offset);
    return buffer.subarray(0, bytesRead);
  }
  yield new arrow.RecordBatchStreamWriter().reset(undefined, footer.schema).toUint8Array(true);
  let reading: Promise<Uint8Array> | undefined;
  for (const block of [...footer.dictionaryBatches(), ...batches]) {
    const before = await reading;
    reading = read(block);
    // It is awaited only in its turn, which may never come.
    reading.catch(() => {});
    if (before) yield before;
  }
  if (reading) yield await reading;
}

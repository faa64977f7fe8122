import { type FileHandle, open } from 'node:fs/promises';
import { createRequire } from 'node:module';
import type * as Arrow from 'apache-arrow';
import type * as Lz4 from 'lz4-napi';
import { borrowBytes } from '../../support/spare-buffers.js';
import { type ByteSource, readAt } from '../byte-source.js';
import { MAX_BLOCK_BYTES, SPARE_BYTES } from '../scan/scan-device.js';
import { unzstdWhole } from '../zstd.js';
import { arrow } from './arrow-library.js';

const load = createRequire(import.meta.url);

type Footer = NonNullable<Arrow.AsyncRecordBatchFileReader['footer']>;
type Block = NonNullable<ReturnType<Footer['getRecordBatch']>>;

// Pandas and R compress Feather files by default.
arrow.compressionRegistry.set(arrow.CompressionType.LZ4_FRAME, {
  decode: (bytes) => (load('lz4-napi') as typeof Lz4).decompressFrameSync(Buffer.from(bytes)),
});
arrow.compressionRegistry.set(arrow.CompressionType.ZSTD, {
  decode(bytes) {
    // The format puts the unpacked length just before, and the library passes it over.
    const length = new DataView(bytes.buffer).getBigInt64(bytes.byteOffset - 8, true);
    return unzstdWhole(bytes, Number(length)).slice();
  },
});

/** Record batches that were read together. Nothing may read them once `memory` has been returned. */
interface Joined {
  readonly recordBatches: readonly Arrow.RecordBatch[];
  readonly memory?: Uint8Array;
}

export interface Batches {
  readonly schema: Arrow.Schema;
  /** Known only for a file, which is also the only source whose batches can be skipped or joined. */
  readonly count?: number;
  read(isWanted: (index: number) => boolean, joinedRows: number): AsyncGenerator<Joined>;
  close?(): Promise<void>;
}

/** For a stream. If it holds Arrow's file format, the library has to buffer all of it. */
export async function batchesOfStream(source: ByteSource): Promise<Batches> {
  const reader = await (await arrow.RecordBatchReader.from(source.chunks())).open();
  return {
    schema: reader.schema,
    async *read() {
      for await (const batch of reader) yield { recordBatches: [batch] };
    },
  };
}

export async function batchesOfFile(path: string): Promise<Batches> {
  const file = await open(path);
  try {
    const { footer } = (await (await arrow.RecordBatchReader.from(file)).open()) as Arrow.AsyncRecordBatchFileReader;
    if (!footer) throw new Error('it has no index');
    const reader = new FileReader(file, (await file.stat()).size, footer);
    return {
      schema: footer.schema,
      count: footer.numRecordBatches,
      read: (isWanted, joinedRows) =>
        reader.read(
          [...footer.recordBatches()].filter((_, index) => isWanted(index)),
          joinedRows,
        ),
      close: () => file.close(),
    };
  } catch (error) {
    await file.close();
    throw error;
  }
}

const lengthOf = ({ metaDataLength, bodyLength }: Block): number => metaDataLength + bodyLength;

/**
 * Hands a file to the library as a stream. Its own file reader takes fresh memory for each batch, and collecting
 * that costs more than reading it.
 */
class FileReader {
  constructor(
    private readonly file: FileHandle,
    private readonly sizeBytes: number,
    private readonly footer: Footer,
  ) {}

  async *read(blocks: readonly Block[], joinedRows: number): AsyncGenerator<Joined> {
    if (blocks.length === 0) return;
    const joinedBytes =
      joinedRows > 0 ? Math.min(MAX_BLOCK_BYTES, joinedRows * (await this.bytesPerRow(blocks[0]))) : 0;
    const dictionaries = await this.readMessages([...this.footer.dictionaryBatches()]);
    const messages = [
      new arrow.RecordBatchStreamWriter().reset(undefined, this.footer.schema).toUint8Array(true),
      ...dictionaries.messages,
      new Uint8Array(0),
    ];
    const reader = arrow.RecordBatchReader.from(drain(messages)).open();
    for (let next = 0; next < blocks.length; ) {
      const first = next;
      let byteCount = lengthOf(blocks[next++]);
      while (next < blocks.length && byteCount + lengthOf(blocks[next]) / 2 <= joinedBytes)
        byteCount += lengthOf(blocks[next++]);
      const { memory, messages: read } = await this.readMessages(blocks.slice(first, next));
      const recordBatches = read.map((message) => {
        messages.push(message, new Uint8Array(0));
        return reader.next().value;
      });
      if (recordBatches.includes(null)) throw new Error('a batch is missing');
      yield { recordBatches, memory };
    }
  }

  private async bytesPerRow(block: Block): Promise<number> {
    const { messages } = await this.readMessages([{ ...block, bodyLength: 0 }]);
    const header = new arrow.MessageReader(messages[0]).readMessage(arrow.MessageHeader.RecordBatch)?.header();
    return lengthOf(block) / Math.max(1, header?.length ?? 0);
  }

  /** Side by side in one buffer, which a kernel can then take whole. */
  private async readMessages(blocks: readonly Block[]): Promise<{ memory: Uint8Array; messages: Uint8Array[] }> {
    if (blocks.some((block) => block.offset + lengthOf(block) > this.sizeBytes))
      throw new Error('a batch lies past its end');
    const roomFor = (block: Block): number => 64 * Math.ceil(lengthOf(block) / 64);
    const byteCount = blocks.reduce((sum, block) => sum + roomFor(block), SPARE_BYTES);
    const memory = borrowBytes(byteCount);
    let end = 0;
    const reads = blocks.map(async (block) => {
      const message = memory.subarray(end, end + lengthOf(block));
      end += roomFor(block);
      if ((await readAt(this.file, message, block.offset)) < message.length)
        throw new Error('a batch lies past its end');
      return message;
    });
    return { memory, messages: await Promise.all(reads) };
  }
}

/** The library asks for one chunk more than it needs, so an empty one follows each message. */
function* drain(chunks: Uint8Array[]): Generator<Uint8Array> {
  while (chunks.length > 0) yield chunks.shift() as Uint8Array;
}

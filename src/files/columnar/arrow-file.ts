import { type FileHandle, open } from 'node:fs/promises';
import type * as Arrow from 'apache-arrow';
import type { BufferRegion, RecordBatch as Header } from 'apache-arrow/ipc/metadata/message';
import { runAhead } from '../../support/run-ahead.js';
import { borrowBuffer, returnBuffers } from '../../support/spare-buffers.js';
import { readAt } from '../byte-source.js';
import { MAX_BLOCK_BYTES, SPARE_BYTES } from '../scan/scan-device.js';
import type { Batches, Joined } from './arrow-batches.js';
import { ARROW_CODECS, type Unpacking, unpackedLength } from './arrow-codecs.js';
import { arrow, VectorLoader } from './arrow-library.js';
import { ArrowUnpacker } from './arrow-unpacker.js';
import type { Selection } from './table.js';

type Footer = NonNullable<Arrow.AsyncRecordBatchFileReader['footer']>;
type Block = NonNullable<ReturnType<Footer['getRecordBatch']>>;

const NO_BYTES = new Uint8Array(0);
/** Well within the longest typed array. */
const MAX_MEMORY_BYTES = 2 ** 31;

/** `threads` may help to unpack it. */
export async function batchesOfFile(path: string, threads: number): Promise<Batches> {
  const file = await open(path);
  try {
    const { footer } = (await (await arrow.RecordBatchReader.from(file)).open()) as Arrow.AsyncRecordBatchFileReader;
    if (!footer) throw new Error('it has no index');
    return new ArrowFile(file, (await file.stat()).size, footer, threads);
  } catch (error) {
    await file.close();
    throw error;
  }
}

const lengthOf = ({ metaDataLength, bodyLength }: Block): number => metaDataLength + bodyLength;

/** The library's own reader takes fresh memory for each batch, and unpacks all of its columns. */
class ArrowFile implements Batches {
  readonly schema: Arrow.Schema;
  readonly count: number;
  private dictionaries: Map<number, Arrow.Vector> | undefined;
  /** Made when a batch turns out to be compressed. */
  private unpacker: ArrowUnpacker | undefined;

  constructor(
    private readonly file: FileHandle,
    private readonly sizeBytes: number,
    private readonly footer: Footer,
    private readonly threads: number,
  ) {
    this.schema = footer.schema;
    this.count = footer.numRecordBatches;
  }

  async *read({ positions, isWanted, joinedRows = 0 }: Selection): AsyncGenerator<Joined> {
    const blocks = [...this.footer.recordBatches()].filter((_, index) => isWanted(index));
    if (blocks.length === 0) return;
    const first = headerOf((await this.readMessages([{ ...blocks[0], bodyLength: 0 }])).pieces[0]);
    if (first.compression) this.unpacker ??= new ArrowUnpacker(this.threads);
    this.dictionaries ??= await this.readDictionaries();
    const joinedBytes = Math.min(MAX_BLOCK_BYTES, (joinedRows * lengthOf(blocks[0])) / Math.max(1, first.length));
    yield* runAhead(this.startReads(blocks, joinedBytes, positions), () => (this.unpacker?.hasThreads ? 1 : 0));
  }

  async close(): Promise<void> {
    this.unpacker?.close();
    await this.file.close();
  }

  private *startReads(blocks: readonly Block[], joinedBytes: number, positions: readonly number[]) {
    for (let next = 0; next < blocks.length; ) {
      const first = next;
      let byteCount = lengthOf(blocks[next++]);
      while (next < blocks.length && byteCount + lengthOf(blocks[next]) / 2 <= joinedBytes)
        byteCount += lengthOf(blocks[next++]);
      yield this.readBatches(blocks.slice(first, next), positions);
    }
  }

  private async readBatches(blocks: readonly Block[], positions: readonly number[]): Promise<Joined> {
    const { memory, pieces } = await this.readMessages(blocks);
    const headers = pieces.map(headerOf);
    const storedAt = (batch: number, { offset, length }: BufferRegion): Uint8Array =>
      pieces[batch].subarray(blocks[batch].metaDataLength).subarray(offset, offset + length);
    const load = (bytesAt: typeof storedAt) =>
      headers.map((header, batch) => this.loadColumns(header, positions, (region) => bytesAt(batch, region)));
    if (!headers.some(({ compression }) => compression)) return { recordBatches: load(storedAt), memory };

    // A first pass only finds out which buffers the wanted columns have.
    const packed: (Omit<Unpacking, 'room'> & { region: BufferRegion })[] = [];
    load((batch, region) => {
      const [{ compression }, stored] = [headers[batch], storedAt(batch, region)];
      if (compression && unpackedLength(stored) > 0)
        packed.push({ codec: ARROW_CODECS[compression.type], stored, region });
      return NO_BYTES;
    });
    const rooms = this.allot(packed.map(({ stored }) => unpackedLength(stored)));
    this.unpacker ??= new ArrowUnpacker(0);
    await this.unpacker.unpack(packed.map(({ codec, stored }, at) => ({ codec, stored, room: rooms.pieces[at] })));
    const unpacked = new Map(packed.map(({ region }, at) => [region, rooms.pieces[at]]));
    const recordBatches = load((batch, region) =>
      headers[batch].compression ? (unpacked.get(region) ?? NO_BYTES) : storedAt(batch, region).slice(),
    );
    if (memory) returnBuffers([memory]);
    return { recordBatches, memory: rooms.memory };
  }

  /** The columns that are not at `positions` get no bytes. */
  private loadColumns(header: Header, positions: readonly number[], bytesAt: (region: BufferRegion) => Uint8Array) {
    const { fields, metadataVersion } = this.schema;
    const { nodes, buffers, variadicBufferCounts, length } = header;
    const loader = new ColumnLoader(
      NO_BYTES,
      nodes,
      buffers,
      this.dictionaries ?? new Map(),
      metadataVersion,
      variadicBufferCounts,
    );
    const children = fields.map((field, position) => {
      loader.bytesAt = positions.includes(position) ? bytesAt : () => NO_BYTES;
      return loader.visit(field);
    });
    return { data: { children }, numRows: length };
  }

  /** The library takes them as a stream, and reads them on its way to the first batch. */
  private async readDictionaries(): Promise<Map<number, Arrow.Vector>> {
    const { pieces } = await this.readMessages([...this.footer.dictionaryBatches()]);
    if (pieces.length === 0) return new Map();
    const schema = new arrow.RecordBatchStreamWriter().reset(undefined, this.schema).toUint8Array(true);
    const reader = arrow.RecordBatchReader.from([schema, ...pieces]).open({ autoDestroy: false });
    reader.next();
    return reader.dictionaries;
  }

  private async readMessages(blocks: readonly Block[]): Promise<ReturnType<ArrowFile['allot']>> {
    if (blocks.some((block) => block.offset + lengthOf(block) > this.sizeBytes))
      throw new Error('a batch lies past its end');
    const allotted = this.allot(blocks.map(lengthOf));
    const reads = allotted.pieces.map(async (message, at) => {
      if ((await readAt(this.file, message, blocks[at].offset)) < message.length)
        throw new Error('a batch lies past its end');
    });
    await Promise.all(reads);
    return allotted;
  }

  /** Pieces of these lengths. If they fit, they lie side by side in one memory, which a kernel can then take whole. */
  private allot(lengths: readonly number[]): { memory?: Uint8Array; pieces: Uint8Array[] } {
    const borrow = (length: number) =>
      new Uint8Array(borrowBuffer(length, this.unpacker?.hasThreads ?? false), 0, length);
    const roomFor = (length: number): number => 64 * Math.ceil(length / 64);
    const byteCount = lengths.reduce((sum, length) => sum + roomFor(length), SPARE_BYTES);
    if (byteCount > MAX_MEMORY_BYTES) return { pieces: lengths.map(borrow) };
    const memory = borrow(byteCount);
    let end = 0;
    const pieces = lengths.map((length) => {
      end += roomFor(length);
      return memory.subarray(end - roomFor(length)).subarray(0, length);
    });
    return { memory, pieces };
  }
}

function headerOf(message: Uint8Array): Header {
  const header = new arrow.MessageReader(message).readMessage(arrow.MessageHeader.RecordBatch)?.header();
  if (!header) throw new Error('a batch is missing');
  return header;
}

/** Takes each buffer's bytes from a function, where the library's own has one body. */
class ColumnLoader extends VectorLoader {
  bytesAt: (region: BufferRegion) => Uint8Array = () => NO_BYTES;

  protected override readData(_: unknown, region = this.nextBufferRange()): Uint8Array {
    return this.bytesAt(region);
  }
}

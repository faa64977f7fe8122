import { on } from 'node:events';
import { type FileHandle, open } from 'node:fs/promises';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { copyBytes } from '../support/bytes.js';

/** What a file's format and layout are judged by. */
export const HEAD_BYTES = 1 << 17;
/** The longest of `chunks`. */
export const CHUNK_BYTES = 1 << 17;
/**
 * One thread copies from the page cache more slowly than many cores scan, so a long read is split into parallel pieces.
 */
const LEAST_PIECE_BYTES = 1 << 20;
const MAX_PIECES = 4;

/** Returns how many bytes it got before the first gap. */
export async function readAt(file: FileHandle, into: Uint8Array, position: number): Promise<number> {
  const pieceBytes = Math.max(LEAST_PIECE_BYTES, Math.ceil(into.length / MAX_PIECES));
  const reads = Array.from({ length: Math.ceil(into.length / pieceBytes) }, (_, piece) => {
    const start = piece * pieceBytes;
    return file.read(into, start, Math.min(pieceBytes, into.length - start), position + start);
  });
  let length = 0;
  for (const { bytesRead } of await Promise.all(reads)) {
    length += bytesRead;
    if (bytesRead < pieceBytes) break;
  }
  return length;
}

/** Bytes that come in order, with a look at the first of them. */
export class ByteSource {
  head = Buffer.alloc(0);
  /** Why the bytes ended early, if they did. All that came before it is still read. */
  failure: Error | undefined;
  private headOffset = 0;

  private constructor(
    private readonly pull: (into: Buffer) => Promise<number>,
    readonly close: () => unknown,
  ) {}

  /** Reads straight into the caller's memory. */
  static async ofFile(path: string, onRead: (byteCount: number) => void): Promise<ByteSource> {
    const file = await open(path);
    let position = 0;
    const pull = async (into: Buffer): Promise<number> => {
      const bytesRead = await readAt(file, into, position);
      position += bytesRead;
      onRead(bytesRead);
      return bytesRead;
    };
    return new ByteSource(pull, () => file.close()).readHead();
  }

  static ofStream(stream: Readable, onChunk?: (chunk: Buffer) => void): Promise<ByteSource> {
    // Unlike the stream's own iterator, this gives the chunks that came before an error.
    const events = on(stream, 'data', { close: ['end'], highWaterMark: 8 });
    async function* chunks(): AsyncGenerator<Buffer> {
      for await (const [chunk] of events) {
        onChunk?.(chunk);
        yield chunk;
      }
    }
    return ByteSource.ofChunks(chunks(), () => stream.destroy());
  }

  /** A chunk need hold only until the next is asked for. */
  static ofChunks(chunks: AsyncIterator<Uint8Array>, close: () => unknown): Promise<ByteSource> {
    let rest: Uint8Array = new Uint8Array(0);
    const pull = async (into: Buffer): Promise<number> => {
      if (rest.length === 0) {
        const { done, value } = await chunks.next();
        if (done) return 0;
        rest = value;
      }
      const piece = rest.subarray(0, into.length);
      copyBytes(piece, into);
      rest = rest.subarray(piece.length);
      return piece.length;
    };
    return new ByteSource(pull, close).readHead();
  }

  startsWith(magic: string): boolean {
    return this.head.toString('latin1', 0, magic.length) === magic;
  }

  gunzip(): Promise<ByteSource> {
    const gunzip = createGunzip({ chunkSize: CHUNK_BYTES });
    return ByteSource.ofStream(pipeline(this.chunks(), gunzip, () => this.close()));
  }

  /** Fills `into` unless the bytes end, and returns how many it got. */
  async fill(into: Buffer): Promise<number> {
    let length = this.head.copy(into, 0, this.headOffset);
    this.headOffset += length;
    try {
      for (let byteCount = 1; byteCount > 0 && length < into.length && !this.failure; length += byteCount) {
        byteCount = await this.pull(into.subarray(length));
      }
    } catch (error) {
      this.failure = error as Error;
    }
    return length;
  }

  async *chunks(): AsyncGenerator<Buffer> {
    for (let length = CHUNK_BYTES; length === CHUNK_BYTES; ) {
      const chunk = Buffer.allocUnsafeSlow(CHUNK_BYTES);
      length = await this.fill(chunk);
      if (length > 0) yield chunk.subarray(0, length);
    }
    if (this.failure) throw this.failure;
  }

  private async readHead(): Promise<this> {
    const head = Buffer.allocUnsafeSlow(HEAD_BYTES);
    this.head = head.subarray(0, await this.fill(head));
    return this;
  }
}

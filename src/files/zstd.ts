import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { type ByteSource, CHUNK_BYTES } from './byte-source.js';

/** The C functions of compress-utils, which hold the reference decoder. Each returns a status unless it says otherwise. */
interface Exports {
  readonly memory: { readonly buffer: ArrayBuffer };
  _initialize(): void;
  /** An address, or zero. One past 2 GB arrives as a negative number. */
  cu_alloc(byteCount: number): number;
  cu_free(address: number): void;
  /** The address of a C string. */
  cu_last_error(): number;
  cu_decompress(algorithm: number, from: number, byteCount: number, to: number, lengthAt: number): number;
  cu_decompress_stream_create(algorithm: number, streamAt: number): number;
  cu_decompress_stream_write(stream: number, from: number, byteCount: number, to: number, lengthAt: number): number;
  cu_decompress_stream_finish(stream: number, to: number, lengthAt: number): number;
  cu_decompress_stream_destroy(stream: number): void;
}

/** Node's types lack it. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object) => { readonly exports: Exports };
};

const ZSTD = 0;
const [OK, HAS_MORE] = [0, 3];
const PIECE_BYTES = 1 << 18;
/** An instance takes milliseconds to make, and has 4 GB of memory. A window of the largest size takes 256 MB of it. */
const WORKSPACES_PER_INSTANCE = 12;

let compiled: object | undefined;
let newest: { readonly zstd: Exports; workspaceCount: number } | undefined;
/** Holds the latest result of `unzstdWhole`. */
let latest: Workspace | undefined;

/** The package's own wrapper copies each result, which costs a quarter as much again, and unpacks any amount at once. */
function instantiate(): Exports {
  const entry = pathToFileURL(createRequire(import.meta.url).resolve('compress-utils/zstd/decompress'));
  compiled ??= new WebAssembly.Module(readFileSync(new URL('zstd.wasm', entry)));
  const { exports } = new WebAssembly.Instance(compiled);
  exports._initialize();
  return exports;
}

/** Some of an instance's memory: a word in which a function leaves a length or a handle, its result, and its input. */
class Workspace {
  readonly word: number;
  readonly output: number;
  readonly input: number;
  private readonly instance: NonNullable<typeof newest>;

  constructor(outputBytes: number, inputBytes: number) {
    if (!newest || newest.workspaceCount === WORKSPACES_PER_INSTANCE)
      newest = { zstd: instantiate(), workspaceCount: 0 };
    this.instance = newest;
    const byteCount = 4 + outputBytes + inputBytes;
    this.word = outputBytes >= 0 && byteCount < 2 ** 31 ? this.zstd.cu_alloc(byteCount) >>> 0 : 0;
    if (this.word === 0) throw new Error('it is too large to unpack');
    this.output = this.word + 4;
    this.input = this.output + outputBytes;
    this.instance.workspaceCount++;
  }

  get zstd(): Exports {
    return this.instance.zstd;
  }

  /** A view is void once the memory has grown. */
  get bytes(): Buffer {
    return Buffer.from(this.zstd.memory.buffer);
  }

  /** Runs a function, which is told in the word how much room it has. */
  call(run: () => number): { word: number; hasMore: boolean; failure?: Error } {
    this.bytes.writeUInt32LE(this.input - this.output, this.word);
    const status = run();
    const { bytes } = this;
    const result = { word: bytes.readUInt32LE(this.word), hasMore: status === HAS_MORE };
    if (status === OK || result.hasMore) return result;
    const start = this.zstd.cu_last_error() >>> 0;
    const message = bytes.toString('latin1', start, bytes.indexOf(0, start));
    const isOverLimit = message.includes('requires too much memory');
    return { ...result, failure: new Error(isOverLimit ? 'its window is over the limit of 128 MiB' : message) };
  }

  result(length: number): Uint8Array {
    return new Uint8Array(this.zstd.memory.buffer, this.output, length);
  }

  free(): void {
    this.zstd.cu_free(this.word);
    this.instance.workspaceCount--;
  }
}

/** For bytes whose unpacked length is known. The result holds until anything else is unpacked. */
export function unzstdWhole(packed: Uint8Array, length: number): Uint8Array {
  latest?.free();
  // It must not be freed twice if the next is refused.
  latest = undefined;
  latest = new Workspace(length, packed.length);
  const { zstd, input, output, word, bytes } = latest;
  bytes.set(packed, input);
  const result = latest.call(() => zstd.cu_decompress(ZSTD, input, packed.length, output, word));
  if (result.failure) throw result.failure;
  if (result.hasMore || result.word !== length) throw new Error('it unpacks to another length than it states');
  return latest.result(length);
}

/** Unpacks a piece at a time, which bounds the memory. All that comes before any damage is still given. */
export async function* unzstd(source: ByteSource): AsyncGenerator<Uint8Array> {
  const space = new Workspace(PIECE_BYTES, CHUNK_BYTES);
  const { zstd, input, output, word } = space;
  const created = space.call(() => zstd.cu_decompress_stream_create(ZSTD, word));
  if (created.failure) throw created.failure;
  const stream = created.word;
  function* pieces(run: (isFirst: boolean) => number): Generator<Uint8Array> {
    for (let isFirst = true; ; isFirst = false) {
      const { word: length, hasMore, failure } = space.call(() => run(isFirst));
      // A failure may have left the word as it was.
      if (length > 0 && !(failure && length === PIECE_BYTES)) yield space.result(length).slice();
      if (failure) throw failure;
      if (!hasMore) return;
    }
  }
  try {
    for await (const chunk of source.chunks()) {
      space.bytes.set(chunk, input);
      // The decoder keeps the input that it has not used.
      yield* pieces((isFirst) =>
        zstd.cu_decompress_stream_write(stream, input, isFirst ? chunk.length : 0, output, word),
      );
    }
    yield* pieces(() => zstd.cu_decompress_stream_finish(stream, output, word));
  } finally {
    zstd.cu_decompress_stream_destroy(stream);
    space.free();
  }
}

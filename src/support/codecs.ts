import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

/** The C functions of compress-utils, in one of its modules. Each returns a status unless it says otherwise. */
interface Exports {
  readonly memory: { readonly buffer: ArrayBuffer };
  _initialize(): void;
  /** An address, or zero. One past 2 GB arrives as a negative number. */
  cu_alloc(byteCount: number): number;
  cu_free(address: number): void;
  /** The address of a C string. */
  cu_last_error(): number;
  cu_compress(algorithm: number, from: number, byteCount: number, to: number, lengthAt: number, level: number): number;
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

/** The library's number for each, and the name of its modules. */
export const CODECS = {
  zstd: { id: 0, name: 'zstd' },
  lz4Frame: { id: 4, name: 'lz4' },
  snappy: { id: 7, name: 'snappy' },
  lz4Block: { id: 10, name: 'lz4' },
};
export type Codec = keyof typeof CODECS;
type Module = readonly [codec: Codec, direction: 'compress' | 'decompress'];

const FASTEST_LEVEL = 1;
const [OK, HAS_MORE] = [0, 3];
/** An instance takes milliseconds to make, and has 4 GB of memory. zstd's largest window takes 256 MB of it. */
const WORKSPACES_PER_INSTANCE = 12;

interface Instance {
  readonly compiled: object;
  readonly library: Exports;
  workspaceCount: number;
}

/** Of each module. */
const newest = new Map<string, Instance>();
/** Holds the latest result of `packWhole` or `unpackWhole`. */
let latest: Workspace | undefined;

/** The package's own wrapper copies each result, which costs a quarter as much again, and unpacks any amount at once. */
function instanceWithRoom([codec, direction]: Module): Instance {
  const { name } = CODECS[codec];
  const key = `compress-utils/${name}/${direction}`;
  const last = newest.get(key);
  if (last && last.workspaceCount < WORKSPACES_PER_INSTANCE) return last;
  const file = new URL(`${name}.wasm`, pathToFileURL(createRequire(import.meta.url).resolve(key)));
  const compiled = last?.compiled ?? new WebAssembly.Module(readFileSync(file));
  const instance = { compiled, library: new WebAssembly.Instance(compiled).exports, workspaceCount: 0 };
  instance.library._initialize();
  newest.set(key, instance);
  return instance;
}

/** Some of an instance's memory: a word in which a function leaves a length or a handle, its result, and its input. */
export class Workspace {
  readonly word: number;
  readonly output: number;
  readonly input: number;
  private readonly instance: Instance;

  constructor(module: Module, outputBytes: number, inputBytes: number) {
    this.instance = instanceWithRoom(module);
    const byteCount = 4 + outputBytes + inputBytes;
    this.word = outputBytes >= 0 && byteCount < 2 ** 31 ? this.library.cu_alloc(byteCount) >>> 0 : 0;
    if (this.word === 0) throw new Error('it is too large to unpack');
    this.output = this.word + 4;
    this.input = this.output + outputBytes;
    this.instance.workspaceCount++;
  }

  get library(): Exports {
    return this.instance.library;
  }

  /** A view is void once the memory has grown. */
  get bytes(): Buffer {
    return Buffer.from(this.library.memory.buffer);
  }

  /** Runs a function, which is told in the word how much room it has. */
  call(run: () => number): { word: number; hasMore: boolean; failure?: Error } {
    this.bytes.writeUInt32LE(this.input - this.output, this.word);
    const status = run();
    const { bytes } = this;
    const result = { word: bytes.readUInt32LE(this.word), hasMore: status === HAS_MORE };
    if (status === OK || result.hasMore) return result;
    const start = this.library.cu_last_error() >>> 0;
    const message = bytes.toString('latin1', start, bytes.indexOf(0, start));
    const isOverLimit = message.includes('requires too much memory');
    return { ...result, failure: new Error(isOverLimit ? 'its window is over the limit of 128 MiB' : message) };
  }

  result(length: number): Uint8Array {
    return new Uint8Array(this.library.memory.buffer, this.output, length);
  }

  free(): void {
    this.library.cu_free(this.word);
    this.instance.workspaceCount--;
  }
}

function runWhole(
  module: Module,
  given: Uint8Array,
  roomBytes: number,
  run: (space: Workspace) => number,
): Uint8Array | undefined {
  latest?.free();
  // It must not be freed twice if the next is refused.
  latest = undefined;
  const space = new Workspace(module, roomBytes, given.length);
  latest = space;
  space.bytes.set(given, space.input);
  const { failure, hasMore, word } = space.call(() => run(space));
  if (failure) throw failure;
  return hasMore ? undefined : space.result(word);
}

/** For bytes whose unpacked length is known. The result holds until anything else is packed or unpacked. */
export function unpackWhole(codec: Codec, packed: Uint8Array, length: number): Uint8Array {
  const bytes = runWhole([codec, 'decompress'], packed, length, ({ library, input, output, word }) =>
    library.cu_decompress(CODECS[codec].id, input, packed.length, output, word),
  );
  if (bytes?.length !== length) throw new Error('it unpacks to another length than it states');
  return bytes;
}

/** The result holds as briefly. */
export function packWhole(codec: 'snappy' | 'lz4Block', bytes: Uint8Array): Uint8Array {
  // Snappy's worst case, which is above LZ4's.
  const roomBytes = 32 + bytes.length + Math.ceil(bytes.length / 6);
  return runWhole([codec, 'compress'], bytes, roomBytes, ({ library, input, output, word }) =>
    library.cu_compress(CODECS[codec].id, input, bytes.length, output, word, FASTEST_LEVEL),
  ) as Uint8Array;
}

import { brotliDecompressSync, gunzipSync } from 'node:zlib';
import type { CompressionCodec } from 'hyparquet';
import { bytesOf } from '../../support/bytes.js';

/** The result may hold only until the next call. */
export type Unpack = (packed: Uint8Array, length: number) => Uint8Array;

const LOADERS: Partial<Record<CompressionCodec, () => Promise<Unpack>>> = {
  UNCOMPRESSED: async () => (bytes) => bytes,
  SNAPPY: async () => (await import('hysnappy')).snappyUncompressor(),
  GZIP: async () => (packed, length) => gunzipSync(packed, { maxOutputLength: length }),
  BROTLI: async () => (packed, length) => brotliDecompressSync(packed, { maxOutputLength: length }),
  LZ4_RAW: lz4Block,
  async LZ4() {
    const unpackBlock = await lz4Block();
    return (packed, length) => {
      const blocks = hadoopBlocks(Buffer.from(packed), length) ?? [[packed, length]];
      return Buffer.concat(blocks.map((block) => unpackBlock(...block)));
    };
  },
  ZSTD: async () => (await import('../zstd.js')).unzstdWhole,
};
const loaded = new Map<CompressionCodec, Promise<Unpack> | undefined>();

async function lz4Block(): Promise<Unpack> {
  const { uncompressSync } = await import('lz4-napi');
  return (packed, length) => uncompressSync(Buffer.concat([bytesOf(Int32Array.of(length)), packed]));
}

/**
 * The codec `LZ4` has two forms: Hadoop writes blocks that each follow their two lengths, and other writers one bare
 * block.
 */
function hadoopBlocks(packed: Buffer, length: number): Parameters<Unpack>[] | undefined {
  const blocks: Parameters<Unpack>[] = [];
  let [at, left] = [0, length];
  while (at + 8 <= packed.length && left > 0) {
    const [blockLength, end] = [packed.readUInt32BE(at), at + 8 + packed.readUInt32BE(at + 4)];
    blocks.push([packed.subarray(at + 8, end), blockLength]);
    [at, left] = [end, left - blockLength];
  }
  return at === packed.length && left === 0 ? blocks : undefined;
}

/** Only the code that a file needs is loaded. */
export async function unpackerOf(codec: CompressionCodec): Promise<Unpack> {
  if (!loaded.has(codec)) loaded.set(codec, LOADERS[codec]?.());
  const unpack = await loaded.get(codec);
  if (!unpack) throw new Error(`its compression, ${codec}, is not supported`);
  return (packed, length) => {
    try {
      const bytes = length > 0 ? unpack(packed, length) : new Uint8Array(0);
      if (bytes.length === length) return bytes;
    } catch {
      // The codecs' own messages would not help a user.
    }
    throw new Error('a page cannot be unpacked');
  };
}

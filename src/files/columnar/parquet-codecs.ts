import { brotliDecompressSync, gunzipSync } from 'node:zlib';
import type { CompressionCodec } from 'hyparquet';
import { unpackWhole } from '../../support/codecs.js';

/** The result may hold only until the next call. */
export type Unpack = (packed: Uint8Array, length: number) => Uint8Array;

const UNPACKERS: Partial<Record<CompressionCodec, Unpack>> = {
  UNCOMPRESSED: (bytes) => bytes,
  SNAPPY: (packed, length) => unpackWhole('snappy', packed, length),
  GZIP: (packed, length) => gunzipSync(packed, { maxOutputLength: length }),
  BROTLI: (packed, length) => brotliDecompressSync(packed, { maxOutputLength: length }),
  LZ4_RAW: (packed, length) => unpackWhole('lz4Block', packed, length),
  LZ4(packed, length) {
    const blocks = hadoopBlocks(Buffer.from(packed), length) ?? [[packed, length]];
    return Buffer.concat(blocks.map((block) => unpackWhole('lz4Block', ...block).slice()));
  },
  ZSTD: (packed, length) => unpackWhole('zstd', packed, length),
};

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

export function unpackerOf(codec: CompressionCodec): Unpack {
  const unpack = UNPACKERS[codec];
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

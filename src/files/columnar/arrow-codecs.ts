import { bufferOf, copyBytes } from '../../support/bytes.js';
import { type Codec, unpackWhole } from '../../support/codecs.js';

/** By Arrow's `CompressionType`. Pandas and R compress Feather files by default. */
export const ARROW_CODECS: readonly Codec[] = ['lz4Frame', 'zstd'];

/** Before each buffer of a compressed batch stands its unpacked length, or -1 if it was left as it is. */
export const PREFIX_BYTES = 8;

const prefixOf = (stored: Uint8Array): number => Number(bufferOf(stored).readBigInt64LE());

export function unpackedLength(stored: Uint8Array): number {
  if (stored.length === 0) return 0;
  if (stored.length < PREFIX_BYTES || prefixOf(stored) < -1) throw new Error('a column cannot be unpacked');
  return prefixOf(stored) < 0 ? stored.length - PREFIX_BYTES : prefixOf(stored);
}

/** A buffer with its prefix, and room of its unpacked length. */
export interface Unpacking {
  readonly codec: Codec;
  readonly stored: Uint8Array;
  readonly room: Uint8Array;
}

export function unpackAll(unpackings: readonly Unpacking[]): void {
  for (const { codec, stored, room } of unpackings) {
    const packed = stored.subarray(PREFIX_BYTES);
    copyBytes(prefixOf(stored) < 0 ? packed : unpackWhole(codec, packed, room.length), room);
  }
}

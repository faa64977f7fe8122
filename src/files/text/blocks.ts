import type { ByteSource } from '../byte-source.js';
import { MAX_LINE_BYTES } from './fields.js';
import type { TextDialect } from './text-dialect.js';

/** Whole lines, in memory that worker threads can see. A scanner may look a little past the end. */
export interface Block {
  readonly memory: SharedArrayBuffer;
  readonly start: number;
  readonly end: number;
  /** The last line had no line end, and was given one. */
  readonly unterminated: boolean;
}

export const MIN_BLOCK_BYTES = 2 * MAX_LINE_BYTES;
const SPARE_BYTES = 128;

/**
 * Cuts a file into blocks at line ends, and returns what was left over if the bytes ended early.
 * A block's memory is used again after `reuseAfter` more blocks.
 */
export async function* readBlocks(
  source: ByteSource,
  dialect: TextDialect,
  blockBytes: number,
  reuseAfter: number,
): AsyncGenerator<Block, string> {
  const newline = dialect.newline.charCodeAt(0);
  const ring: Buffer<SharedArrayBuffer>[] = [];
  let carried: Buffer = Buffer.alloc(0);
  for (let count = 0; ; count++) {
    ring[count % reuseAfter] ??= Buffer.from(new SharedArrayBuffer(blockBytes + SPARE_BYTES));
    const bytes = ring[count % reuseAfter];
    const carriedLength = carried.copy(bytes);
    const length = carriedLength + (await source.fill(bytes.subarray(carriedLength, blockBytes)));
    const start = count === 0 ? dialect.leadingBytes : 0;
    const end = Math.max(start, bytes.subarray(0, length).lastIndexOf(newline) + 1);
    carried = bytes.subarray(end, length);

    // A line past the limit goes to the scanner too, which refuses it with its number.
    const unterminated =
      carried.length > MAX_LINE_BYTES || (length < blockBytes && carried.length > 0 && !source.failure);
    if (unterminated) bytes[length] = newline;
    yield { memory: bytes.buffer, start, end: unterminated ? length + 1 : end, unterminated };
    if (length < blockBytes) return carried.toString();
  }
}

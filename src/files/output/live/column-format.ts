import type { Table } from '../table.js';

export const LENGTH_BYTES = 4;

/**
 * Arrow or Parquet: a header, then parts (record batches or row groups), then a footer that has an entry for each,
 * the footer's length and the magic word.
 */
export interface ColumnFormat<Entry> {
  readonly magic: string;
  readonly header: Uint8Array;
  /** A part that is to lie at `offset`. */
  encodePart(table: Table, offset: number): { readonly bytes: Uint8Array; readonly entry: Entry };
  /** All that follows the parts. */
  encodeEnd(entries: readonly Entry[]): Uint8Array;
  /** Undefined if the file has other columns. */
  decodeFooter(footer: Buffer, offset: number): Parts<Entry> | undefined;
}

export interface Parts<Entry> {
  readonly entries: Entry[];
  readonly endOffset: number;
}

/** Where the footer lies in a whole file, or in any end of one that holds it. */
export function footerOf(bytes: Buffer, magic: string): { footer: Buffer; offset: number } {
  const end = bytes.length - magic.length - LENGTH_BYTES;
  const offset = end - bytes.readUInt32LE(end);
  return { footer: bytes.subarray(offset, end), offset };
}

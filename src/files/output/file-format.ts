import type { ByteBuilder } from './byte-builder.js';
import type { Schema, Table } from './table.js';

export const FORMATS = ['csv', 'ndjson', 'table', 'arrow', 'parquet'] as const;
export type Format = (typeof FORMATS)[number];

/**
 * A file is a header, then parts (lines, record batches or row groups), then an end that may have an entry for each.
 * A part's bytes do not depend on where it lies, so any thread can encode it.
 */
export interface FileFormat<Part = unknown, Entry = unknown> {
  readonly header: Uint8Array;
  /** The most rows that a part should have. */
  readonly partRows: number;
  /** This many keep up with the thread that makes the rows, and each further one costs memory. */
  readonly mostThreads: number;
  /** `room` must be empty. */
  encodePart(table: Table, room: ByteBuilder): EncodedPart<Part>;
  entryOf?(part: Part, offset: number): Entry;
  encodeEnd?(entries: readonly Entry[]): Uint8Array;
}

export interface EncodedPart<Part = unknown> {
  /** Its bytes, in order. They may lie in the room that was given, or in the table's own arrays. */
  readonly pieces: readonly Uint8Array[];
  /** What the file's end needs to know of it, as plain data. */
  readonly part?: Part;
}

/** Arrow or Parquet, which end in a footer, the footer's length and the magic word. */
export interface ColumnFormat<Part, Entry> extends Required<FileFormat<Part, Entry>> {
  readonly magic: string;
  /** Undefined if the file has other columns. */
  decodeFooter(footer: Buffer, offset: number, path: string): Parts<Entry> | undefined;
}

export interface Parts<Entry> {
  readonly entries: Entry[];
  readonly endOffset: number;
}

/** These end in an index, and carry the session zone. */
export const isBinary = (format: Format): boolean => format === 'arrow' || format === 'parquet';

export async function fileFormat(format: Format, schema: Schema, zone?: string): Promise<FileFormat> {
  if (format === 'arrow') return (await import('./arrow-format.js')).arrowFormat(schema, zone);
  if (format === 'parquet') return (await import('./parquet-format.js')).parquetFormat(schema, zone);
  if (format === 'table') return (await import('./aligned-format.js')).alignedFormat(schema);
  const { csvFormat, ndjsonFormat } = await import('./line-formats.js');
  return format === 'csv' ? csvFormat(schema) : ndjsonFormat(schema);
}

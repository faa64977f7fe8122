import { InputError } from '../../../support/errors.js';
import { ByteBuilder } from '../byte-builder.js';
import type { ColumnFormat, Parts } from '../file-format.js';
import { concatenate, type Table } from '../table.js';
import type { EditedFile } from './edited-file.js';
import type { Edit, FileDescription, GrowingFile } from './types.js';

/** A part with this many rows is never rewritten. */
const SETTLED_ROWS = 32_768;
const MAX_SMALL_PARTS = 32;
/** Of the footer's length. */
const LENGTH_BYTES = 4;
/** Each edit rewrites the footer, which lists every part. This bounds that, at some 2 MB for Parquet. */
const MAX_PARTS = 2048;

export async function growingColumns(
  { path, format, schema }: FileDescription,
  file: EditedFile,
): Promise<GrowingFile> {
  if (format === 'arrow') return resume((await import('../arrow-format.js')).arrowFormat(schema), path, file);
  return resume((await import('../parquet-format.js')).parquetFormat(schema), path, file);
}

async function resume<Entry>(
  format: ColumnFormat<unknown, Entry>,
  path: string,
  file: EditedFile,
): Promise<GrowingFile> {
  if (file.sizeBytes === 0) return new GrowingColumns(format, { entries: [], endOffset: 0 });
  try {
    const end = file.sizeBytes - format.magic.length - LENGTH_BYTES;
    const trailer = await file.read(Math.max(0, end), format.magic.length + LENGTH_BYTES);
    const offset = end - trailer.readUInt32LE();
    if (trailer.toString('latin1', LENGTH_BYTES) !== format.magic || offset < 0) throw new Error('no footer');
    const parts = format.decodeFooter(await file.read(offset, end - offset), offset, path);
    if (parts) return new GrowingColumns(format, parts);
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(`${path} is damaged or in another format, so this run cannot add to it; name another file.`);
  }
  throw new InputError(`${path} has other columns than this run writes; name another file.`);
}

/**
 * Each edit puts a part and a new footer in the old footer's place. A second's rows make a small part, which would
 * soon make the footer larger than the rows, so the small parts at the end are merged now and then.
 */
class GrowingColumns<Entry> implements GrowingFile {
  /** The rows of the parts that follow the settled ones, and those parts. */
  private unsettled: Table[] = [];
  private small: Parts<Entry>;
  private readonly room = new ByteBuilder();

  constructor(
    private readonly format: ColumnFormat<unknown, Entry>,
    private settled: Parts<Entry>,
  ) {
    this.small = { entries: [], endOffset: settled.endOffset };
  }

  get isFull(): boolean {
    return this.settled.entries.length >= MAX_PARTS;
  }

  async editFor(tables: readonly Table[], isLast: boolean): Promise<Edit | undefined> {
    const { format } = this;
    if (this.settled.endOffset === 0) {
      this.settled = this.small = { entries: [], endOffset: format.header.length };
      return { offset: 0, bytes: Buffer.concat([format.header, format.encodeEnd([])]) };
    }
    const fresh = tables.length > 0 ? [concatenate(tables)] : [];
    if (fresh.length === 0 && !(isLast && this.small.entries.length > 1)) return undefined;
    const all = [...this.unsettled, ...fresh];
    const isLarge = all.reduce((rows, { length }) => rows + length, 0) >= SETTLED_ROWS;
    const merges = isLarge || isLast || all.length > MAX_SMALL_PARTS;
    const [table, offset] = merges ? [concatenate(all), this.settled.endOffset] : [fresh[0], this.small.endOffset];
    const { pieces, part } = format.encodePart(table, this.room.emptied());
    const [entry, bytes] = [format.entryOf(part, offset), Buffer.concat(pieces)];
    const endOffset = offset + bytes.length;
    if (isLarge) this.settled = { entries: [...this.settled.entries, entry], endOffset };
    this.unsettled = isLarge ? [] : merges ? [table] : all;
    this.small = { entries: isLarge ? [] : merges ? [entry] : [...this.small.entries, entry], endOffset };
    return {
      offset,
      bytes: Buffer.concat([bytes, format.encodeEnd([...this.settled.entries, ...this.small.entries])]),
    };
  }
}

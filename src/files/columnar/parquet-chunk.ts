import type { ColumnMetaData, Encoding, SchemaElement, SchemaTree } from 'hyparquet';
import { parquetHeader } from 'hyparquet/src/column.js';
import { getMaxDefinitionLevel, getMaxRepetitionLevel } from 'hyparquet/src/schema.js';
import { withRoom } from '../../support/arrays.js';
import { packTexts, slotOf } from './column.js';
import type { Unpack } from './parquet-codecs.js';
import { bytesAt, type ParquetFile } from './parquet-file.js';
import { type Nulls, nullsOfPage } from './parquet-nulls.js';
import { Runs } from './parquet-runs.js';
import { decodeValues, textAt, type Values } from './parquet-values.js';

type PageHeader = ReturnType<typeof parquetHeader>;

/** A page's header is far shorter. */
const HEADER_BYTES = 16 << 10;
const SKIPPED_ROWS = 65_536;

/** Some rows of one page. They hold until more rows are taken from any chunk. */
export interface Rows {
  readonly count: number;
  /** Of those that are not null. */
  readonly valueCount: number;
  /** Those rows have the values that `ids` pick, or else those from `first` on. */
  readonly values: Values;
  readonly ids?: Int32Array;
  readonly first: number;
  /** Those of the whole page, in which these rows begin at `firstRow`. */
  readonly nulls?: Nulls;
  readonly firstRow: number;
}

interface Page {
  readonly rowCount: number;
  readonly nulls?: Nulls;
  values: Values;
  /** Into a dictionary. Without them the values are used in order. */
  readonly ids?: Runs;
  nextRow: number;
  nextValue: number;
  /** Its values no longer lie in memory that the next page of any chunk overwrites. */
  isKept: boolean;
}

interface PageBytes {
  readonly repetitions?: Uint8Array;
  readonly levels?: Uint8Array;
  readonly bytes: Uint8Array;
}

let sharedIds = new Int32Array(0);

/** Reads one column of a row group from first to last, and holds only one of its pages. */
export class Chunk {
  /** The next to be taken, within the group. */
  row = 0;
  private page: Page | undefined;
  private dictionary: Values | undefined;
  /** A list's last row, which the next page may go on with. */
  private openList: string[] | undefined;
  private offset: number;
  private readonly endOffset: number;
  private readonly element: SchemaElement;
  private readonly maxLevel: number;
  private readonly maxRepetition: number;

  constructor(
    private readonly file: ParquetFile,
    private readonly metadata: ColumnMetaData,
    path: SchemaTree[],
    private readonly unpack: Unpack,
  ) {
    this.offset = Number(metadata.dictionary_page_offset || metadata.data_page_offset);
    this.endOffset = Math.min(file.byteLength, this.offset + Number(metadata.total_compressed_size));
    this.element = path[path.length - 1].element;
    this.maxLevel = getMaxDefinitionLevel(path);
    this.maxRepetition = getMaxRepetitionLevel(path);
  }

  /** Goes forward to a row, and says how many can be taken from there. Pages before it are not unpacked. */
  seek(row: number): number {
    while (!this.page || this.row + rowsLeft(this.page) <= row) {
      this.row += this.page ? rowsLeft(this.page) : 0;
      this.page = undefined;
      this.readPage(row);
    }
    while (this.row < row) this.take(Math.min(row - this.row, SKIPPED_ROWS));
    return rowsLeft(this.page);
  }

  take(count: number): Rows {
    this.row += count;
    return takeRows(this.page as Page, count);
  }

  /** Call it before another chunk is used. */
  keepPage(): void {
    const { page } = this;
    if (!page || page.isKept || rowsLeft(page) === 0 || page.ids || !('numbers' in page.values)) return;
    page.values = { ...page.values, numbers: new Uint8Array(page.values.numbers) };
    page.isKept = true;
  }

  private readPage(wantedRow: number): void {
    const { file, offset, endOffset } = this;
    if (!(offset < endOffset)) throw new Error('a column is shorter than its row group');
    const start = bytesAt(file, offset, Math.min(HEADER_BYTES, endOffset - offset));
    const reader = { view: new DataView(start.buffer, start.byteOffset, start.length), offset: 0 };
    const header = parquetHeader(reader);
    const data = header.data_page_header ?? header.data_page_header_v2;
    const count = (data ?? header.dictionary_page_header)?.num_values ?? 0;
    if (!(header.compressed_page_size >= 0 && count >= 0 && (!data || count <= this.metadata.num_values)))
      throw new Error('the header of a page is damaged');
    this.offset += reader.offset + header.compressed_page_size;
    if (this.offset > endOffset) throw new Error('a page lies past the end of its column');
    if (!(data ? this.maxRepetition > 0 || this.row + count > wantedRow : header.dictionary_page_header)) {
      this.row += data ? count : 0;
      return;
    }
    const packed = bytesAt(file, offset + reader.offset, header.compressed_page_size);
    const { repetitions, levels, bytes } = this.split(header, packed);
    if (!data) this.dictionary = decodeValues(new Uint8Array(bytes), count, 'PLAIN', this.element);
    else if (repetitions) this.page = this.listsOf(count, data.encoding, { repetitions, levels, bytes });
    else this.page = this.pageOf(count, data.encoding, bytes, levels && nullsOfPage(levels, count));
  }

  /** A page of version 1 is compressed with its levels, each after its length, and one of version 2 without them. */
  private split(
    { data_page_header: first, data_page_header_v2: second, uncompressed_page_size: length }: PageHeader,
    packed: Uint8Array,
  ): PageBytes {
    let rest = second ? packed : this.unpack(packed, length);
    function cut(maxLevel: number, given = 0): Uint8Array | undefined {
      const start = first && maxLevel > 0 ? 4 : 0;
      const end = start > 0 ? start + new DataView(rest.buffer, rest.byteOffset).getUint32(0, true) : given;
      const levels = rest.subarray(start, end);
      rest = rest.subarray(end);
      return maxLevel > 0 ? levels : undefined;
    }
    const repetitions = cut(this.maxRepetition, second?.repetition_levels_byte_length);
    const levels = cut(this.maxLevel, second?.definition_levels_byte_length);
    const isPacked = second && second.is_compressed !== false;
    return { repetitions, levels, bytes: isPacked ? this.unpack(rest, length - (packed.length - rest.length)) : rest };
  }

  private pageOf(rowCount: number, encoding: Encoding, bytes: Uint8Array, nulls?: Nulls): Page {
    const { dictionary, element } = this;
    if (!encoding.endsWith('_DICTIONARY'))
      return newPage(rowCount, decodeValues(bytes, slotOf(nulls ?? {}, rowCount), encoding, element), nulls);
    const values = dictionary ?? decodeValues(new Uint8Array(0), 0, 'PLAIN', element);
    return newPage(rowCount, values, nulls, new Runs(bytes.subarray(1), bytes[0] ?? 0));
  }

  /** Each list becomes a text, with commas between its items. */
  private listsOf(count: number, encoding: Encoding, page: PageBytes): Page {
    const repetitions = levelsOf(page.repetitions, this.maxRepetition, count);
    const levels = levelsOf(page.levels, this.maxLevel, count);
    const itemCount = levels.filter((level) => level === this.maxLevel).length;
    const { values, ids } = takeRows(this.pageOf(itemCount, encoding, page.bytes), itemCount);
    const lists = this.openList ? [this.openList] : [];
    for (let at = 0, next = 0; at < count; at++) {
      if (repetitions[at] === 0) lists.push([]);
      if (levels[at] !== this.maxLevel) continue;
      lists[lists.length - 1].push(textAt(values, ids ? ids[next] : next, this.element));
      next++;
    }
    this.openList = this.offset === this.endOffset ? undefined : lists.pop();
    return newPage(lists.length, packTexts(lists.map(String)));
  }
}

function newPage(rowCount: number, values: Values, nulls?: Nulls, ids?: Runs): Page {
  return { rowCount, nulls, values, ids, nextRow: 0, nextValue: 0, isKept: false };
}

const rowsLeft = ({ rowCount, nextRow }: Page): number => rowCount - nextRow;

function levelsOf(bytes: Uint8Array | undefined, maxLevel: number, count: number): Int32Array {
  const levels = new Int32Array(count);
  if (bytes) new Runs(bytes, 32 - Math.clz32(maxLevel)).read(levels, count);
  return levels;
}

function takeRows(page: Page, count: number): Rows {
  const { nextRow: firstRow, nextValue: first, values, nulls } = page;
  page.nextRow += count;
  page.nextValue = slotOf(nulls ?? {}, page.nextRow);
  const valueCount = page.nextValue - first;
  if (page.ids) sharedIds = withRoom(sharedIds, valueCount);
  const end = page.ids ? page.ids.read(sharedIds, valueCount) + 1 : page.nextValue;
  if (end > values.count) throw new Error('a page lacks a value');
  return { count, valueCount, values, ids: page.ids && sharedIds, first, nulls, firstRow };
}

import { END_US, FIRST_US } from '../../market/time.js';
import { uint } from '../../opencl/index.js';
import { borrowBytes, returnBuffers } from '../../support/spare-buffers.js';
import { isDecimalRole, OPEN as ROLE_COUNT, TIME } from '../layouts/layout.js';
import { DeviceScanner, type Parsed } from '../scan/device-scanner.js';
import { MAX_BLOCK_BYTES, type ScanDevice, SPARE_BYTES } from '../scan/scan-device.js';
import { type Column, slotOf, US_PER_UNIT, VIEW_WORDS } from './column.js';
import type { RowRange, TableBlock } from './table.js';
import type { TableScanner } from './table-scanner.js';

// As in kernels/scan/arrow.cl.
const [DOUBLES, INTEGERS, TEXTS] = [1, 2, 3];
const IN_DESCRIPTION = 0x80000000;
const NONE = 0xffffffff;
const COLUMN_WORDS = 10;
const RANGE_WORDS = 2 + ROLE_COUNT * COLUMN_WORDS;

type Stored = Uint8Array | Int32Array | Float64Array | BigInt64Array | NonNullable<Column['ids']>;

/** Scans Arrow's record batches with kernels/scan/arrow.cl. */
export class DeviceArrowScanner extends DeviceScanner<TableBlock> {
  /** Whether the kernel knows these columns' types. */
  static suits(scanner: TableScanner, columns: readonly Column[]): boolean {
    const isStored = (role: number, at: number): unknown =>
      role === TIME || (isDecimalRole(role) ? columns[at].numbers : columns[at].texts);
    return scanner.isDirect(columns) && scanner.roles.every(isStored);
  }

  /** One build serves every file, so it need not wait for this one's schema. */
  static build(device: ScanDevice): Promise<void> {
    const { chunkRows: CHUNK_ROWS, tileRows: TILE_ROWS } = device.shape;
    const defines = { CHUNK_ROWS, TILE_ROWS, FIRST_US: `${FIRST_US}.0`, END_US: `${END_US}.0` };
    return device.buildScanner(['rows.cl', 'arrow.cl'], defines, ['convert_rows']);
  }

  constructor(
    device: ScanDevice,
    private readonly table: TableScanner,
  ) {
    super(device, table);
  }

  protected async parse({ ranges, rowCount, memory }: TableBlock): Promise<Parsed | undefined> {
    const { table, device } = this;
    if (rowCount === 0 || !ranges.every(({ columns }) => DeviceArrowScanner.suits(table, columns))) return undefined;
    // Only this block's rows of a huge record batch go to the device.
    const description = new Description(
      ranges,
      table.roles,
      memory && memory.length <= 2 * MAX_BLOCK_BYTES ? memory : undefined,
    );
    if (!description.isSound) return undefined;
    const described = description.toBytes();
    const workItems = device.workItemsFor(rowCount, device.shape.chunkRows);
    const inputs = [description.file ?? new Uint8Array(SPARE_BYTES), described];
    const parsed = await this.run(
      inputs,
      rowCount,
      workItems,
      (capacity) =>
        (launch, [file, columns, tokens, ticks]) =>
          launch('convert_rows', workItems, [file, columns, tokens, uint(rowCount), uint(capacity), ticks]),
    );
    if (parsed) returnBuffers([described]);
    return parsed;
  }
}

/** Tells the kernel where each column lies. An array outside the file's bytes, as an unpacked one is, is copied in. */
class Description {
  /** False if an array is shorter than its rows need, as in a damaged file. */
  isSound = true;
  private readonly words: Uint32Array;
  private readonly copies: [at: number, bytes: Uint8Array][] = [];
  private byteCount: number;

  constructor(
    ranges: readonly RowRange[],
    roles: readonly number[],
    readonly file: Uint8Array | undefined,
  ) {
    this.words = new Uint32Array(ranges.length * RANGE_WORDS);
    this.byteCount = this.words.byteLength;
    for (const [index, { columns, start, end, firstRow }] of ranges.entries()) {
      this.words.set([firstRow, firstRow + end - start], index * RANGE_WORDS);
      for (const [at, role] of roles.entries())
        this.words.set(this.describe(role, columns[at], start, end), index * RANGE_WORDS + 2 + role * COLUMN_WORDS);
    }
  }

  toBytes(): Uint8Array {
    const length = this.byteCount + SPARE_BYTES;
    const bytes = borrowBytes(length);
    bytes.set(new Uint8Array(this.words.buffer));
    for (const [at, copied] of this.copies) bytes.set(copied, at);
    return bytes;
  }

  /** `start` is a multiple of 32. */
  private describe(role: number, column: Column, start: number, end: number): number[] {
    const { times, numbers, texts, ids, validity, valuesBefore } = column;
    const nulls = validity ? this.addressOf(validity, start / 8, Math.ceil(end / 8)) : NONE;
    if (role === TIME || !texts) {
      const values = (times?.values ?? numbers) as Float64Array | BigInt64Array;
      return [
        values instanceof Float64Array ? DOUBLES : INTEGERS,
        this.addressOf(values, slotOf(column, start), slotOf(column, end)),
        nulls,
        valuesBefore ? this.addressOf(valuesBefore, start / 32, Math.ceil(end / 32)) : NONE,
        times?.unit === 'ns' ? 0 : US_PER_UNIT[times?.unit ?? 'us'],
      ];
    }
    const { index, words, bytes, count } = texts;
    const [first, last] = ids ? [0, count] : [start, end];
    const isViews = words === VIEW_WORDS;
    const [from, to] = isViews ? [16 * first, 16 * last] : [index[words * first], index[words * last]];
    const entries = this.addressOf(index, words * first, words * last + (isViews ? 0 : 1));
    const dictionary = ids ? [this.addressOf(ids, start, end), ids.BYTES_PER_ELEMENT] : [NONE];
    return [
      TEXTS,
      entries,
      nulls,
      NONE,
      words,
      isViews ? entries : this.addressOf(bytes, from, to),
      to - from,
      last - first,
      ...dictionary,
    ];
  }

  private addressOf(array: Stored, start: number, end: number): number {
    this.isSound &&= start >= 0 && start <= end && end <= array.length;
    if (!this.isSound) return NONE;
    const offset = array.byteOffset + start * array.BYTES_PER_ELEMENT;
    const byteCount = (end - start) * array.BYTES_PER_ELEMENT;
    if (array.buffer === this.file?.buffer && offset + byteCount + SPARE_BYTES <= this.file.length) return offset;
    const at = this.byteCount;
    this.copies.push([at, new Uint8Array(array.buffer, offset, byteCount)]);
    this.byteCount += 8 * Math.ceil(byteCount / 8);
    this.isSound &&= this.byteCount < IN_DESCRIPTION;
    return IN_DESCRIPTION + at;
  }
}

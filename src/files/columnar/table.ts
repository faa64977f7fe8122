import type { SkipReason } from '../../market/ticks.js';
import type { ByteSource } from '../byte-source.js';
import type { Column } from './column.js';
import type { ColumnType } from './column-types.js';
import type { Pruning } from './pruning.js';

export type TableFormat = 'Arrow' | 'Parquet';

/** Arrow's record batch, or some rows of Parquet's row group. */
export interface RowGroup {
  readonly columns: readonly Column[];
  readonly rowCount: number;
}

/** Row groups that were read together. */
export interface Stretch {
  readonly groups: readonly RowGroup[];
  /** How many of the table's groups they are. */
  readonly groupCount: number;
  /** Rows that were skipped unread, in place of any groups. */
  readonly skipped?: { readonly reason: SkipReason; readonly rowCount: number };
  /** Borrowed bytes of the file, in which the columns' arrays may lie. */
  readonly memory?: Uint8Array;
}

/** Some rows of a group, and the number of the first within its block. */
export interface RowRange {
  readonly columns: readonly Column[];
  readonly start: number;
  readonly end: number;
  readonly firstRow: number;
}

/** The rows that make one batch. */
export interface TableBlock extends Pick<Stretch, 'memory' | 'skipped'> {
  readonly ranges: readonly RowRange[];
  readonly rowCount: number;
}

/** The columns at `positions`, of the groups that `isWanted` picks. */
export interface Selection {
  readonly positions: readonly number[];
  isWanted(index: number): boolean;
  /** Small groups may be read together, up to about so many rows. */
  readonly joinedRows?: number;
  readonly reasonToSkip?: Pruning;
}

/** An open Arrow or Parquet file, or a table in memory. */
export interface Table {
  readonly names: readonly string[];
  readonly types: readonly ColumnType[];
  readonly metadata: ReadonlyMap<string, string | undefined>;
  /** Undefined where the row groups can be read only once, and in order. */
  readonly groupCount: number | undefined;
  /** The zone that a column's type names, if it holds times. */
  zoneOf(position: number): string | undefined;
  read(selection: Selection): AsyncGenerator<Stretch>;
  close?(): Promise<void>;
}

const DEFAULT_BLOCK_ROWS = 65_536;

/** `threads` may help to decode it. */
export async function openTable(
  format: TableFormat,
  source: ByteSource,
  path: string | undefined,
  threads = 0,
): Promise<Table> {
  return format === 'Arrow'
    ? (await import('./arrow-table.js')).openArrow(source, path, threads)
    : (await import('./parquet-table.js')).openParquet(source, path, threads);
}

/** A stretch's rows, in one block unless they are far more than `batchTicks`. */
export function blocksOf({ groups, memory, skipped }: Stretch, batchTicks?: number): TableBlock[] {
  if (skipped) return [{ ranges: [], rowCount: 0, skipped }];
  const total = groups.reduce((sum, { rowCount }) => sum + rowCount, 0);
  const blockRows = batchTicks ? Math.ceil(total / Math.max(1, Math.round(total / batchTicks))) : DEFAULT_BLOCK_ROWS;
  const blocks: { ranges: RowRange[]; rowCount: number; memory?: Uint8Array }[] = [];
  for (const { columns, rowCount } of groups) {
    for (let start = 0; start < rowCount; ) {
      if ((blocks.at(-1)?.rowCount ?? blockRows) >= blockRows) blocks.push({ ranges: [], rowCount: 0, memory });
      const block = blocks[blocks.length - 1];
      // A range starts at a whole word of its columns' validity.
      const end = Math.min(rowCount, start + 32 * Math.ceil((blockRows - block.rowCount) / 32));
      block.ranges.push({ columns, start, end, firstRow: block.rowCount });
      block.rowCount += end - start;
      start = end;
    }
  }
  return blocks;
}

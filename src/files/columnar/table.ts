import type { ByteSource } from '../byte-source.js';
import type { Column } from './column.js';
import type { ColumnType } from './column-types.js';

export type TableFormat = 'Arrow' | 'Parquet';

/** A record batch, or a row group. */
export interface Part {
  readonly columns: readonly Column[];
  readonly rowCount: number;
}

/** An open Arrow or Parquet file. */
export interface Table {
  readonly names: readonly string[];
  readonly types: readonly ColumnType[];
  readonly metadata: ReadonlyMap<string, string | undefined>;
  /** Undefined where the parts can be read only once, and in order. */
  readonly partCount: number | undefined;
  /** The zone that a column's type names, if it holds times. */
  zoneOf(position: number): Promise<string | undefined>;
  /** The columns at `positions`, of the parts that `isWanted` picks. A part is valid until the next. */
  parts(positions: readonly number[], isWanted: (index: number) => boolean): AsyncGenerator<Part>;
  close?(): Promise<void>;
}

export async function openTable(format: TableFormat, source: ByteSource, path: string | undefined): Promise<Table> {
  return format === 'Arrow'
    ? (await import('./arrow-table.js')).openArrow(source, path)
    : (await import('./parquet-table.js')).openParquet(source, path);
}

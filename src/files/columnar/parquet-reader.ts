import type { ColumnMetaData, SchemaElement } from 'hyparquet';
import { getSchemaPath } from 'hyparquet/src/schema.js';
import { Chunk } from './parquet-chunk.js';
import { unpackerOf } from './parquet-codecs.js';
import type { ParquetFile } from './parquet-file.js';
import { type Placed, placeColumn, type Room } from './parquet-placing.js';

/** Some rows of one column in a row group. */
export interface AskedRows {
  readonly position: number;
  readonly stored: ColumnMetaData;
  readonly start: number;
  readonly room: Room;
}

/** Decodes a file's columns. It keeps its place in each, so that a long row group is unpacked only once. */
export class ColumnReader {
  private readonly open = new Map<number, { readonly chunk: Chunk; readonly offset: bigint }>();

  constructor(
    private readonly file: ParquetFile,
    private readonly schema: SchemaElement[],
  ) {}

  async read(asked: readonly AskedRows[]): Promise<Placed[]> {
    try {
      return asked.map((rows) => this.place(rows));
    } catch (error) {
      this.open.clear();
      throw error;
    }
  }

  private place({ position, stored, start, room }: AskedRows): Placed {
    const offset = stored.data_page_offset;
    let open = this.open.get(position);
    if (!open || open.offset !== offset || open.chunk.row > start) {
      const path = getSchemaPath(this.schema, stored.path_in_schema);
      open = { chunk: new Chunk(this.file, stored, path, unpackerOf(stored.codec)), offset };
      this.open.set(position, open);
    }
    return placeColumn(open.chunk, start, room);
  }
}

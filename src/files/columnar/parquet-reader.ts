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
  private reading: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly file: ParquetFile,
    private readonly schema: SchemaElement[],
  ) {}

  /** Calls are answered in their order. */
  read(asked: readonly AskedRows[]): Promise<Placed[]> {
    const placing = this.reading.then(async () => {
      const placed: Placed[] = [];
      for (const rows of asked) placed.push(await this.place(rows));
      return placed;
    });
    this.reading = placing.catch(() => this.open.clear());
    return placing;
  }

  private async place({ position, stored, start, room }: AskedRows): Promise<Placed> {
    const offset = stored.data_page_offset;
    let open = this.open.get(position);
    if (!open || open.offset !== offset || open.chunk.row > start) {
      const path = getSchemaPath(this.schema, stored.path_in_schema);
      open = { chunk: new Chunk(this.file, stored, path, await unpackerOf(stored.codec)), offset };
      this.open.set(position, open);
    }
    return placeColumn(open.chunk, start, room);
  }
}

import type { ColumnMetaData, SchemaElement } from 'hyparquet';
import { shareOut } from '../../support/share-out.js';
import { WorkerThread } from '../../support/worker.js';
import type { ParquetFile } from './parquet-file.js';
import type { Placed } from './parquet-placing.js';
import { type AskedRows, ColumnReader } from './parquet-reader.js';
import type { ParquetWorker } from './parquet-worker.js';

/**
 * Decodes columns on this thread, or on others while this one runs the pipeline. Those share the columns, not the rows,
 * so that no page is unpacked twice, however long a row group is.
 */
export class ColumnReaders {
  private readonly workers: WorkerThread<ParquetWorker>[];
  private readers: Pick<ColumnReader, 'read'>[] | undefined;
  /** By a column's position, the number of its reader. */
  private readonly owners = new Map<number, number>();

  constructor(
    private readonly file: ParquetFile,
    threads: number,
  ) {
    // Decoding is about half of the work. Even on two cores, a single reader would keep the pipeline waiting.
    this.workers = Array.from({ length: threads }, () => new WorkerThread('files/columnar/parquet-worker', 'buffers'));
  }

  /** The rooms must then be shared memory. */
  get hasThreads(): boolean {
    return this.workers.length > 0;
  }

  /** How many reads to start beyond the one that is awaited. Each holds its rows' memory. */
  get readsAhead(): number {
    return Math.ceil(this.workers.length / 2);
  }

  async read(asked: readonly AskedRows[], schema: SchemaElement[]): Promise<Placed[]> {
    this.readers ??= this.open(schema);
    if (asked.some(({ position }) => !this.owners.has(position))) this.share(asked, this.readers.length);
    const ownerOf = ({ position }: AskedRows): number => this.owners.get(position) as number;
    const answers = await Promise.all(
      this.readers.map((reader, number) => reader.read(asked.filter((rows) => ownerOf(rows) === number))),
    );
    return asked.map((rows) => answers[ownerOf(rows)].shift() as Placed);
  }

  close(): void {
    for (const worker of this.workers) worker.close();
  }

  private open(schema: SchemaElement[]): Pick<ColumnReader, 'read'>[] {
    if (!this.hasThreads) return [new ColumnReader(this.file, schema)];
    for (const worker of this.workers) worker.call((calls) => calls.open(this.file, schema));
    return this.workers.map((worker) => ({ read: (asked) => worker.call((calls) => calls.read(asked)) }));
  }

  private share(asked: readonly AskedRows[], readerCount: number): void {
    const sizes = new Map(asked.map(({ position, stored }) => [position, workOf(stored)]));
    for (const [owner, share] of shareOut([...sizes], readerCount, ([, work]) => work).entries())
      for (const [position] of share) this.owners.set(position, owner);
  }
}

/** In bytes to unpack. A dictionary's ids are short, but each takes as long as about four bytes do. */
function workOf({ total_uncompressed_size: byteCount, num_values: rowCount, encodings }: ColumnMetaData): number {
  const hasIds = encodings?.some((encoding) => encoding?.endsWith('_DICTIONARY'));
  return Number(byteCount) + (hasIds ? 4 * Number(rowCount) : 0) || 0;
}

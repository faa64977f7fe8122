import { on } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { Dialect } from '../layouts/dialect.js';
import type { Reading } from '../reading.js';
import type { ColumnBatch } from './column-reader.js';
import type { Part, Table, TableFormat } from './table.js';

/** A thread runs JavaScript, so this names the built file from the source too. */
const WORKER_FILE = new URL('../../../dist/files/columnar/table-worker.js', import.meta.url);
/** A thread takes some 200 ms to start, in which this one reads that many blocks' worth. */
const BLOCKS_BEFORE_THREADS = { Arrow: 24, Parquet: 1 };
/** Each thread holds a few parts, decoded. */
const MAX_PART_BYTES = 32 << 20;
const PARTS_AHEAD = 2;
/** Half of them read, and one alone gains nothing. */
const LEAST_THREADS = 4;

/** A thread is sent this, and then a message for each part that it may send back. */
export interface Assignment {
  readonly dialect: Dialect;
  readonly first: number;
  readonly stride: number;
}

/** In its batches, `symbols` are only those that the thread has not sent before. */
export interface ReadPart extends Omit<Part, 'columns'> {
  readonly batches: readonly ColumnBatch[];
}

/** Threads that each open the file, and take its parts in turn. */
export class TableCrew {
  private readonly threads: readonly { worker: Worker; replies: AsyncIterator<ReadPart[]> }[];

  /** Before the file is opened, so that they load their code while this thread does. */
  static hire(
    format: TableFormat,
    path: string,
    { sizeBytes = 0, blockBytes, threads }: Reading,
  ): TableCrew | undefined {
    if (threads < LEAST_THREADS || sizeBytes < BLOCKS_BEFORE_THREADS[format] * blockBytes) return undefined;
    return new TableCrew({ format, path }, threads >> 1, sizeBytes);
  }

  private constructor(
    workerData: { format: TableFormat; path: string },
    length: number,
    private readonly sizeBytes: number,
  ) {
    this.threads = Array.from({ length }, () => {
      const worker = new Worker(WORKER_FILE, {
        workerData,
        execArgv: [],
        resourceLimits: { maxYoungGenerationSizeMb: 8 },
      });
      // A failure is met again, and reported, by the thread that reads on.
      worker.on('error', () => {});
      return { worker, replies: on(worker, 'message', { close: ['exit'] }) };
    });
  }

  suits({ partCount = 0 }: Table): boolean {
    return partCount > 1 && this.sizeBytes / partCount <= MAX_PART_BYTES;
  }

  /** Each with the thread whose symbol ids it has. It ends early at a part that could not be read. */
  async *parts(dialect: Dialect, first: number, end: number): AsyncGenerator<[thread: object, part: ReadPart]> {
    const { threads } = this;
    for (const [index, { worker }] of threads.entries()) {
      worker.postMessage({ dialect, first: first + index, stride: threads.length } satisfies Assignment);
      for (let ahead = 0; ahead < PARTS_AHEAD; ahead++) worker.postMessage(null);
    }
    for (let index = first; index < end; index++) {
      const { worker, replies } = threads[(index - first) % threads.length];
      const part = (await replies.next().catch(() => undefined))?.value?.[0];
      if (!part) return;
      worker.postMessage(null);
      yield [worker, part];
    }
  }

  close(): void {
    for (const { worker } of this.threads) void worker.terminate();
  }
}

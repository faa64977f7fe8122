import { availableParallelism } from 'node:os';
import { bytesOf, copyBytes } from '../../support/bytes.js';
import { WorkerThread } from '../../support/worker.js';
import { type FileFormat, fileFormat, isBinary } from './file-format.js';
import { type Encoded, encodeSlot, type FileKind, type partEncoder, type Slot, type Texts } from './part-encoder.js';
import { isText, type Table } from './table.js';

/** A thread starts in about the time that so many values take to encode. */
const CELLS_BEFORE_THREADS = 2_000_000;
/** A smaller part is encoded sooner than it is handed over. */
const LEAST_THREAD_CELLS = 20_000;
/** A table with many columns gets parts of fewer rows. */
const MAX_PART_CELLS = 1_500_000;
const OUTPUT_BYTES_PER_CELL = 16;
/** One being encoded, and one waiting. */
const PARTS_PER_THREAD = 2;

/** It is done with the bytes when it resolves. */
type Send = (pieces: readonly Uint8Array[]) => Promise<void>;

interface Thread {
  readonly worker: WorkerThread<ReturnType<typeof partEncoder>>;
  /** For each column, how many of its texts the thread has been sent. */
  textCounts: readonly number[];
}

/** Cuts tables into a file's parts, and sends their bytes in order. Threads encode a large file while its rows are made. */
export class PartWriter {
  private readonly threads: Thread[] = [];
  private readonly spareSlots: Slot[] = [];
  private slot: Slot | undefined;
  private texts: Texts = [];
  private cellCount = 0;
  private readonly entries: unknown[] = [];
  private offset = 0;
  /** The latest parts, each of which settles once it and all before it have been sent. */
  private readonly sending: Promise<void>[] = [];

  static async open(kind: FileKind, send: Send, threads = availableParallelism() >> 1): Promise<PartWriter> {
    const format = await fileFormat(kind.format, kind.schema, kind.zone);
    return new PartWriter(kind, format, send, Math.min(threads, format.mostThreads));
  }

  private constructor(
    private readonly kind: FileKind,
    private readonly format: FileFormat,
    private readonly send: Send,
    private readonly maxThreads: number,
  ) {}

  /** It copies the table at once, and resolves when there is room for more. */
  async write({ length, columns }: Table): Promise<void> {
    if (this.sending.length === 0) this.sendHeader();
    if (length > 0) this.texts = columns.map((column) => (isText(column) ? column.texts : []));
    for (let start = 0; start < length; ) {
      this.slot ??= this.spareSlots.pop() ?? this.newSlot();
      const { slot } = this;
      const end = Math.min(length, start + slot.columns[0].length - slot.length);
      for (const [position, column] of columns.entries()) {
        const values = (isText(column) ? column.ids : column).subarray(start, end);
        const room = slot.columns[position].subarray(slot.length);
        if (values.BYTES_PER_ELEMENT === room.BYTES_PER_ELEMENT) copyBytes(values, bytesOf(room));
        else room.set(values);
      }
      slot.length += end - start;
      start = end;
      if (slot.length === slot.columns[0].length) this.endPart();
    }
    // Lines are sent at once, since a reader may be waiting. A row group of a few rows would be mostly overhead.
    if (!isBinary(this.kind.format)) this.endPart();
    const ahead = this.threads.length > 0 ? PARTS_PER_THREAD * this.threads.length + 1 : 0;
    const awaited = this.sending.at(-1 - ahead);
    this.sending.splice(0, this.sending.length - 1 - ahead);
    await awaited;
  }

  async finish(): Promise<void> {
    await this.write({ length: 0, columns: [] });
    this.endPart();
    await this.sending.at(-1);
    this.close();
    if (this.format.encodeEnd) await this.send([this.format.encodeEnd(this.entries)]);
  }

  close(): void {
    for (const { worker } of this.threads) worker.close();
  }

  private sendHeader(): void {
    this.offset = this.format.header.length;
    this.inTurn(() => this.send([this.format.header]));
  }

  private newSlot(): Slot {
    const { schema } = this.kind;
    const rows = Math.min(this.format.partRows, Math.ceil(MAX_PART_CELLS / schema.length));
    const columns = schema.map(({ type }) =>
      type === 'time' || type === 'number'
        ? new Float64Array(new SharedArrayBuffer(8 * rows))
        : new Uint32Array(new SharedArrayBuffer(4 * rows)),
    );
    // A part is seldom longer. Pages that it leaves untouched cost no memory, but each outgrown buffer would.
    return { length: 0, columns, output: new SharedArrayBuffer(OUTPUT_BYTES_PER_CELL * rows * schema.length) };
  }

  private endPart(): void {
    const { slot, format } = this;
    if (!slot) return;
    this.slot = undefined;
    const encoding = this.encode(slot);
    this.inTurn(async () => {
      const { pieces, part, output } = await encoding;
      if (format.entryOf) this.entries.push(format.entryOf(part, this.offset));
      for (const { length } of pieces) this.offset += length;
      await this.send(pieces);
      this.spareSlots.push({ length: 0, columns: slot.columns, output });
    });
  }

  private inTurn(step: () => Promise<void>): void {
    const sent = this.sending.at(-1)?.then(step) ?? step();
    // A failure surfaces with a later write.
    sent.catch(() => {});
    this.sending.push(sent);
  }

  private encode(slot: Slot): Encoded | Promise<Encoded> {
    const { kind, texts } = this;
    const cells = slot.length * slot.columns.length;
    this.cellCount += cells;
    const thread = cells >= LEAST_THREAD_CELLS && this.cellCount > CELLS_BEFORE_THREADS && this.freeThread();
    if (!thread) return encodeSlot(this.format, slot, texts);
    const newTexts = texts.map((all, position) => all.slice(thread.textCounts[position]));
    thread.textCounts = texts.map(({ length }) => length);
    return thread.worker.call((calls) => calls.encode(kind, slot, newTexts));
  }

  /** Undefined if all have enough to do. */
  private freeThread(): Thread | undefined {
    const { threads } = this;
    if (threads.length < this.maxThreads && threads.every(({ worker }) => worker.backlog > 0))
      threads.push({ worker: new WorkerThread('files/output/part-worker', 'buffers'), textCounts: [] });
    const [least] = threads.toSorted((a, b) => a.worker.backlog - b.worker.backlog);
    return least?.worker.backlog < PARTS_PER_THREAD ? least : undefined;
  }
}

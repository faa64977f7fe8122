import type { TickBatch } from '../market/ticks.js';
import { InputError } from '../support/errors.js';
import type { ByteSource } from './byte-source.js';
import { checkTimes, cutJournal } from './check-times.js';
import { judgingFirstTicks } from './content/first-ticks.js';
import { type InputFile, ZIP_MAGIC } from './inputs.js';
import { withBestLevel } from './lobster.js';
import type { FileBatch, Reading } from './reading.js';
import { readText } from './text/read-text.js';
import { asUtf8, derived, isZstd, unpacked } from './unpack.js';

const PARQUET_MAGIC = 'PAR1';
const ARROW_MAGICS = ['ARROW1', '\xff\xff\xff\xff'];
/** A thread starts in about the time that so much takes to unpack. */
const ZSTD_BYTES_BEFORE_THREAD = 4 << 20;

/** One input's ticks, in its own order. The format is told by its first bytes. */
export async function* readInput(input: InputFile, ofRun: Reading): AsyncGenerator<TickBatch> {
  const reading = { ...ofRun, options: { ...ofRun.options, ...input.options }, sizeBytes: input.sizeBytes };
  if ('journal' in input) {
    const { readJournalInput } = await import('./journal-input.js');
    yield* cutJournal(readJournalInput(input.journal, reading), reading.options);
    return;
  }
  if ('table' in input) {
    const { readTable } = await import('./columnar/read-table.js');
    const read: Reader = (judged) => readTable({ format: 'a table', table: input.table }, judged);
    return yield* checkTimes(judgingFirstTicks(reading, read), reading);
  }
  const stored = await input.open(reading.onRead);
  let source = await unpackedInput(stored, input.path, reading);
  try {
    if (input.book && 'open' in input.book) {
      const book = await unpacked(await input.book.open(() => {}));
      source = await derived(withBestLevel(source, book), source, book);
    }
    let read = await binaryReader(source, source === stored ? input.path : undefined, reading.label);
    if (!read) {
      source = await asUtf8(source, reading.options.encoding);
      read = (judged) => readText(source, judged);
    }
    yield* checkTimes(judgingFirstTicks(reading, read), reading);
  } finally {
    await source.close();
  }
}

async function unpackedInput(stored: ByteSource, path: string | undefined, reading: Reading): Promise<ByteSource> {
  const { threads, sizeBytes = 0, onRead } = reading;
  if (path === undefined || threads === 0 || sizeBytes < ZSTD_BYTES_BEFORE_THREAD || !isZstd(stored))
    return unpacked(stored);
  await stored.close();
  return (await import('./zstd-thread.js')).unzstdOnThread(path, stored.head.length, onRead);
}

type Reader = (reading: Reading) => AsyncGenerator<FileBatch>;

async function binaryReader(source: ByteSource, path: string | undefined, label: string): Promise<Reader | undefined> {
  if (source.startsWith(ZIP_MAGIC))
    throw new InputError(`${label} is a zip, which can be read only as a file of its own; save or unpack it first.`);
  // A symbol may start with these letters too, but no text has a version after them.
  if (source.startsWith('DBN') && source.head[3] < '\t'.charCodeAt(0)) {
    const { readDbn } = await import('./dbn/read-dbn.js');
    return (reading) => readDbn(source, reading);
  }
  const isArrow = ARROW_MAGICS.some((magic) => source.startsWith(magic));
  if (!isArrow && !source.startsWith(PARQUET_MAGIC)) return undefined;
  const { readTable } = await import('./columnar/read-table.js');
  return (reading) => readTable({ format: isArrow ? 'Arrow' : 'Parquet', bytes: source, path }, reading);
}

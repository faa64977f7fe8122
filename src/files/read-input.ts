import type { TickBatch } from '../market/ticks.js';
import { InputError } from '../support/errors.js';
import type { ByteSource } from './byte-source.js';
import { checkTimes, cutJournal } from './check-times.js';
import { judgingFirstTicks } from './content/first-ticks.js';
import { type Input, ZIP_MAGIC } from './inputs.js';
import type { FileBatch, Reading } from './reading.js';
import { readText } from './text/read-text.js';

const GZIP_MAGIC = '\x1f\x8b';
const PARQUET_MAGIC = 'PAR1';
const ARROW_MAGICS = ['ARROW1', '\xff\xff\xff\xff'];

/** One input's ticks, in its own order. The format is told by its first bytes. */
export async function* readInput(input: Input, reading: Reading): AsyncGenerator<TickBatch> {
  if ('journal' in input) {
    const { readJournalInput } = await import('./journal-input.js');
    yield* cutJournal(readJournalInput(input.journal, reading), reading.options);
    return;
  }
  const stored = await input.open(reading.onRead);
  const source = stored.startsWith(GZIP_MAGIC) ? await stored.gunzip() : stored;
  try {
    const path = source === stored ? input.path : undefined;
    yield* checkTimes(await readFormat(source, path, { ...reading, sizeBytes: input.sizeBytes }), reading);
  } finally {
    await source.close();
  }
}

async function readFormat(
  source: ByteSource,
  path: string | undefined,
  reading: Reading,
): Promise<AsyncGenerator<FileBatch>> {
  if (source.startsWith(ZIP_MAGIC)) {
    throw new InputError(
      `${reading.label} is a zip, which can be read only as a file of its own; save or unpack it first.`,
    );
  }
  const isArrow = ARROW_MAGICS.some((magic) => source.startsWith(magic));
  if (!isArrow && !source.startsWith(PARQUET_MAGIC))
    return judgingFirstTicks(reading, (judged) => readText(source, judged));
  const { readTable } = await import('./columnar/read-table.js');
  return judgingFirstTicks(reading, (judged) => readTable(isArrow ? 'Arrow' : 'Parquet', source, path, judged));
}

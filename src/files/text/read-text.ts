import { InputError } from '../../market/errors.js';
import type { ByteSource } from '../byte-source.js';
import { columnPlace, rowError } from '../layouts/assembler.js';
import { type FileBatch, type Reading, Renumberings } from '../reading.js';
import { rowOfTick } from '../row-numbers.js';
import { reasonOf } from '../system-errors.js';
import { MIN_BLOCK_BYTES, readBlocks } from './blocks.js';
import { type Job, ScanCrew } from './scan-crew.js';
import { findTextDialect } from './text-dialect.js';

/** CSV or JSON Lines. Blocks are scanned side by side, and come out in the file's order. */
export async function* readText(source: ByteSource, reading: Reading): AsyncGenerator<FileBatch> {
  if (source.failure && !source.head.includes('\n')) throw endedEarly(reading.label, 1, 1, source.failure);
  const dialect = findTextDialect(source.head, reading.label, reading.options);
  reading.onSource(dialect.source);
  reading.onDialect(dialect);
  const blockBytes = Math.max(MIN_BLOCK_BYTES, reading.blockBytes);
  const crew = new ScanCrew(dialect, reading, blockBytes);
  const blocks = readBlocks(source, dialect, blockBytes, crew.maxDepth + 2);
  const renumberings = new Renumberings(reading.symbols);
  const jobs: Job[] = [];
  let linesRead = dialect.leadingLines;

  async function takeOldest(): Promise<FileBatch> {
    const { scanner, result } = jobs.shift() as Job;
    const { columns, newSymbols, listings, skipped, lines, lineMarks, problem } = await result();
    const firstLine = linesRead + 1;
    linesRead += lines;
    if (problem)
      throw rowError(
        dialect,
        `line ${linesRead + 1}${columnPlace(dialect, problem.column)}`,
        problem.reason,
        problem.canSkip,
      );
    reading.onListings(listings, reading.label);
    renumberings.of(scanner).apply(columns, newSymbols);
    const placeOf = (tick: number): number => firstLine + rowOfTick(lineMarks, tick);
    return {
      ...columns,
      symbols: reading.symbols.names,
      zone: dialect.sessionZone,
      skipped,
      origin: { dialect, unit: 'line', placeOf },
    };
  }

  try {
    let next = await blocks.next();
    if (!next.done) await crew.prepare(next.value);
    while (!next.done) {
      jobs.push(crew.start(next.value));
      // The next block is read while the stages downstream work.
      const following = blocks.next();
      while (jobs.length > crew.depth) yield await takeOldest();
      next = await following;
    }
    while (jobs.length > 0) yield await takeOldest();
    if (source.failure)
      throw endedEarly(reading.label, linesRead + 1, next.value.split(dialect.separator ?? ',').length, source.failure);
  } finally {
    crew.close();
  }
}

function endedEarly(label: string, line: number, column: number, failure: Error): InputError {
  return new InputError(
    `${label}, line ${line}, column ${column}: the file is cut short or damaged (${reasonOf(failure)}); fetch it again.`,
  );
}

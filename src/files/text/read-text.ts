import { InputError } from '../../market/errors.js';
import type { ByteSource } from '../byte-source.js';
import { columnPlace, rowError } from '../layouts/assembler.js';
import { type FileBatch, type Reading, Renumberings } from '../reading.js';
import { rowOfTick } from '../row-numbers.js';
import { reasonOf } from '../system-errors.js';
import { MIN_BLOCK_BYTES, readBlocks } from './blocks.js';
import { type Job, ScanCrew } from './scan-crew.js';
import { planText } from './text-plan.js';

/** CSV or JSON Lines. Blocks are scanned side by side, and come out in the file's order. */
export async function* readText(source: ByteSource, reading: Reading): AsyncGenerator<FileBatch> {
  if (source.failure && !source.head.includes('\n')) throw endedEarly(reading.label, 1, 1, source.failure);
  const plan = planText(source.head, reading.label, reading.options);
  reading.onSource(plan.source);
  reading.onPlan(plan);
  const blockBytes = Math.max(MIN_BLOCK_BYTES, reading.blockBytes);
  const crew = new ScanCrew(plan, reading, blockBytes);
  const blocks = readBlocks(source, plan, blockBytes, crew.maxDepth + 2);
  const renumberings = new Renumberings(reading.symbols);
  const jobs: Job[] = [];
  let linesRead = plan.leadingLines;

  async function takeOldest(): Promise<FileBatch> {
    const { scanner, result } = jobs.shift() as Job;
    const { columns, newSymbols, listings, skipped, lines, lineMarks, problem } = await result();
    const firstLine = linesRead + 1;
    linesRead += lines;
    if (problem)
      throw rowError(
        plan,
        `line ${linesRead + 1}${columnPlace(plan, problem.column)}`,
        problem.reason,
        problem.canSkip,
      );
    reading.onListings(listings, reading.label);
    renumberings.of(scanner).apply(columns, newSymbols);
    const placeOf = (tick: number): number => firstLine + rowOfTick(lineMarks, tick);
    return {
      ...columns,
      symbols: reading.symbols.names,
      zone: plan.sessionZone,
      skipped,
      origin: { plan, unit: 'line', placeOf },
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
      throw endedEarly(reading.label, linesRead + 1, next.value.split(plan.separator ?? ',').length, source.failure);
  } finally {
    crew.close();
  }
}

function endedEarly(label: string, line: number, column: number, failure: Error): InputError {
  return new InputError(
    `${label}, line ${line}, column ${column}: the file is cut short or damaged (${reasonOf(failure)}); fetch it again.`,
  );
}

import { InputError, quoted } from '../../market/errors.js';
import type { ByteSource } from '../byte-source.js';
import { makeDialect } from '../layouts/dialect.js';
import { TIME } from '../layouts/layout.js';
import { HOW_TO_NAME_COLUMNS, type Mapping, mapByPosition, mapHeaders } from '../layouts/mapping.js';
import { type FileBatch, type Reading, Renumberings } from '../reading.js';
import { rowOfTick } from '../row-numbers.js';
import { type ColumnBatch, ColumnReader, usedPositions } from './column-reader.js';
import { typeProblem } from './column-types.js';
import { storedZone } from './stored-format.js';
import { openTable, type Part, type Table, type TableFormat } from './table.js';
import { TableCrew } from './table-crew.js';

const SAMPLE_ROWS = 256;
const NO_ROWS: Part = { columns: [], rowCount: 0 };

/** An Arrow or Parquet file. Of a large one, this thread reads the first part, and other threads the rest. */
export async function* readTable(
  format: TableFormat,
  source: ByteSource,
  path: string | undefined,
  reading: Reading,
): AsyncGenerator<FileBatch> {
  const crew = path === undefined ? undefined : TableCrew.hire(format, path, reading);
  let table: Table | undefined;
  try {
    table = await openTable(format, source, path);
    const helpers = crew?.suits(table) ? crew : undefined;
    if (!helpers) crew?.close();
    // The source counts only the bytes that it reads itself.
    const partBytes = path !== undefined && table.partCount ? (reading.sizeBytes ?? 0) / table.partCount : 0;
    yield* new TableReader(table, reading, partBytes).batches(helpers);
  } catch (error) {
    throw damaged(reading.label, format, error);
  } finally {
    crew?.close();
    await table?.close?.();
  }
}

class TableReader {
  private readonly mapping: Mapping;
  private readonly zone: string | undefined;
  /** Of the time column's type. */
  private timeZone: string | undefined;
  private readonly used: readonly number[];
  private readonly renumberings: Renumberings;
  private reader: ColumnReader | undefined;
  private partsRead = 0;
  private rowsRead = 0;

  constructor(
    private readonly table: Table,
    private readonly reading: Reading,
    private readonly partBytes: number,
  ) {
    const { names, metadata } = table;
    this.zone = storedZone(metadata, reading.label);
    const mapping = mapByPosition(reading.options) ?? mapHeaders(names, reading.options);
    if (!mapping || mapping.roles.length > names.length) {
      throw new InputError(`${reading.label} has the columns ${names.join(', ')}; ${HOW_TO_NAME_COLUMNS}.`);
    }
    this.mapping = mapping;
    this.renumberings = new Renumberings(reading.symbols);
    this.used = usedPositions(mapping.roles);
    for (const position of this.used) {
      const problem = typeProblem(mapping.roles[position], table.types[position]);
      if (problem)
        throw new InputError(`${reading.label}, column ${position + 1}: ${quoted(names[position])} ${problem}.`);
    }
  }

  async *batches(crew: TableCrew | undefined): AsyncGenerator<FileBatch> {
    const { partCount = 0 } = this.table;
    if (this.zone === undefined) this.timeZone = await this.table.zoneOf(this.mapping.roles.indexOf(TIME));
    // The first part with rows settles the dialect.
    for (let first = 0; crew && !this.reader && first < partCount; first++)
      yield* this.readHere((index) => index === first);
    if (crew && this.reader) {
      for await (const [thread, part] of crew.parts(this.reader.dialect, this.partsRead, partCount)) {
        for (const batch of part.batches) yield this.renumbered(thread, batch, batch.symbols);
        this.count(part);
      }
    }
    // The threads stop at a part with a fault. Reading that one here gives the error its row number.
    const first = this.partsRead;
    yield* this.readHere((index) => index >= first);
    // A file with no rows is still announced, and gives one empty batch.
    if (!this.reader) yield* this.ticksOf(NO_ROWS);
  }

  private async *readHere(isWanted: (index: number) => boolean): AsyncGenerator<FileBatch> {
    for await (const part of this.table.parts(this.used, isWanted)) {
      if (part.rowCount > 0) yield* this.ticksOf(part);
      this.count(part);
    }
  }

  private *ticksOf(part: Part): Generator<FileBatch> {
    this.reader ??= this.start(part);
    for (const batch of this.reader.read(part, this.rowsRead))
      yield this.renumbered(this.reader, batch, batch.symbols.slice(this.renumberings.of(this.reader).count));
  }

  private start({ columns, rowCount }: Part): ColumnReader {
    const { label, options, onSource, onDialect } = this.reading;
    const sample = Array.from({ length: Math.min(rowCount, SAMPLE_ROWS) }, (_, row) =>
      this.table.names.map((_, position) => columns[this.used.indexOf(position)]?.text(row) ?? ''),
    );
    const times = columns[this.used.indexOf(this.mapping.roles.indexOf(TIME))]?.times;
    const timeTraits = times && { needs: times.needs, zone: this.timeZone };
    const dialect = makeDialect(this.mapping, { label, sample, storedZone: this.zone, timeTraits }, options);
    onSource(dialect.source);
    onDialect(dialect);
    return new ColumnReader(dialect);
  }

  private renumbered(
    reader: object,
    { listings, firstRow, rowMarks, ...batch }: ColumnBatch,
    newSymbols: readonly string[],
  ): FileBatch {
    this.reading.onListings(listings, this.reading.label);
    this.renumberings.of(reader).apply(batch, newSymbols);
    const { dialect } = this.reader as ColumnReader;
    const rowsBefore = this.rowsRead + firstRow;
    const placeOf = (tick: number): number => rowsBefore + rowOfTick(rowMarks, tick) + 1;
    return { ...batch, symbols: this.reading.symbols.names, origin: { dialect, unit: 'row', placeOf } };
  }

  private count({ rowCount }: Omit<Part, 'columns'>): void {
    this.partsRead++;
    this.rowsRead += rowCount;
    this.reading.onRead(this.partBytes);
  }
}

/** A library's complaint about a file, as a sentence for its user. */
function damaged(label: string, format: string, error: unknown): InputError {
  if (error instanceof InputError) return error;
  // A TypeError is the library tripping over itself, which would tell the user nothing.
  const reason = error instanceof TypeError ? '' : ` (${(error as Error).message.replace(/\.$/, '')})`;
  return new InputError(
    `${label} cannot be read as ${format}${reason}; it may be cut short, so write or fetch it again.`,
  );
}

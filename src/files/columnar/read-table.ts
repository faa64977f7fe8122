import { clauseOf, InputError, quoted } from '../../support/errors.js';
import { returnBuffers } from '../../support/spare-buffers.js';
import type { ByteSource } from '../byte-source.js';
import { columnAdvice } from '../layouts/advice.js';
import { type Dialect, makeDialect } from '../layouts/dialect.js';
import { BID_SIZE, TIME, UNUSED } from '../layouts/layout.js';
import { type Mapping, mapByPosition, mapHeaders, plain } from '../layouts/mapping.js';
import { ZONE_HEADER } from '../layouts/usual-headers.js';
import { yfinanceColumns } from '../layouts/yfinance.js';
import type { FileBatch, Reading } from '../reading.js';
import { FileBatches, type Scanning } from '../scan/file-batches.js';
import { BYTES_BEFORE_HELP, DEVICE_BLOCKS, mayUseDevice, ScanDevice } from '../scan/scan-device.js';
import type { TickTable } from '../tick-table.js';
import { timeRange } from '../time-range.js';
import { typeProblem } from './column-types.js';
import { DeviceArrowScanner } from './device-arrow-scanner.js';
import { withEpochTimes } from './epoch-times.js';
import { type Pruning, pruningOf } from './pruning.js';
import { storedZone } from './stored-format.js';
import {
  blocksOf,
  openTable,
  type RowGroup,
  type Stretch,
  type Table,
  type TableBlock,
  type TableFormat,
} from './table.js';
import { TableScanner, usedPositions } from './table-scanner.js';
import { TableThreads } from './table-threads.js';

const SAMPLE_ROWS = 256;
/** This many keep up with the pipeline, and each further one costs memory. */
const DECODING_THREADS = 3;
/** JavaScript scans fewer rows than this in less time than a launch takes. */
const LEAST_DEVICE_ROWS = 4096;

/** A file, which has a path if it can be read at any position, or a table in memory. */
export type TableSource =
  | { readonly format: TableFormat; readonly bytes: ByteSource; readonly path: string | undefined }
  | { readonly format: 'a table'; readonly table: TickTable };

/** A large one goes to the device if the kernel suits it, and else to threads. */
export async function* readTable(source: TableSource, reading: Reading): AsyncGenerator<FileBatch> {
  const startThreads = async (): Promise<TableThreads | undefined> =>
    'bytes' in source ? TableThreads.start(source.format, source.path, reading) : undefined;
  // The device or the threads start first, so that they load their code while this thread does.
  const isLarge = (reading.sizeBytes ?? 0) >= BYTES_BEFORE_HELP;
  const wantsDevice = isLarge && mayUseDevice(reading);
  const opening = wantsDevice ? openDevice(reading) : undefined;
  let threads = wantsDevice ? undefined : await startThreads();
  const decodingThreads = Math.min(reading.threads, reading.options.decodingThreads ?? DECODING_THREADS);
  let table: Table | undefined;
  try {
    table =
      'bytes' in source
        ? await openTable(source.format, source.bytes, source.path, isLarge && !threads ? decodingThreads : 0)
        : await (await import('./memory-table.js')).openMemoryTable(source.table, reading.label);
    // The source counts only the bytes that it reads itself.
    const isCounted = 'bytes' in source && source.path === undefined;
    const groupBytes = !isCounted && table.groupCount ? (reading.sizeBytes ?? 0) / table.groupCount : 0;
    const reader = new TableReader(table, reading, groupBytes);
    const { scanner, first, rest } = await reader.start(wantsDevice || !threads?.suits(table));
    const batches = new FileBatches(scanner.dialect, reading, 'row');
    // A file with no rows is still announced, and gives one empty batch.
    if (!first) return yield batches.batchOf(scanner, scanner.scan({ ranges: [], rowCount: 0 }));

    const device = DeviceArrowScanner.suits(scanner, firstGroup(first).columns) ? await opening : undefined;
    const onDevice = device && new DeviceArrowScanner(device, scanner);
    if (onDevice) scanner.learn(firstGroup(first));
    if (wantsDevice && !onDevice?.isUseful) threads = await startThreads();
    if (!threads?.suits(table)) {
      threads?.close();
      return yield* reader.scan(batches, scanner, [[first], rest], onDevice);
    }
    await rest.return(undefined);
    yield* reader.scan(batches, scanner, [[first]]);
    for await (const [thread, blocks] of threads.groups(scanner.dialect, reader.groupsRead)) {
      for (const scanned of blocks) yield batches.batchOf(thread, scanned);
      reader.finish(1);
    }
    yield* reader.scan(batches, scanner, [reader.stretches(true)]);
  } catch (error) {
    throw damaged(reading.label, source.format, error);
  } finally {
    threads?.close();
    void opening?.then((device) => device?.close());
    await table?.close?.();
  }
}

async function openDevice(reading: Reading): Promise<ScanDevice | undefined> {
  const device = await ScanDevice.open(reading);
  if (device) await DeviceArrowScanner.build(device);
  return device;
}

function firstGroup({ groups }: Stretch): RowGroup {
  return groups.find(({ rowCount }) => rowCount > 0) ?? { columns: [], rowCount: 0 };
}

class TableReader {
  groupsRead = 0;
  private readonly mapping: Mapping;
  private readonly zone: string | undefined;
  private readonly symbol: string | undefined;
  /** Those of the mapping, less any that this run has no use for. */
  private readonly roles: readonly number[];
  private readonly used: readonly number[];
  /** Both are known once the first rows have been read. */
  private dialect: Dialect | undefined;
  private pruning: Pruning | undefined;

  constructor(
    private readonly table: Table,
    private readonly reading: Reading,
    private readonly groupBytes: number,
  ) {
    const flat = yfinanceColumns(table.names, reading.label);
    const { names } = flat ?? table;
    this.symbol = reading.options.symbol ?? flat?.symbol;
    this.zone = storedZone(table.metadata, reading.label);
    const mapping = mapByPosition(reading.options) ?? mapHeaders(names, reading.label, reading.options);
    if (!mapping || mapping.roles.length > names.length) {
      throw new InputError(
        `${reading.label} has no columns with known names; ${columnAdvice(
          names,
          table.types.map(({ holds }) => holds),
        )}.`,
      );
    }
    this.mapping = mapping;
    // Several files are compared tick by tick where they overlap, and the same rows must be bad in every run.
    const skipsBidSizes = reading.options.ignoresBidSizes && reading.isOnlyInput && !reading.options.skipBadRows;
    this.roles = mapping.roles.map((role) => (role === BID_SIZE && skipsBidSizes ? UNUSED : role));
    this.used = usedPositions(this.roles);
    for (const position of usedPositions(mapping.roles)) {
      const problem = typeProblem(mapping.roles[position], table.types[position]);
      if (problem)
        throw new InputError(`${reading.label}, column ${position + 1}: ${quoted(names[position])} ${problem}.`);
    }
  }

  /** Reads up to the first rows, which settle the dialect. */
  async start(
    joinsGroups: boolean,
  ): Promise<{ scanner: TableScanner; first?: Stretch; rest: AsyncGenerator<Stretch> }> {
    const { table, mapping, used, reading } = this;
    const storedZone = this.zone ?? (await this.zoneInColumn());
    const timeZone = storedZone === undefined ? table.zoneOf(mapping.roles.indexOf(TIME)) : undefined;
    const rest = this.stretches(joinsGroups);
    const first: Stretch | undefined = (await rest.next()).value;
    const { columns, rowCount } = firstGroup(first ?? { groups: [], groupCount: 0 });
    const sample = Array.from({ length: Math.min(rowCount, SAMPLE_ROWS) }, (_, row) =>
      table.names.map((_, position) => columns[used.indexOf(position)]?.text(row) ?? ''),
    );
    const times = columns[used.indexOf(mapping.roles.indexOf(TIME))]?.times;
    const timeTraits = times && { needs: times.needs, zone: timeZone };
    const options = { ...reading.options, symbol: this.symbol };
    const dialect = makeDialect(mapping, { label: reading.label, sample, storedZone, timeTraits }, options);
    reading.onSource(dialect.source);
    reading.onDialect(dialect);
    this.dialect = { ...dialect, roles: this.roles };
    this.pruning = pruningOf(dialect, timeRange(reading.options, dialect.zone).toUs);
    return { scanner: new TableScanner(this.dialect), first: first && withEpochTimes(first, this.dialect), rest };
  }

  /** The session zone from its column, for a converted file that another program has rewritten. */
  private async zoneInColumn(): Promise<string | undefined> {
    const { table, reading } = this;
    const position = table.names.findIndex((name) => ZONE_HEADER.test(plain(name)));
    if (position < 0 || reading.options.timezone) return undefined;
    if (table.groupCount === undefined)
      throw new InputError(
        `${reading.label} is a stream, whose column ${table.names[position]} cannot be read ahead; give its zone with --timezone.`,
      );
    for await (const stretch of table.read({ positions: [position], isWanted: () => true }))
      if (firstGroup(stretch).rowCount > 0) return firstGroup(stretch).columns[0].text(0) || undefined;
    return undefined;
  }

  /** The stretches that have rows, from the current position on. */
  async *stretches(joinsGroups: boolean): AsyncGenerator<Stretch> {
    const { table, groupsRead: first, reading } = this;
    for await (const stretch of table.read({
      positions: this.used,
      isWanted: (index) => index >= first,
      joinedRows: joinsGroups ? reading.batchTicks : 0,
      reasonToSkip: (boundsOf) => this.pruning?.(boundsOf),
    })) {
      if (stretch.skipped || firstGroup(stretch).rowCount > 0)
        yield this.dialect ? withEpochTimes(stretch, this.dialect) : stretch;
      else this.finish(stretch.groupCount);
    }
  }

  finish(groupCount: number, memory?: Uint8Array): void {
    if (memory) returnBuffers([memory]);
    this.groupsRead += groupCount;
    this.reading.onRead(groupCount * this.groupBytes);
  }

  scan(
    batches: FileBatches,
    scanner: TableScanner,
    sources: readonly (Iterable<Stretch> | AsyncIterable<Stretch>)[],
    onDevice?: DeviceArrowScanner,
  ): AsyncGenerator<FileBatch> {
    const { batchTicks } = this.reading;
    async function* blocks(): AsyncGenerator<[block: TableBlock, ending: Stretch | undefined]> {
      for (const source of sources)
        for await (const stretch of source) {
          const cut = blocksOf(stretch, batchTicks);
          for (const block of cut) yield [block, block === cut.at(-1) ? stretch : undefined];
        }
    }
    const start = ([block, ending]: [TableBlock, Stretch | undefined]): Scanning => {
      const started = block.rowCount >= LEAST_DEVICE_ROWS && onDevice?.isUseful ? onDevice.start(block) : undefined;
      return {
        scanner,
        device: started && onDevice?.device,
        result: started ?? (() => scanner.scan(block)),
        release: () => ending && this.finish(ending.groupCount, ending.memory),
      };
    };
    return batches.of(blocks(), start, () => (onDevice?.isUseful ? DEVICE_BLOCKS : 0));
  }
}

/** A library's complaint about a file, as a sentence for its user. */
function damaged(label: string, format: string, error: unknown): InputError {
  if (error instanceof InputError) return error;
  // A TypeError comes from inside the library, and its message would not help a user.
  const reason = (error as Error).name === 'TypeError' ? '' : ` (${clauseOf(error)})`;
  return new InputError(
    `${label} cannot be read as ${format}${reason}; it may be cut short, so write or fetch it again.`,
  );
}

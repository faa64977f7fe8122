import type { SymbolTable } from '../market/symbols.js';
import type { TickBatch, TickColumns } from '../market/ticks.js';
import type { Dialect } from './layouts/dialect.js';
import type { Listing } from './layouts/markets.js';
import type { ReadOptions, SourceInfo } from './options.js';

/** What the reader of one file is given. */
export interface Reading {
  readonly label: string;
  readonly options: ReadOptions;
  /** Shared by all files of a run. */
  readonly symbols: SymbolTable;
  /** As stored, where that is known. */
  readonly sizeBytes?: number;
  /** About how much to take at a time. */
  readonly blockBytes: number;
  readonly threads: number;
  onSource(source: SourceInfo): void;
  /** Called at each pass over a file, before its ticks. */
  onDialect(dialect: Dialect): void;
  /** Called once for each batch of a file, before the range is cut. */
  onTicks(batch: TickBatch): void;
  onListings(listings: readonly Listing[], file: string): void;
  onRead(byteCount: number): void;
  onNotice(notice: string): void;
}

/** A batch as a file's reader gives it, before its times are checked. */
export interface FileBatch extends TickBatch {
  readonly origin: {
    readonly dialect: Dialect;
    readonly unit: 'line' | 'row';
    /** Counted from one. */
    placeOf(tick: number): number;
  };
}

/** Translates one reader's symbol ids into those of the run. */
export class SymbolRenumbering {
  private readonly ids: number[] = [];
  private isIdentity = true;

  constructor(private readonly symbols: SymbolTable) {}

  get count(): number {
    return this.ids.length;
  }

  /** `newNames` are those of the reader's ids that no earlier call has given. */
  apply({ length, symbolId }: TickColumns, newNames: readonly string[]): void {
    const { ids } = this;
    for (const name of newNames) {
      const id = this.symbols.idOf(name);
      this.isIdentity &&= id === ids.length;
      ids.push(id);
    }
    if (!this.isIdentity) for (let tick = 0; tick < length; tick++) symbolId[tick] = ids[symbolId[tick]];
  }
}

/** For a file that several readers share, each with symbol ids of its own. */
export class Renumberings {
  private readonly byReader = new Map<object, SymbolRenumbering>();

  constructor(private readonly symbols: SymbolTable) {}

  of(reader: object): SymbolRenumbering {
    const renumbering = this.byReader.get(reader) ?? new SymbolRenumbering(this.symbols);
    this.byReader.set(reader, renumbering);
    return renumbering;
  }
}

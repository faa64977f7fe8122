import { InputError } from '../../support/errors.js';
import { STANDARD_STREAM } from '../inputs.js';
import { Output, type OutputOptions } from './output.js';
import type { Encoder, Schema, Table } from './table.js';
import { tableEncoder } from './table-encoder.js';
import { csvEncoder, ndjsonEncoder } from './text-encoders.js';

export const FORMATS = ['csv', 'ndjson', 'table', 'arrow', 'parquet'] as const;
export type Format = (typeof FORMATS)[number];

const EXTENSIONS: Record<string, Format> = {
  csv: 'csv',
  ndjson: 'ndjson',
  jsonl: 'ndjson',
  txt: 'table',
  arrow: 'arrow',
  feather: 'arrow',
  parquet: 'parquet',
};

export interface WriteOptions extends OutputOptions {
  /** By default the extension's; on standard output, a table for a terminal and CSV for a pipe. */
  readonly format?: Format;
}

/** These end in an index, and carry the session zone. */
export const isBinary = (format: Format): boolean => format === 'arrow' || format === 'parquet';

function formatOf(path: string): Format {
  if (path === STANDARD_STREAM) return process.stdout.isTTY ? 'table' : 'csv';
  const extension = /\.(\w+?)(?:\.gz)?$/.exec(path.toLowerCase())?.[1] ?? '';
  if (Object.hasOwn(EXTENSIONS, extension)) return EXTENSIONS[extension];
  throw new InputError(
    `Cannot tell a format from the name ${path}; end it in .${Object.keys(EXTENSIONS).join(', .')}, or give --format.`,
  );
}

export function chooseFormat(path: string, format = formatOf(path)): Format {
  if (isBinary(format) && path === STANDARD_STREAM && process.stdout.isTTY)
    throw new InputError(
      `The ${format} format is binary, and would garble the terminal; write it to a file or a pipe.`,
    );
  return format;
}

/** Writes tables of one schema to a file, in any of the formats. */
export class TableWriter {
  private encoder: Encoder | undefined;

  private constructor(
    private readonly output: Output,
    readonly format: Format,
  ) {}

  /** Opens at once, so that a bad path is refused before any work is done. */
  static async open(path: string, options: WriteOptions = {}): Promise<TableWriter> {
    const format = chooseFormat(path, options.format);
    return new TableWriter(await Output.open(path, options), format);
  }

  get storesZone(): boolean {
    return isBinary(this.format);
  }

  /** Call it before the first table. Later calls do nothing. */
  async begin(schema: Schema, zone?: string): Promise<void> {
    this.encoder ??= await createEncoder(this.format, schema, zone);
  }

  write(table: Table): Promise<void> {
    return this.output.write((this.encoder as Encoder).encode(table));
  }

  async commit(): Promise<void> {
    await this.output.write(this.encoder?.finish() ?? []);
    await this.output.commit();
  }

  discard(): void {
    this.output.discard();
  }
}

export async function createEncoder(format: Format, schema: Schema, zone?: string): Promise<Encoder> {
  if (format === 'arrow') return (await import('./arrow-encoder.js')).arrowEncoder(schema, zone);
  if (format === 'parquet') return (await import('./parquet-encoder.js')).parquetEncoder(schema, zone);
  return { csv: csvEncoder, ndjson: ndjsonEncoder, table: tableEncoder }[format](schema);
}

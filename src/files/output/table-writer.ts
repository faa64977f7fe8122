import { InputError } from '../../support/errors.js';
import { returnBuffers } from '../../support/spare-buffers.js';
import { STANDARD_STREAM } from '../inputs.js';
import { type Format, isBinary } from './file-format.js';
import { Output, type OutputOptions } from './output.js';
import { PartWriter } from './part-writer.js';
import type { Schema, Table } from './table.js';

export { FORMATS, type Format } from './file-format.js';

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
  /** The most threads that may encode a large output. By default it goes by the cores. */
  readonly threads?: number;
}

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
  private parts: PartWriter | undefined;

  private constructor(
    private readonly output: Output,
    readonly format: Format,
    private readonly threads: number | undefined,
  ) {}

  /** Opens at once, so that a bad path is refused before any work is done. */
  static async open(path: string, options: WriteOptions = {}): Promise<TableWriter> {
    const format = chooseFormat(path, options.format);
    return new TableWriter(await Output.open(path, options), format, options.threads);
  }

  get storesZone(): boolean {
    return isBinary(this.format);
  }

  /** Call it before the first table. Later calls do nothing. */
  async begin(schema: Schema, zone?: string): Promise<void> {
    const { format, output, threads } = this;
    this.parts ??= await PartWriter.open({ format, schema, zone }, (pieces) => output.write(pieces), threads);
  }

  /** It copies the table at once, and resolves when there is room for more. */
  write(table: Table): Promise<void> {
    const written = (this.parts as PartWriter).write(table);
    if (table.memory) returnBuffers([table.memory]);
    return written;
  }

  async commit(): Promise<void> {
    await this.parts?.finish();
    await this.output.commit();
  }

  discard(): void {
    this.parts?.close();
    this.output.discard();
  }
}

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { rmSync, type Stats } from 'node:fs';
import { open, realpath, rename, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve, sep } from 'node:path';
import type { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { createGzip } from 'node:zlib';
import { InputError } from '../../support/errors.js';
import { hasCode, reasonOf } from '../../support/system-errors.js';
import { STANDARD_STREAM } from '../inputs.js';

import { pathOf, type TickFile } from '../options.js';

type Chunk = string | Uint8Array;

/** The output's reader has closed the pipe, as `head` does. */
export class ClosedPipe extends Error {}

export interface OutputOptions {
  /** Files and folders that are read, and must not be written to. */
  readonly inputs?: readonly TickFile[];
}

export const isGzipName = (path: string): boolean => /\.gz$/i.test(path);

const partialFiles = new Set<string>();

/** For a process that is about to end. */
export function removePartialFiles(): void {
  for (const path of partialFiles) rmSync(path, { force: true });
}

/** A file that appears whole or not at all, or standard output. A name that ends in `.gz` is compressed. */
export class Output {
  private constructor(
    private readonly label: string,
    private readonly stream: Writable,
    private readonly flushed: Promise<unknown>,
    private readonly partial?: { readonly path: string; readonly target: string },
  ) {
    // A failure surfaces with the next write.
    flushed.catch(() => {});
  }

  static async open(path: string, { inputs }: OutputOptions = {}): Promise<Output> {
    if (path === STANDARD_STREAM) return new Output('standard output', process.stdout, once(process.stdout, 'finish'));
    const { target, existing } = await findTarget(path, inputs);

    // A device or a named pipe cannot be replaced by a file.
    const direct = existing !== undefined && !existing.isFile();
    const partial = direct
      ? undefined
      : { target, path: join(dirname(target), `.${basename(target)}.${randomUUID().slice(0, 8)}`) };
    const handle = await open(partial?.path ?? path, 'a', existing?.mode).catch((error) => {
      throw new InputError(`Cannot write ${path}: ${reasonOf(error)}.`);
    });
    if (partial) partialFiles.add(partial.path);
    const file = handle.createWriteStream();
    const gzip = isGzipName(path) ? createGzip() : undefined;
    const flushed = gzip ? pipeline(gzip, file) : once(file, 'close');
    return new Output(path, gzip ?? file, flushed, partial);
  }

  /** Resolves once the chunks' memory is no longer needed. */
  async write(chunks: readonly Chunk[]): Promise<void> {
    await this.explaining(async () => {
      const { stream } = this;
      if (stream.errored) throw stream.errored;
      const write = promisify<Chunk, void>(stream.write).bind(stream);
      // Corked, they go out in one system call.
      stream.cork();
      const written = chunks.filter(({ length }) => length > 0).map((chunk) => write(chunk));
      stream.uncork();
      await Promise.all(written);
    });
  }

  async commit(): Promise<void> {
    await this.explaining(async () => {
      if (this.stream === process.stdout) return;
      this.stream.end();
      await this.flushed;
      if (!this.partial) return;
      await rename(this.partial.path, this.partial.target);
      partialFiles.delete(this.partial.path);
    });
  }

  /** Does nothing after `commit`. */
  discard(): void {
    if (this.stream !== process.stdout) this.stream.destroy();
    if (this.partial && partialFiles.delete(this.partial.path)) rmSync(this.partial.path, { force: true });
  }

  private async explaining(work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      throw hasCode(error, 'EPIPE') ? new ClosedPipe() : new Error(`Cannot write ${this.label}: ${reasonOf(error)}.`);
    }
  }
}

/** Where writing to `path` goes, and what is there now. A folder or an input is refused. */
export async function findTarget(
  path: string,
  inputs: readonly TickFile[] = [],
): Promise<{ target: string; existing: Stats | undefined }> {
  const existing = await stat(path).catch(() => undefined);
  if (existing?.isDirectory()) throw new InputError(`${path} is a folder; name a file to write.`);
  const target = await realpath(path).catch(() => resolve(path));
  for (const input of inputs.map(pathOf)) {
    const source = input === STANDARD_STREAM ? '/dev/stdin' : input;
    const stats = await stat(source).catch(() => undefined);
    if (stats?.isFile() && stats.ino === existing?.ino && stats.dev === existing.dev) {
      throw new InputError(`${path} is an input too; write to another file.`);
    }
    if (stats?.isDirectory() && target.startsWith((await realpath(source)) + sep)) {
      throw new InputError(
        `${path} lies in the input folder ${input}, where it would be read as ticks; write it elsewhere.`,
      );
    }
  }
  return { target, existing };
}

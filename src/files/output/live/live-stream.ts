import { open } from 'node:fs/promises';
import type { Writable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { InputError } from '../../../support/errors.js';
import { hasCode, reasonOf } from '../../../support/system-errors.js';
import { STANDARD_STREAM } from '../../inputs.js';
import type { Format } from '../file-format.js';
import { isGzipName } from '../output.js';
import { PartWriter } from '../part-writer.js';
import type { Schema, Table } from '../table.js';
import type { LiveOutput } from './types.js';

/** Subscribers and alerts wait while the reader does, so it gets only so long to take a piece. */
const PATIENCE_SECONDS = { running: 10, stopping: 2 };
const PIECE_BYTES = 16 << 10;

/** Standard output, a named pipe or a device. What its reader has taken cannot be known, so it keeps no position. */
export class LiveStream implements LiveOutput {
  private patienceSeconds = PATIENCE_SECONDS.running;
  private parts!: PartWriter;

  private constructor(
    private readonly path: string,
    private readonly stream: Writable,
  ) {
    // A failure reaches the write that it belongs to.
    stream.on('error', () => {});
  }

  static async open(path: string, format: Format, schema: Schema): Promise<LiveStream> {
    const handle =
      path === STANDARD_STREAM
        ? undefined
        : await open(path, 'a').catch((error) => {
            throw new InputError(`Cannot write ${path}: ${reasonOf(error)}.`);
          });
    const live = new LiveStream(path, handle?.createWriteStream() ?? process.stdout);
    live.parts = await PartWriter.open({ format, schema }, (pieces) => live.send(Buffer.concat(pieces)), 0);
    return live;
  }

  positionIn(): undefined {}

  write(table: Table): Promise<void> {
    return this.parts.write(table);
  }

  async settle(): Promise<void> {}

  shortenWaits(): void {
    this.patienceSeconds = PATIENCE_SECONDS.stopping;
  }

  async close(): Promise<void> {
    this.shortenWaits();
    await this.parts.finish().finally(() => this.stream === process.stdout || this.stream.destroy());
  }

  private async send(plain: Uint8Array): Promise<void> {
    const bytes = plain.length > 0 && isGzipName(this.path) ? gzipSync(plain) : plain;
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) await this.sendPiece(bytes.subarray(at, at + PIECE_BYTES));
  }

  private sendPiece(piece: Uint8Array): Promise<void> {
    return new Promise((resolve, reject) => {
      let seconds = 0;
      const end = (reason?: string): void => {
        clearInterval(timer);
        const label = this.path === STANDARD_STREAM ? 'standard output' : this.path;
        if (reason) reject(new Error(`Cannot write ${label}: ${reason}.`));
        else resolve();
      };
      const timer = setInterval(() => {
        if (++seconds >= this.patienceSeconds) end(`its reader has stalled for ${seconds} s`);
      }, 1000);
      this.stream.write(piece, (error) =>
        end(error ? (hasCode(error, 'EPIPE') ? 'its reader has closed it' : reasonOf(error)) : undefined),
      );
    });
  }
}

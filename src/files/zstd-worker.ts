import { answerCalls } from '../support/worker.js';
import { ByteSource } from './byte-source.js';
import { unzstd } from './zstd.js';

/** `packedBytes` counts what has been read of the file so far. */
export interface Filled {
  readonly length: number;
  readonly packedBytes: number;
  readonly failure: Error | undefined;
}

let opening: Promise<ByteSource>;
let filling: Promise<unknown> = Promise.resolve();
let packedBytes = 0;

const calls = {
  open(path: string): void {
    const packed = ByteSource.ofFile(path, (byteCount) => (packedBytes += byteCount));
    opening = packed.then((source) => ByteSource.ofChunks(unzstd(source), source.close));
    // It surfaces with the first `fill`.
    opening.catch(() => {});
  },
  /** Calls fill their rooms in order. */
  fill(room: SharedArrayBuffer): Promise<Filled> {
    const filled = filling.then(async () => {
      const source = await opening;
      return { length: await source.fill(Buffer.from(room)), packedBytes, failure: source.failure };
    });
    filling = filled;
    return filled;
  },
};

export type ZstdWorker = typeof calls;

answerCalls(calls);

import { shareOut } from '../../support/share-out.js';
import { WorkerThread } from '../../support/worker.js';
import { type Unpacking, unpackAll } from './arrow-codecs.js';

/** Unpacks Arrow's buffers on this thread, or on others while this one runs the pipeline. */
export class ArrowUnpacker {
  private readonly workers: WorkerThread<{ unpackAll: typeof unpackAll }>[];

  constructor(threads: number) {
    this.workers = Array.from({ length: threads }, () => new WorkerThread('files/columnar/arrow-worker', 'buffers'));
  }

  /** All bytes must then lie in shared memory. */
  get hasThreads(): boolean {
    return this.workers.length > 0;
  }

  async unpack(unpackings: readonly Unpacking[]): Promise<void> {
    if (!this.hasThreads) return unpackAll(unpackings);
    const shares = shareOut(unpackings, this.workers.length, ({ room }) => room.length);
    await Promise.all(this.workers.map((worker, at) => worker.call((calls) => calls.unpackAll(shares[at]))));
  }

  close(): void {
    for (const worker of this.workers) worker.close();
  }
}

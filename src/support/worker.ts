import { MessageChannel, Worker, workerData } from 'node:worker_threads';
import { type Endpoint, expose, type Remote, wrap } from 'comlink';
import { InputError } from './errors.js';

export { transfer } from 'comlink';

/**
 * By what a thread mostly discards. A small heap keeps the memory of many threads low. Buffers lie outside it, and are
 * freed only when it fills.
 */
const YOUNG_HEAP_MB = { objects: 8, buffers: 2 };

/**
 * A thread needs JavaScript, so this gives the built file even when running from the source. `name` is its path within
 * src/.
 */
function workerFile(name: string): URL {
  return new URL(`../../dist/${name}.js`, import.meta.url);
}

/** A thread whose module has called `answerCalls`. Calls reach it in order, and fail if it ends before it answers. */
export class WorkerThread<Api> {
  private readonly worker: Worker;
  private readonly api: Remote<Api>;
  private readonly unanswered = new Set<(error: Error) => void>();
  private failure: Error | undefined;

  constructor(name: string, garbage: keyof typeof YOUNG_HEAP_MB = 'objects') {
    const { port1, port2 } = new MessageChannel();
    this.worker = new Worker(workerFile(name), {
      workerData: port2,
      transferList: [port2],
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_HEAP_MB[garbage] },
    });
    this.api = wrap<Api>(port1 as unknown as Endpoint);
    this.worker.on('error', (error: Error) => this.fail(error));
    this.worker.on('exit', () => this.fail(new Error('A worker thread ended early.')));
  }

  /** How many calls it has yet to answer. */
  get backlog(): number {
    return this.unanswered.size;
  }

  get hasEnded(): boolean {
    return this.failure !== undefined;
  }

  /** The answer may be awaited later or never, as when an earlier one has failed. */
  call<T>(ask: (api: Remote<Api>) => Promise<T>): Promise<T> {
    const answer = new Promise<T>((resolve, reject) => {
      if (this.failure) throw this.failure;
      const asked = ask(this.api);
      this.unanswered.add(reject);
      asked
        .finally(() => this.unanswered.delete(reject))
        // An error loses its class between threads.
        .then(resolve, (error) => reject(error?.name === 'InputError' ? new InputError(error.message) : error));
    });
    answer.catch(() => {});
    return answer;
  }

  close(): void {
    void this.worker.terminate();
  }

  private fail(error: Error): void {
    this.failure ??= error;
    for (const reject of this.unanswered) reject(this.failure);
    this.unanswered.clear();
  }
}

/** In a worker's module: offers these functions to its `WorkerThread`. */
export function answerCalls(api: object): void {
  expose(api, workerData);
}

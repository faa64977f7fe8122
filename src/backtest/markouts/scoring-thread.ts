import { on } from 'node:events';
import { Worker } from 'node:worker_threads';
import { BYTES_PER_TICK, tickColumns } from '../../market/ticks.js';
import { copyForLoops } from '../../market/wasm.js';
import type { Followed } from './position-book.js';
import type { Scoreboard } from './scoreboard.js';
import type { Scores } from './scores.js';

/** A thread runs JavaScript, so this names the built file from the source too. */
const WORKER_FILE = new URL('../../../dist/backtest/markouts/scoring-worker.js', import.meta.url);
const BATCHES_IN_FLIGHT = 3;

export type ScoreboardArguments = ConstructorParameters<typeof Scoreboard>;

/** A batch as it goes to the thread. */
export interface Posted extends Omit<Followed, 'ticks'> {
  readonly ticks: Omit<Followed['ticks'], 'symbols'>;
  readonly newSymbols: readonly string[];
}

/** A scoreboard on a thread of its own. */
export class ScoringThread {
  private readonly worker: Worker;
  /** Each batch's buffer, and then the scores. */
  private readonly replies: AsyncIterator<unknown[]>;
  private posted = 0;
  private knownSymbols = 0;

  constructor(workerData: ScoreboardArguments) {
    this.worker = new Worker(WORKER_FILE, { workerData, execArgv: [] });
    this.replies = on(this.worker, 'message');
  }

  async add({ ticks, ...rest }: Followed): Promise<void> {
    const isFull = this.posted++ >= BATCHES_IN_FLIGHT;
    const [returned]: ArrayBuffer[] = isFull ? (await this.replies.next()).value : [];
    const bytes = ticks.length * BYTES_PER_TICK;
    // Shared memory would spare the transfers, but V8 copies to and from it several times more slowly.
    const buffer = returned?.byteLength >= bytes ? returned : new ArrayBuffer(Math.ceil(1.25 * bytes));
    const columns = tickColumns(ticks.length, buffer);
    copyForLoops(ticks, 0, ticks.length, columns, 0);
    const newSymbols = ticks.symbols.slice(this.knownSymbols);
    this.knownSymbols = ticks.symbols.length;
    const posted: Posted = { ...rest, ticks: { ...columns, zone: ticks.zone, gaps: ticks.gaps }, newSymbols };
    this.worker.postMessage(posted, [buffer]);
  }

  async finish(): Promise<Scores> {
    this.worker.postMessage(null);
    for (;;) {
      const [reply] = (await this.replies.next()).value;
      if (!(reply instanceof ArrayBuffer)) return reply as Scores;
    }
  }

  close(): void {
    void this.worker.terminate();
  }
}

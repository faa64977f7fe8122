import { Worker } from 'node:worker_threads';
import { InputError } from '../../market/errors.js';
import { BYTES_PER_TICK, firstTicks, type TickColumns, tickColumns } from '../../market/ticks.js';
import { countAsPendingCall } from '../../opencl/api.js';
import type { Outcome } from '../outcome.js';
import type { PipelineOptions } from '../run-pipeline.js';
import type { Hand } from './dealer.js';
import { type Dealt, optionsForLane, type Reply } from './messages.js';

/** A thread runs JavaScript, so this names the built file from the source too. */
const WORKER_FILE = new URL('../../../dist/backtest/lanes/lane-worker.js', import.meta.url);
/** Each batch costs some work for every symbol in it, and a round trip to the device. */
const LEAST_BATCH_TICKS = 24_576;
/** What a lane that is not full has room for. */
export const ROOM_TICKS = 16_448;
/** It must stay below the launcher's `FIRST_LAUNCH.groups`. */
const CAPACITY = LEAST_BATCH_TICKS + ROOM_TICKS;
const BATCHES_IN_FLIGHT = 3;

/** A thread that runs the whole pipeline for some symbols, and the batch that is being filled for it. */
export class Lane implements Hand {
  readonly symbols: string[] = [];
  ticks: TickColumns = tickColumns(CAPACITY);
  length = 0;
  private readonly worker = new Worker(WORKER_FILE, { execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 8 } });
  private readonly exited = new Promise((resolve) => this.worker.once('exit', resolve));
  private readonly spare = Array.from({ length: BATCHES_IN_FLIGHT }, () => new ArrayBuffer(CAPACITY * BYTES_PER_TICK));
  private knownSymbols = 0;
  private outcome: Outcome | undefined;
  private failure: Error | undefined;
  private wake = (): void => {};

  constructor(private readonly onNotice: (notice: string) => void) {
    countAsPendingCall(this.exited);
    this.worker.on('message', (reply: Reply) => this.receive(reply));
    this.worker.on('error', (failure: Error) => this.receive({ failure, isInputError: false }));
    this.worker.on('exit', () => {
      if (!this.outcome) this.receive({ failure: new Error('A lane ended early.'), isInputError: false });
    });
  }

  get isFull(): boolean {
    return this.length >= LEAST_BATCH_TICKS;
  }

  start(options: PipelineOptions): void {
    this.worker.postMessage(optionsForLane(options));
  }

  /** Resolves when there is room for the next batch. */
  async send(about: Pick<Dealt, 'zone' | 'skipped'>): Promise<void> {
    const { symbols } = this;
    const newSymbols = symbols.slice(this.knownSymbols);
    const dealt: Dealt = { ...about, ticks: firstTicks(this.ticks, this.length), newSymbols };
    this.worker.postMessage(dealt, [this.ticks.timeUs.buffer as ArrayBuffer]);
    [this.knownSymbols, this.length] = [symbols.length, 0];
    this.ticks = tickColumns(CAPACITY, await this.until(() => this.spare.pop()));
  }

  /** The thread is left to end by itself: stopping one that is inside a driver would end the process. */
  async finish(): Promise<Outcome> {
    this.worker.postMessage(null);
    const outcome = await this.until(() => this.outcome);
    // After a device has hung, that may be never.
    if (outcome.engine.engine === 'cpu') this.worker.unref();
    else await this.exited;
    return outcome;
  }

  private async until<T>(find: () => T | undefined): Promise<T> {
    for (;;) {
      if (this.failure) throw this.failure;
      const found = find();
      if (found) return found;
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
  }

  /** A listener that throws fails the run, as it does on one thread. */
  private notify(notice: string): void {
    try {
      this.onNotice(notice);
    } catch (error) {
      this.failure ??= error as Error;
    }
  }

  private receive(reply: Reply): void {
    if ('buffer' in reply) this.spare.push(reply.buffer);
    else if ('notice' in reply) this.notify(reply.notice);
    else if ('outcome' in reply) this.outcome = reply.outcome;
    else this.failure ??= reply.isInputError ? new InputError(reply.failure.message) : reply.failure;
    this.wake();
  }
}

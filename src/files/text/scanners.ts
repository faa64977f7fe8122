import { Worker } from 'node:worker_threads';
import type { Block } from './blocks.js';
import { FastCsvScanner } from './fast-csv-scanner.js';
import { JsonScanner } from './json-scanner.js';
import type { LineScanner, Scanned } from './line-scanner.js';
import type { TextDialect } from './text-dialect.js';

/** A thread runs JavaScript, so this names the built file from the source too. */
const WORKER_FILE = new URL('../../../dist/files/text/scan-worker.js', import.meta.url);

export function createScanner(dialect: TextDialect): LineScanner {
  return dialect.separator === undefined ? new JsonScanner(dialect) : new FastCsvScanner(dialect);
}

/** A scanner on a thread of its own. It answers in order. */
export class WorkerScanner {
  private readonly worker: Worker;
  private readonly waiting: { resolve(scanned: Scanned): void; reject(error: unknown): void }[] = [];

  constructor(dialect: TextDialect) {
    // Scanning makes little garbage, and a small heap keeps the memory of many threads low.
    this.worker = new Worker(WORKER_FILE, {
      workerData: dialect,
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: 4 },
    });
    this.worker.on('message', (scanned) => this.waiting.shift()?.resolve(scanned));
    this.worker.on('error', (error) => {
      for (const { reject } of this.waiting.splice(0)) reject(error);
    });
  }

  get backlog(): number {
    return this.waiting.length;
  }

  scan(block: Block): Promise<Scanned> {
    this.worker.postMessage(block);
    const scanned = new Promise<Scanned>((resolve, reject) => this.waiting.push({ resolve, reject }));
    // It is awaited only in its turn, which an earlier failure may keep from coming.
    scanned.catch(() => {});
    return scanned;
  }

  close(): void {
    void this.worker.terminate();
  }
}

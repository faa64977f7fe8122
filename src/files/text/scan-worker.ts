import { answerCalls, transfer } from '../../support/worker.js';
import type { Scanned } from '../scan/scanner.js';
import type { Block } from './blocks.js';
import type { LineScanner } from './line-scanner.js';
import { createScanner } from './scanners.js';
import type { TextDialect } from './text-dialect.js';

let scanner: LineScanner;

const calls = {
  start(dialect: TextDialect): void {
    scanner = createScanner(dialect);
  },
  scan(block: Block): Scanned {
    const scanned = scanner.scan(block);
    return transfer(scanned, [scanned.columns.timeUs.buffer as ArrayBuffer]);
  },
};

export type ScanWorker = typeof calls;

answerCalls(calls);

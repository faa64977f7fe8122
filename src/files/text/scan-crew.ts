import { withDeadline } from '../../market/deadline.js';
import { causeOf } from '../../opencl/errors.js';
import { NoDeviceError } from '../../opencl/index.js';
import type { Reading } from '../reading.js';
import type { Block } from './blocks.js';
import { DeviceParser, deviceSpelling } from './device-parser.js';
import { FastCsvScanner } from './fast-csv-scanner.js';
import type { LineScanner, Scanned } from './line-scanner.js';
import { createScanner, WorkerScanner } from './scanners.js';
import type { TextDialect } from './text-dialect.js';

/** A device or threads take some 100 ms to start, which a smaller file does not repay. */
const BYTES_BEFORE_HELP = 16 << 20;
/** Enough to load a kernel that has been compiled before. */
const PATIENCE_MS = 400;
const BLOCKS_PER_THREAD = 2;
const DEVICE_BLOCKS = 2;
/** If the kernel leaves more than this share of lines to the host, threads are faster. */
const MAX_HOST_SHARE = 0.2;

/** A block that is being scanned. Results must be asked for in the file's order. */
export interface Job {
  /** Whose symbol ids the result has. */
  readonly scanner: object;
  result(): Scanned | Promise<Scanned>;
}

/** Decides who scans each block: this thread for a small file, else the device if it knows the file's spellings, else threads. */
export class ScanCrew {
  /** The most blocks that can ever be in hand at once. */
  readonly maxDepth: number;
  private readonly local: LineScanner;
  private workers: WorkerScanner[] = [];
  private opening: Promise<unknown> | undefined;
  private device: DeviceParser | undefined;
  private wantsDevice: boolean;
  private hasDeviceFailed = false;
  private startedBytes = 0;
  private linesPerByte = 0;
  private hostShare = 0;

  constructor(
    private readonly dialect: TextDialect,
    private readonly reading: Reading,
    private readonly blockBytes: number,
  ) {
    this.local = createScanner(dialect);
    this.wantsDevice = reading.threads > 0 && reading.options.engine !== 'cpu' && deviceSpelling(dialect) !== undefined;
    this.maxDepth = reading.threads > 0 ? Math.max(DEVICE_BLOCKS, reading.threads * BLOCKS_PER_THREAD) : 0;
  }

  /** How many blocks should be in hand now, besides the one that is waited for. */
  get depth(): number {
    return this.wantsDevice && this.device ? DEVICE_BLOCKS : this.workers.length * BLOCKS_PER_THREAD;
  }

  /** For a file that is known to be large, it is quicker to wait for the device than to begin without it. */
  async prepare(first: Block): Promise<void> {
    const { local, reading } = this;
    if (!this.wantsDevice || !(local instanceof FastCsvScanner) || (reading.sizeBytes ?? 0) < BYTES_BEFORE_HELP) return;
    this.getHelp();
    this.linesPerByte = local.learn(first);
    await withDeadline(this.opening as Promise<unknown>, PATIENCE_MS).catch(() => {});
  }

  start(block: Block): Job {
    const { local } = this;
    if (this.startedBytes > 0 && Math.max(this.startedBytes, this.reading.sizeBytes ?? 0) >= BYTES_BEFORE_HELP)
      this.getHelp();
    this.startedBytes += block.end - block.start;
    if (this.wantsDevice && this.device && local instanceof FastCsvScanner)
      return this.startOnDevice(block, this.device, local);
    if (this.workers.length === 0) return { scanner: local, result: () => this.measured(block, local.scan(block)) };
    const worker = this.workers.reduce((a, b) => (b.backlog < a.backlog ? b : a));
    const scanned = worker.scan(block);
    return { scanner: worker, result: () => scanned };
  }

  close(): void {
    for (const worker of this.workers) worker.close();
    // A call into a hung driver could block the event loop.
    void this.opening?.then(() => this.hasDeviceFailed || this.device?.close());
  }

  private getHelp(): void {
    const { local, dialect, reading } = this;
    if (this.wantsDevice && local instanceof FastCsvScanner) {
      this.opening ??= DeviceParser.open(local, dialect, this.blockBytes, reading.options.device).then(
        (device) => Object.assign(this, { device, wantsDevice: device !== undefined }),
        (error) => this.giveUpDevice(error),
      );
    } else if (this.workers.length === 0)
      this.workers = Array.from({ length: reading.threads }, () => new WorkerScanner(dialect));
  }

  private startOnDevice(block: Block, device: DeviceParser, local: FastCsvScanner): Job {
    const parsing = device.parse(block, this.linesPerByte).catch((error) => this.giveUpDevice(error));
    const result = async (): Promise<Scanned> => {
      const parsed = await parsing;
      if (!parsed) return this.measured(block, local.scan(block));
      const scanned = local.complete(block, parsed);
      this.hostShare += (local.linesLeftToHost / parsed.length - this.hostShare) / 16;
      if (this.hostShare > MAX_HOST_SHARE) this.wantsDevice = false;
      return this.measured(block, scanned);
    };
    return { scanner: local, result };
  }

  private measured(block: Block, scanned: Scanned): Scanned {
    this.linesPerByte = scanned.lines / Math.max(1, block.end - block.start);
    return scanned;
  }

  private giveUpDevice(error: unknown): undefined {
    // The engine refuses a device that does not exist.
    if (!this.hasDeviceFailed && !(error instanceof NoDeviceError))
      this.reading.onNotice(`The device failed while scanning (${causeOf(error)}); threads go on, with no row lost.`);
    this.hasDeviceFailed = true;
    this.wantsDevice = false;
  }
}

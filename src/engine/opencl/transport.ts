import { borrowBuffer } from '../../market/spare-buffers.js';
import { GrowingBuffer, withSpare } from '../../opencl/growing-buffer.js';
import type { Context, DeviceBuffer, DeviceEvent, Queue } from '../../opencl/index.js';
import type { Launch, Launcher } from './launcher.js';
import type { Column } from './layout.js';

/** Memory for a launch's input or results: the host's end, and the device's. */
export interface Ends {
  readonly host: Uint8Array;
  readonly device: DeviceBuffer<Uint8Array>;
}

export interface Staged extends Launch {
  readonly hostInput: Uint8Array;
  readonly hostResults: Uint8Array;
}

export type CommandKind = 'upload' | 'compute' | 'download';
export type OnCommand = (kind: CommandKind, event: DeviceEvent) => void;

/** How a launch's bytes reach the device and come back. */
export interface Transport {
  /** Whether the next launch overwrites the host's end of the results. */
  readonly reusesResults: boolean;
  /** Columns of results are padded to a multiple of this many rows. */
  readonly rowAlignment: number;
  input(bytes: number): Ends;
  results(bytes: number): Ends;
  run(staged: Staged, launcher: Launcher, onCommand: OnCommand): Promise<void>;
  /** Frees what only this launch used. */
  end(staged: Staged): void;
}

/** On one queue, which costs the least where there is little to overlap. */
async function runInOrder({ queue }: Context, staged: Staged, launcher: Launcher, onCommand: OnCommand): Promise<void> {
  onCommand('upload', queue.write(staged.input, staged.hostInput));
  for (const event of launcher.append(staged)) onCommand('compute', event);
  if (staged.layout.counts.rows > 0) {
    for (const event of [launcher.evaluate(staged), ...launcher.digest(staged)]) onCommand('compute', event);
    onCommand('download', queue.read(staged.results, staged.hostResults));
  }
  await queue.finish();
}

/** Where host and device share memory, the kernels work on the host's own arrays, and transfers copy nothing. */
export class SharedMemory implements Transport {
  readonly reusesResults = false;
  /** It keeps each part of the results aligned, and fills the last vector of a tile. */
  readonly rowAlignment = 8;
  private inputBuffer: DeviceBuffer<Uint8Array> | undefined;

  constructor(private readonly context: Context) {}

  input(bytes: number): Ends {
    if (!this.inputBuffer || this.inputBuffer.length < bytes) {
      this.inputBuffer?.release();
      this.inputBuffer = this.context.mappedBuffer(Uint8Array, withSpare(bytes));
    }
    return { host: (this.inputBuffer.hostMemory as Uint8Array).subarray(0, bytes), device: this.inputBuffer };
  }

  results(bytes: number): Ends {
    const host = new Uint8Array(borrowBuffer(Math.max(1, bytes)), 0, Math.max(1, bytes));
    return { host, device: this.context.wrap(host) };
  }

  run(staged: Staged, launcher: Launcher, onCommand: OnCommand): Promise<void> {
    return runInOrder(this.context, staged, launcher, onCommand);
  }

  end({ results }: Staged): void {
    results.release();
  }
}

class PinnedEnds {
  private host: Uint8Array = new Uint8Array(0);
  private readonly device: GrowingBuffer<Uint8Array>;

  constructor(private readonly context: Context) {
    this.device = new GrowingBuffer<Uint8Array>(context, Uint8Array);
  }

  reserve(bytes: number): Ends {
    if (this.host.length < bytes) this.host = this.context.pinnedArray(Uint8Array, withSpare(bytes));
    return { host: this.host.subarray(0, bytes), device: this.device.reserve(bytes) };
  }
}

/**
 * Across a bus, through pinned memory. A large launch is cut into slices of rows on three queues, so that one slice
 * goes up while a second is computed and a third comes down.
 */
export class Bus implements Transport {
  readonly reusesResults = true;
  /** A GPU writes fastest in whole cache lines. */
  readonly rowAlignment = 128;
  /** With fewer rows in a slice, the extra commands cost more than the overlap saves. */
  sliceRows = 1 << 20;
  private readonly inputEnds: PinnedEnds;
  private readonly resultEnds: PinnedEnds;
  private readonly uploads: Queue;
  private readonly downloads: Queue;

  constructor(private readonly context: Context) {
    [this.inputEnds, this.resultEnds] = [new PinnedEnds(context), new PinnedEnds(context)];
    [this.uploads, this.downloads] = [context.createQueue(), context.createQueue()];
  }

  input(bytes: number): Ends {
    return this.inputEnds.reserve(bytes);
  }

  results(bytes: number): Ends {
    return this.resultEnds.reserve(bytes);
  }

  async run(staged: Staged, launcher: Launcher, onCommand: OnCommand): Promise<void> {
    const { layout, input, hostInput, results, hostResults } = staged;
    const { rows } = layout.counts;
    if (rows <= this.sliceRows) return runInOrder(this.context, staged, launcher, onCommand);

    const [inputColumns, resultColumns] = [layout.inputColumns(), layout.resultColumns()];
    const trades = this.uploads.write(input, hostInput.subarray(0, inputColumns[0].startByte));
    onCommand('upload', trades);
    for (const event of launcher.append(staged, [trades])) onCommand('compute', event);
    for (let first = 0; first < rows; first += this.sliceRows) {
      const end = Math.min(rows, first + this.sliceRows);
      const written = slices(hostInput, inputColumns, first, end).map(([bytes, offset]) =>
        this.uploads.write(input, bytes, { offset }),
      );
      for (const event of written) onCommand('upload', event);
      const computed = launcher.evaluate(staged, first, end, written.slice(-1));
      onCommand('compute', computed);
      for (const [bytes, offset] of slices(hostResults, resultColumns, first, end))
        onCommand('download', this.downloads.read(results, bytes, { offset, after: [computed] }));
    }
    for (const digested of launcher.digest(staged)) {
      onCommand('compute', digested);
      const offset = layout.columnBytes;
      onCommand('download', this.downloads.read(results, hostResults.subarray(offset), { offset, after: [digested] }));
    }
    await Promise.all([this.uploads, this.context.queue, this.downloads].map((queue) => queue.finish()));
  }

  end(): void {}
}

function slices(
  memory: Uint8Array,
  columns: readonly Column[],
  firstRow: number,
  endRow: number,
): [bytes: Uint8Array, offset: number][] {
  return columns.map(({ startByte, bytesPerRow }) => {
    const offset = startByte + firstRow * bytesPerRow;
    return [memory.subarray(offset, startByte + endRow * bytesPerRow), offset];
  });
}

import type { EngineInfo, WindowColumns } from '../../market/rows.js';
import { printable } from '../../market/symbols.js';
import { type Context, type Device, openDevice } from '../../opencl/index.js';
import type { Backend, Computed } from '../backend.js';
import { CpuBackend } from '../cpu-backend.js';
import type { Settings } from '../settings.js';
import { type Results, resultColumns, type Step } from '../step.js';
import type { SymbolHistory } from '../symbol-history.js';
import { Launcher } from './launcher.js';
import { Layout } from './layout.js';
import { fitsDevice, RingPool } from './ring-pool.js';
import { countPart, Staging } from './staging.js';
import { Bus, type OnCommand, SharedMemory, type Staged, type Transport } from './transport.js';

interface StageOptions {
  /** Only these, whose rows are `rows`. */
  readonly symbols?: readonly SymbolHistory[];
  readonly rows?: Uint32Array;
  readonly wantsDigest?: boolean;
}

/** Computes all symbols and windows of a step with one upload, a few kernels and one download. */
export class OpenClBackend implements Backend {
  /** Receives each command's event, for timing. */
  onCommand: OnCommand = () => {};
  readonly transport: Transport;
  private pool = new RingPool();
  private readonly cpu: CpuBackend;
  private readonly movedToCpu = new Set<number>();

  static async open(
    device: Device,
    precision: EngineInfo['precision'],
    settings: Settings,
    groupSize?: number,
  ): Promise<OpenClBackend> {
    const context = await openDevice(device);
    try {
      const info = { engine: 'opencl', device: device.name, precision, kernel: settings.kernel } as const;
      const launcher = await Launcher.build(context, info, settings);
      const { evaluateKernel } = launcher;
      if (groupSize) evaluateKernel.groupSize = Math.min(groupSize, evaluateKernel.maxWorkGroupSize);
      return new OpenClBackend(info, context, launcher, settings);
    } catch (error) {
      context.release();
      throw error;
    }
  }

  private constructor(
    readonly info: EngineInfo,
    readonly context: Context,
    readonly launcher: Launcher,
    private readonly settings: Settings,
  ) {
    this.transport = context.device.sharesHostMemory ? new SharedMemory(context) : new Bus(context);
    this.cpu = new CpuBackend(settings);
  }

  async evaluate(step: Step, leastGapBps?: number): Promise<Computed> {
    if (step.touched.length === 0) return { windows: resultColumns(step) };
    const staged = { ...this.stage(step, { wantsDigest: true }), leastGapBps };
    const { values, branches, columnLength } = await this.compute(staged);
    const isOurs = !this.transport.reusesResults && values instanceof Float64Array;
    const windows = resultColumns(step, isOurs ? { values, branches, columnLength } : undefined);
    const { length } = step.rows;
    for (const [window, { vwap, gapBps, bargainIndex, branch }] of isOurs ? [] : windows.entries()) {
      const range = (column: number): [number, number] => [column * columnLength, column * columnLength + length];
      for (const [index, column] of [vwap, gapBps, bargainIndex].entries())
        column.set(values.subarray(...range(3 * window + index)));
      branch.set(branches.subarray(...range(window)));
    }
    this.fillIn(step, windows);
    const hasDigest = staged.layout.hasDigest && this.movedToCpu.size === 0;
    return { windows, digest: hasDigest ? staged.layout.readDigest(staged.hostResults) : undefined };
  }

  /** Computes only some symbols, whose rows are `rows`, into the results of the whole step. */
  async evaluatePart(
    step: Step,
    symbols: readonly SymbolHistory[],
    rows: Uint32Array,
    results: readonly WindowColumns[],
  ): Promise<void> {
    if (symbols.length === 0) return;
    const { values, branches, columnLength } = await this.compute(this.stage(step, { symbols, rows }));
    results.forEach(({ vwap, gapBps, bargainIndex, branch }, window) => {
      for (let index = 0, at = 3 * window * columnLength; index < rows.length; index++, at++) {
        const row = rows[index];
        vwap[row] = values[at];
        gapBps[row] = values[at + columnLength];
        bargainIndex[row] = values[at + 2 * columnLength];
        branch[row] = branches[window * columnLength + index];
      }
    });
    this.fillIn(step, results);
  }

  /** Lays a step out in host memory. It must then be run, and can be run again, before the next is staged. */
  stage(step: Step, { symbols = step.touched, rows, wantsDigest = false }: StageOptions = {}): Staged {
    const { pool, launcher, transport } = this;
    const onDevice = symbols.filter((history) => this.staysOnDevice(history, step));
    const offDevice =
      onDevice.length < symbols.length ? symbols.filter(({ symbolId }) => this.movedToCpu.has(symbolId)) : [];
    const part = { onDevice, offDevice, rows };
    pool.place(onDevice, step.histories);
    const counts = { ...countPart(step, part, pool, launcher.pieceTrades), minTrades: this.settings.minTrades };
    const layout = new Layout(counts, launcher.realBytes, transport.rowAlignment, launcher.givesDigest(wantsDigest));
    const [input, results] = [transport.input(layout.inputBytes), transport.results(layout.resultBytes)];
    new Staging(layout, input.host, pool).write(step, part);
    return {
      layout,
      input: input.device,
      hostInput: input.host,
      results: results.device,
      hostResults: results.host,
      ...launcher.reserve(step.histories.length, pool.slotCount),
    };
  }

  /** Uploads, computes and downloads. */
  run(staged: Staged): Promise<void> {
    return this.transport.run(staged, this.launcher, this.onCommand);
  }

  /** Drops its copy of the ledger's trades, so that it can serve another ledger. */
  forget(): void {
    this.pool = new RingPool();
    this.movedToCpu.clear();
  }

  close(): void {
    this.context.release();
  }

  private async compute(staged: Staged): Promise<Results> {
    await this.run(staged);
    this.transport.end(staged);
    return staged.layout.readResults(staged.hostResults);
  }

  private fillIn(step: Step, results: readonly WindowColumns[]): void {
    if (this.movedToCpu.size > 0) this.cpu.fillIn(step, this.movedToCpu, results);
  }

  private staysOnDevice(history: SymbolHistory, step: Step): boolean {
    if (this.movedToCpu.has(history.symbolId)) return false;
    if (fitsDevice(history)) return true;
    this.movedToCpu.add(history.symbolId);
    const symbol = printable(step.rows.symbols[history.symbolId]);
    this.settings.onNotice(
      `The numbers of ${symbol} could outgrow the device's integers, so the CPU engine now computes it.`,
    );
    return false;
  }
}

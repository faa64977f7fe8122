import type { Grouping } from '../engine/grouping.js';
import { withDeadline } from '../market/deadline.js';
import { InputError } from '../market/errors.js';
import type { EngineInfo } from '../market/rows.js';
import { GrowingBuffer } from '../opencl/growing-buffer.js';
import {
  type ArrayType,
  BuildError,
  type Context,
  type DeviceBuffer,
  type Kernel,
  type KernelArgument,
  uint,
} from '../opencl/index.js';
import type { Chosen } from './choices.js';
import type { Indicator } from './definition.js';
import { kernelSource, scratchReals } from './kernel-source.js';
import { STANDARD_SET } from './standard.js';

type Reals = Float64Array | Float32Array;

/** An opened device, and how a run uses it. */
export interface Target {
  readonly context: Context;
  readonly precision: EngineInfo['precision'];
  readonly timeoutMs: number;
  /** Kernels share a queue, so once it has failed one of them, the others do not wait for it. */
  isStuck?: boolean;
}

/** Fixed, with the range padded to it, because PoCL compiles a kernel anew for every group size. */
const GROUP_SIZE = 32;

/** The device cannot run this indicator, though another might. */
export class DoesNotFit extends InputError {}

/** An indicator's built kernel, with its buffers. */
export class DeviceKernel {
  private readonly realType: ArrayType<Reals>;
  private readonly buffers = new Map<string, GrowingBuffer<Reals | Uint32Array>>();

  private constructor(
    readonly target: Target,
    private readonly kernel: Kernel,
    private readonly outputCount: number,
    private readonly groupSize: number,
    private readonly itemsPerValue: number,
  ) {
    this.realType = target.precision === 'f64' ? Float64Array : Float32Array;
  }

  static async build(chosen: Chosen<Indicator>, target: Target): Promise<DeviceKernel> {
    const { definition, name } = chosen;
    const { device } = target.context;
    const isF64 = target.precision === 'f64';
    const group = 'state' in definition ? undefined : definition.group;
    const scratchBytes = 'state' in definition ? 0 : scratchReals({ ...chosen, definition }) * (isF64 ? 8 : 4);
    if (scratchBytes > device.localMemoryBytes) {
      throw new DoesNotFit(
        `${name} needs ${scratchBytes} bytes of local memory, and ${device.name} has ${device.localMemoryBytes}`,
      );
    }
    const defines = {
      USE_FP64: Number(isF64),
      GROUP_SIZE: group?.size ?? Math.min(GROUP_SIZE, device.maxWorkGroupSize),
    };
    // PoCL would print a count of warnings, without their text, on the user's terminal.
    const flags = ['-w', ...(isF64 ? [] : ['-cl-single-precision-constant'])];
    const files = await kernelSource(chosen);
    const program = await target.context.build(files, { defines, flags }).catch(async (error) => {
      throw error instanceof BuildError && (await isAuthorsFault(definition, target.context))
        ? buildFailure(definition, error.log)
        : error;
    });
    const kernel = program.kernel('launch');
    if (defines.GROUP_SIZE > kernel.maxWorkGroupSize) {
      throw new DoesNotFit(
        `${name} needs a group of ${defines.GROUP_SIZE}, and ${device.name} allows it ${kernel.maxWorkGroupSize}`,
      );
    }
    return new DeviceKernel(target, kernel, definition.outputs.length, defines.GROUP_SIZE, group?.size ?? 1);
  }

  /** See launch-windows.cl. */
  async runWindows(samples: Float64Array, stride: number, starts: Uint32Array): Promise<Float64Array> {
    if (starts.length === 0) return new Float64Array(0);
    const resultCount = starts.length * this.outputCount;
    const results = this.buffer('results', this.realType).reserve(resultCount);
    this.launch(starts.length, this.upload('samples', samples), uint(stride), this.upload('starts', starts), results);
    return this.download(results, resultCount);
  }

  /** See launch-steps.cl. */
  async runSteps(
    bars: Float64Array,
    indexes: Uint32Array,
    { symbolIds, offsets, order }: Grouping,
    statesBefore: Float64Array,
  ): Promise<Record<'results' | 'states', Float64Array>> {
    const resultCount = indexes.length * this.outputCount;
    const resultBuffer = this.buffer('results', this.realType).reserve(resultCount);
    const stateBuffer = this.upload('states', statesBefore);
    const inputs = Object.entries({ bars, indexes, offsets, order }).map(([name, array]) => this.upload(name, array));
    this.launch(symbolIds.length, ...inputs, stateBuffer, resultBuffer);
    const [results, states] = await Promise.all([
      this.download(resultBuffer, resultCount),
      this.download(stateBuffer, statesBefore.length),
    ]);
    return { results, states };
  }

  private launch(count: number, ...args: KernelArgument[]): void {
    const local = this.groupSize;
    const global = Math.ceil((count * this.itemsPerValue) / local) * local;
    this.target.context.queue.launch(this.kernel, { global, local }, [uint(count), ...args]);
  }

  private buffer(name: string, type: ArrayType<Reals | Uint32Array>): GrowingBuffer<Reals | Uint32Array> {
    if (this.target.isStuck) throw new Error('it has stopped answering');
    const buffer = this.buffers.get(name) ?? new GrowingBuffer(this.target.context, type);
    this.buffers.set(name, buffer);
    return buffer;
  }

  private upload(name: string, values: Float64Array | Uint32Array): DeviceBuffer {
    return this.buffer(name, values instanceof Uint32Array ? Uint32Array : this.realType).upload(values);
  }

  private async download(buffer: DeviceBuffer, length: number): Promise<Float64Array> {
    const { context, timeoutMs } = this.target;
    const values = new this.realType(length);
    try {
      await withDeadline(context.queue.read(buffer, values).done(), timeoutMs);
    } catch (error) {
      this.target.isStuck = true;
      throw error;
    }
    return values instanceof Float64Array ? values : new Float64Array(values);
  }
}

/** A standard indicator is known to be sound, and a driver that builds nothing says nothing of a user's kernel. */
async function isAuthorsFault(definition: Indicator, context: Context): Promise<boolean> {
  if (STANDARD_SET.includes(definition)) return false;
  const trial = await context.build('kernel void trial(int unused) {}', { cache: false }).catch(() => undefined);
  trial?.release();
  return trial !== undefined;
}

function buildFailure(definition: Indicator, log: string): InputError {
  const signature =
    'state' in definition
      ? 'Bar bar, Parameters p, State *state, Output *out'
      : `Window window, Parameters p, Output *out${definition.group ? ', local real *scratch' : ''}`;
  const hint = /launch-\w+\.cl|\bcompute\b/.test(log) ? `\nIt must define void compute(${signature}).` : '';
  return new InputError(`The kernel of ${definition.name} does not build:\n${log.trim()}${hint}`);
}

import { checkShape } from '../support/shape.js';
import { type KernelArgument, type LocalMemory, type Scalar, uint } from './arguments.js';
import { type ArrayType, DeviceBuffer, type TypedArray } from './buffer.js';
import { calibrate, predictMs } from './calibration.js';
import { type Context, openDevice } from './context.js';
import { type Device, listDevices } from './devices.js';
import { NoDeviceError } from './errors.js';
import type { Kernel } from './kernel.js';
import type { BuildOptions } from './program.js';
import { SPLIT_OPTIONS } from './shapes.js';
import { type Cost, shareOut } from './shares.js';

/** An array with the same number of elements for each work-item. A device gets only its own items' elements. */
export interface SplitArray {
  readonly array: TypedArray;
  readonly isOutput: boolean;
}

export const input = (array: TypedArray): SplitArray => ({ array, isOutput: false });
export const output = (array: TypedArray): SplitArray => ({ array, isOutput: true });

type SplitArgument = SplitArray | Scalar | LocalMemory;

export interface SplitPart {
  readonly device: Device;
  readonly first: number;
  readonly items: number;
}

export interface SplitOptions extends BuildOptions {
  /** By default all. */
  readonly devices?: readonly Device[];
}

interface Member {
  readonly context: Context;
  readonly kernel: Kernel;
  cost?: { readonly fixedMs: number; readonly msPerItem: number };
}

/** Enough to fill a large GPU. */
const SAMPLE_ITEMS = 1 << 19;

/** One kernel on several devices. Its first parameter is `uint items`, and it must ignore ids from there on. */
export class SplitKernel {
  constructor(private readonly members: readonly Member[]) {}

  /** Each device's part of a range, and the time that it should take. The first call tunes and times the kernel. */
  async plan(items: number, ...args: SplitArgument[]): Promise<{ parts: SplitPart[]; predictedMs: number }> {
    const fits = (argument: SplitArgument): boolean => !('array' in argument) || argument.array.length % items === 0;
    if (!Number.isInteger(items) || items < 1 || !args.every(fits)) {
      throw new RangeError(`Each array must hold a whole number of elements for each of the ${items} items.`);
    }
    const costs: Cost[] = [];
    for (const member of this.members) {
      member.cost ??= await measure(member, items, args);
      costs.push({ fixedMs: member.cost.fixedMs, workMs: member.cost.msPerItem * items });
    }
    const { shares, predictedMs } = shareOut(costs);
    const bound = (count: number): number => Math.round(items * shares.slice(0, count).reduce((a, b) => a + b, 0));
    const parts = this.members.map(({ context: { device } }, index) => ({
      device,
      first: bound(index),
      items: bound(index + 1) - bound(index),
    }));
    return { parts, predictedMs };
  }

  /** Runs the parts at once, and resolves when the output arrays are filled. */
  async run(items: number, ...args: SplitArgument[]): Promise<SplitPart[]> {
    const { parts } = await this.plan(items, ...args);
    const runs = parts.map(async (part, index) => {
      const { context, kernel } = this.members[index];
      if (part.items === 0) return;
      await withBuffers(context, slice(args, items, part), (bound) =>
        kernel.run({ items: part.items }, uint(part.items), ...bound),
      );
    });
    await Promise.all(runs);
    return parts;
  }

  release(): void {
    for (const { context } of this.members) context.release();
  }
}

/** Builds a kernel on each of `devices`, by default all. */
export async function splitKernel(source: string, name: string, options: SplitOptions = {}): Promise<SplitKernel> {
  checkShape(options, SPLIT_OPTIONS, 'splitKernel');
  const { devices, ...buildOptions } = options;
  const members: Member[] = [];
  for (const device of devices ?? (await listDevices())) {
    const context = await openDevice(device);
    members.push({ context, kernel: (await context.build(source, buildOptions)).kernel(name) });
  }
  if (members.length === 0) throw new NoDeviceError('No OpenCL device was found.');
  return new SplitKernel(members);
}

function slice(
  args: readonly SplitArgument[],
  total: number,
  { first, items }: Omit<SplitPart, 'device'>,
): SplitArgument[] {
  return args.map((argument) => {
    if (!('array' in argument)) return argument;
    const perItem = argument.array.length / total;
    return { ...argument, array: argument.array.subarray(first * perItem, (first + items) * perItem) };
  });
}

/** Uploads the inputs, calls `use`, and downloads the outputs. */
async function withBuffers<R>(
  context: Context,
  args: readonly SplitArgument[],
  use: (bound: KernelArgument[]) => Promise<R>,
): Promise<R> {
  const bound = args.map((argument) =>
    'array' in argument
      ? context.buffer(argument.array.constructor as ArrayType<TypedArray>, argument.array.length)
      : argument,
  );
  const transfer = async (direction: 'read' | 'write'): Promise<void> => {
    args.forEach((argument, index) => {
      if ('array' in argument && argument.isOutput === (direction === 'read'))
        context.queue[direction](bound[index] as DeviceBuffer, argument.array);
    });
    await context.queue.finish();
  };
  try {
    await transfer('write');
    const result = await use(bound);
    await transfer('read');
    return result;
  } finally {
    for (const argument of bound) if (argument instanceof DeviceBuffer) argument.release();
  }
}

async function measure(
  { context, kernel }: Member,
  total: number,
  args: readonly SplitArgument[],
): Promise<NonNullable<Member['cost']>> {
  const model = await calibrate(context);
  const items = Math.min(total, SAMPLE_ITEMS);
  // The sample writes to copies, since an output may be an input too.
  const sample = slice(args, total, { first: 0, items }).map((argument) =>
    'array' in argument && argument.isOutput ? output(argument.array.slice()) : argument,
  );
  const { ranMs } = await withBuffers(context, sample, (bound) => kernel.tune(items, uint(items), ...bound));
  const bytes = (isOutput: boolean): number =>
    sample.reduce((sum, one) => sum + ('array' in one && one.isOutput === isOutput ? one.array.byteLength : 0), 0);
  const sampleMs = predictMs(model, {
    launches: 0,
    uploadBytes: bytes(false),
    downloadBytes: bytes(true),
    kernelMs: ranMs,
  });
  return { fixedMs: predictMs(model, { launches: 3 }), msPerItem: sampleMs / items };
}

import { checkShape } from '../support/shape.js';
import { uint } from './arguments.js';
import { measuredOnce } from './cache.js';
import type { Context } from './context.js';
import { CALIBRATE_OPTIONS, JOB } from './shapes.js';
import { medianWallMs } from './tuning.js';

/** What a device costs, whatever the kernel. */
export interface DeviceModel {
  /** From enqueueing a kernel that does nothing to hearing that it has ended. */
  readonly launchMs: number;
  /** From and to ordinary arrays. */
  readonly uploadBytesPerMs: number;
  readonly downloadBytesPerMs: number;
  /** In either direction. */
  readonly pinnedBytesPerMs: number;
  /** Of 32-bit floats, in plain unvectorised code. A multiply-add counts as two. */
  readonly operationsPerMs: number;
}

export interface Job {
  /** The number of times that the host waits for the device. By default one. */
  readonly launches?: number;
  readonly uploadBytes?: number;
  readonly downloadBytes?: number;
  readonly pinnedBytes?: number;
  readonly operations?: number;
  /** In place of `operations`: a kernel's measured time, such as `tune` gives, scaled to the job. */
  readonly kernelMs?: number;
}

export interface CalibrateOptions {
  /** Measures again, although a result is cached. */
  readonly afresh?: boolean;
}

const TRANSFER_BYTES = 32 << 20;
const ITEMS_PER_UNIT = 4096;
const TURNS = 1024;
const OPERATIONS_PER_TURN = 8;
const SOURCE = `kernel void multiply_add(global float *out, uint turns) {
  float a = get_global_id(0), b = a + 1, c = a + 2, d = a + 3;
  for (uint turn = 0; turn < turns; turn++) a = a * 0.5f + 1, b = b * 0.5f + 2, c = c * 0.5f + 3, d = d * 0.5f + 4;
  out[get_global_id(0)] = a + b + c + d;
}`;

/** Measures a device, in about a second. The result is cached per device and driver. */
export async function calibrate(context: Context, options: CalibrateOptions = {}): Promise<DeviceModel> {
  checkShape(options, CALIBRATE_OPTIONS, 'calibrate');
  const measure = async (): Promise<DeviceModel> => ({
    ...(await timeKernels(context)),
    ...(await timeTransfers(context)),
  });
  return measuredOnce(context.device, 'device 1', measure, options.afresh);
}

export function predictMs(model: DeviceModel, job: Job): number {
  checkShape(job, JOB, 'predictMs');
  const { launches = 1, uploadBytes = 0, downloadBytes = 0, pinnedBytes = 0, operations = 0, kernelMs = 0 } = job;
  const transferMs =
    uploadBytes / model.uploadBytesPerMs +
    downloadBytes / model.downloadBytesPerMs +
    pinnedBytes / model.pinnedBytesPerMs;
  return launches * model.launchMs + transferMs + operations / model.operationsPerMs + kernelMs;
}

async function timeKernels(context: Context): Promise<Pick<DeviceModel, 'launchMs' | 'operationsPerMs'>> {
  const items = context.device.computeUnits * ITEMS_PER_UNIT;
  const program = await context.build(SOURCE);
  const [kernel, out] = [program.kernel('multiply_add'), context.buffer(Float32Array, items)];
  const launchMs = await medianWallMs(50, () => kernel.run({ items: 1 }, out, uint(0)));
  const { ranMs } = await kernel.tune(items, out, uint(TURNS));
  for (const resource of [out, kernel, program]) resource.release();
  return { launchMs, operationsPerMs: (items * TURNS * OPERATIONS_PER_TURN) / ranMs };
}

async function timeTransfers(context: Context): Promise<Omit<DeviceModel, 'launchMs' | 'operationsPerMs'>> {
  const buffer = context.buffer(Uint8Array, TRANSFER_BYTES);
  const [ordinary, pinned] = [new Uint8Array(TRANSFER_BYTES).fill(1), context.pinnedArray(Uint8Array, TRANSFER_BYTES)];
  const rate = async (direction: 'read' | 'write', array: Uint8Array<ArrayBuffer>): Promise<number> =>
    TRANSFER_BYTES / (await medianWallMs(5, () => context.queue[direction](buffer, array).done()));
  const rates = {
    uploadBytesPerMs: await rate('write', ordinary),
    downloadBytesPerMs: await rate('read', ordinary),
    pinnedBytesPerMs: await rate('read', pinned),
  };
  buffer.release();
  return rates;
}

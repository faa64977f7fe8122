import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { checkShape } from '../support/shape.js';
import { createAsync, type Handle } from './api.js';
import { type ArrayType, DeviceBuffer, MappedBuffer, type TypedArray } from './buffer.js';
import { type Device, type DeviceSelector, listDevices, selectDevice } from './devices.js';
import { pinnedArray } from './pinned.js';
import { type BuildOptions, buildProgram, type Program, type SourceFile } from './program.js';
import { Queue } from './queue.js';
import { Resource, ResourceScope } from './resource.js';
import { BUILD_OPTIONS, DEVICE_CHOICE, SOURCE, SOURCE_PATHS } from './shapes.js';
import { preservingSignalHandlers } from './signal-guard.js';

/** An opened device: it builds programs, and makes buffers and queues. */
export class Context extends Resource {
  /** The queue behind `kernel.run`, `buffer.read` and the other shorthands. */
  readonly queue: Queue;

  constructor(
    readonly device: Device,
    handle: Handle,
  ) {
    super(new ResourceScope(), handle, 'clReleaseContext');
    this.queue = new Queue(this);
  }

  /** Compiles OpenCL C. Several files are joined in order. */
  async build(source: string | readonly SourceFile[], options: BuildOptions = {}): Promise<Program> {
    checkShape(source, SOURCE, 'build', 'source');
    checkShape(options, BUILD_OPTIONS, 'build');
    return buildProgram(this, typeof source === 'string' ? [{ name: 'kernel.cl', text: source }] : source, options);
  }

  async buildFiles(paths: readonly (string | URL)[], options: BuildOptions = {}): Promise<Program> {
    checkShape(paths, SOURCE_PATHS, 'buildFiles', 'paths');
    const files = paths.map(async (path) => ({
      name: basename(typeof path === 'string' ? path : fileURLToPath(path)),
      text: await readFile(path, 'utf8'),
    }));
    return this.build(await Promise.all(files), options);
  }

  /** Device memory with undefined contents. */
  buffer<T extends TypedArray>(type: ArrayType<T>, length: number): DeviceBuffer<T> {
    return new DeviceBuffer(this, type, length);
  }

  /** Device memory that holds a copy of `array`. */
  async upload<T extends TypedArray>(array: T): Promise<DeviceBuffer<T>> {
    const buffer = this.buffer(array.constructor as ArrayType<T>, array.length);
    await buffer.write(array);
    return buffer;
  }

  /**
   * A buffer whose memory is `array` itself. Follow a change to the array with `queue.write(buffer, array)`, and a
   * kernel with `queue.read(buffer, array)`: where the device shares the host's memory, neither copies.
   */
  wrap<T extends TypedArray>(array: T): DeviceBuffer<T> {
    return new DeviceBuffer(this, array.constructor as ArrayType<T>, array.length, array);
  }

  mappedBuffer<T extends TypedArray>(type: ArrayType<T>, length: number): MappedBuffer<T> {
    return new MappedBuffer(this, type, length);
  }

  /** A host array that a GPU reads and writes several times faster than an ordinary one. */
  pinnedArray<T extends TypedArray>(type: ArrayType<T>, length: number): T {
    return pinnedArray(this, type, length);
  }

  createQueue(): Queue {
    return new Queue(this);
  }

  /** Frees the context with all of its programs, kernels, buffers and queues. */
  override release(): void {
    this.scope.releaseAll();
  }
}

/** Opens a device: by default a GPU if there is one, else the first. */
export async function openDevice(choice: DeviceSelector | Device = 'auto'): Promise<Context> {
  checkShape(choice, DEVICE_CHOICE, 'openDevice', 'the device');
  const device = typeof choice === 'object' ? choice : selectDevice(await listDevices(), choice);
  const list = BigUint64Array.of(device.handle);
  const handle = await preservingSignalHandlers(() => createAsync('clCreateContext', null, 1, list, null, null));
  return new Context(device, handle);
}

import { checkShape } from '../support/shape.js';
import { call, create, type Handle } from './api.js';
import type { Context } from './context.js';
import type { DeviceEvent } from './event.js';
import { koffi } from './ffi.js';
import { Resource } from './resource.js';
import { MAP_ACCESS } from './shapes.js';

export type TypedArray =
  | Int8Array
  | Uint8Array
  | Int16Array
  | Uint16Array
  | Int32Array
  | Uint32Array
  | BigInt64Array
  | BigUint64Array
  | Float32Array
  | Float64Array;

export interface ArrayType<T extends TypedArray> {
  new (length: number): T;
  new (buffer: ArrayBuffer, byteOffset: number, length: number): T;
  readonly BYTES_PER_ELEMENT: number;
}

export const MEM_READ_WRITE = 1;
const MEM_USE_HOST_PTR = 8;
export const MAP_FLAGS = { read: 1, write: 4, 'read-write': 3 };
const PAGE_BYTES = 4096;

export type MapAccess = keyof typeof MAP_FLAGS;

export function sizeBytes(context: Context, type: ArrayType<TypedArray>, length: number): number {
  const bytes = length * type.BYTES_PER_ELEMENT;
  if (Number.isInteger(length) && length > 0 && bytes <= context.device.maxBufferBytes) return bytes;
  const most = Math.floor(context.device.maxBufferBytes / type.BYTES_PER_ELEMENT);
  throw new RangeError(`A buffer on this device holds 1 to ${most} elements of that type, not ${length}.`);
}

/** Device memory that holds `length` elements of one type. */
export class DeviceBuffer<T extends TypedArray = TypedArray> extends Resource {
  constructor(
    protected readonly context: Context,
    readonly type: ArrayType<T>,
    readonly length: number,
    /** The array that is lent to the driver as this buffer's memory, if any. */
    readonly hostMemory?: T,
  ) {
    const flags = MEM_READ_WRITE | (hostMemory ? MEM_USE_HOST_PTR : 0);
    // Reading .buffer moves a small array off the V8 heap, where the collector could relocate it.
    void hostMemory?.buffer;
    const handle = create(
      'clCreateBuffer',
      context.handle,
      flags,
      sizeBytes(context, type, length),
      hostMemory ?? null,
    );
    super(context.scope, handle, 'clReleaseMemObject', hostMemory, length * type.BYTES_PER_ELEMENT);
  }

  /** Copies the buffer to a new array, after all that is on the context's default queue. */
  async read(): Promise<T> {
    const array = new this.type(this.length);
    await this.context.queue.read(this, array).done();
    return array;
  }

  async write(array: T): Promise<void> {
    await this.context.queue.write(this, array).done();
  }
}

/**
 * A buffer that the host reads and writes in place. Its memory is a JavaScript array that is lent to the
 * driver, so a view kept past its `map` call holds stale numbers but cannot touch freed memory.
 */
export class MappedBuffer<T extends TypedArray = TypedArray> extends DeviceBuffer<T> {
  private readonly view: T;

  constructor(context: Context, type: ArrayType<T>, length: number) {
    // Some drivers avoid the copy only for page-aligned memory.
    const memory = new ArrayBuffer(sizeBytes(context, type, length) + PAGE_BYTES);
    const view = new type(memory, Number(-koffi().address(memory) & BigInt(PAGE_BYTES - 1)), length);
    super(context, type, length, view);
    this.view = view;
  }

  /**
   * Lends the contents to `use`, then hands them back to the device. With `write`, they start undefined.
   * `onCommand` receives the events of the map and the unmap, for timing.
   */
  async map<R>(
    access: MapAccess,
    use: (contents: T) => R | Promise<R>,
    onCommand?: (event: DeviceEvent) => void,
  ): Promise<R> {
    checkShape(access, MAP_ACCESS, 'buffer.map', 'access');
    const { queue } = this.context;
    const submit = (command: (handles: Handle[], waits: unknown[]) => void): Promise<void> => {
      const handles = [queue.handle, this.handle];
      const event = queue.enqueue([this], [], (...waits) => command(handles, waits));
      onCommand?.(event);
      return event.done();
    };
    let pointer: Handle | undefined;
    await submit((handles, waits) => {
      pointer = create('clEnqueueMapBuffer', ...handles, 0, MAP_FLAGS[access], 0, this.view.byteLength, ...waits);
    });
    try {
      return await use(this.view);
    } finally {
      await submit((handles, waits) => call('clEnqueueUnmapMemObject', ...handles, pointer, ...waits));
    }
  }
}

import { check, NoDeviceError } from './errors.js';
import { koffi } from './ffi.js';

/** An opaque pointer to an object of the driver. */
export type Handle = bigint;

const LOADER_NAMES: Partial<Record<NodeJS.Platform, string[]>> = {
  win32: ['OpenCL.dll'],
  darwin: ['/System/Library/Frameworks/OpenCL.framework/OpenCL'],
};
const UNIX_LOADER_NAMES = ['libOpenCL.so.1', 'libOpenCL.so'];

const INFO = 'uint32_t, size_t, void *, void *';
const WAITS = 'uint32_t, void *, void *';

// OpenCL 1.2 only, which every vendor and macOS have. Each entry is a result type and its parameters.
const PROTOTYPES = {
  clGetPlatformIDs: ['int', 'uint32_t, void *, void *'],
  clGetPlatformInfo: ['int', `void *, ${INFO}`],
  clGetDeviceIDs: ['int', 'void *, uint64_t, uint32_t, void *, void *'],
  clGetDeviceInfo: ['int', `void *, ${INFO}`],
  clCreateContext: ['void *', 'void *, uint32_t, void *, void *, void *, void *'],
  clCreateCommandQueue: ['void *', 'void *, void *, uint64_t, void *'],
  clCreateBuffer: ['void *', 'void *, uint64_t, size_t, void *, void *'],
  clCreateProgramWithSource: ['void *', 'void *, uint32_t, const char **, void *, void *'],
  clCreateProgramWithBinary: ['void *', 'void *, uint32_t, void *, void *, void *, void *, void *'],
  clBuildProgram: ['int', 'void *, uint32_t, void *, const char *, void *, void *'],
  clGetProgramInfo: ['int', `void *, ${INFO}`],
  clGetProgramBuildInfo: ['int', `void *, void *, ${INFO}`],
  clCreateKernel: ['void *', 'void *, const char *, void *'],
  clGetKernelInfo: ['int', `void *, ${INFO}`],
  clGetKernelArgInfo: ['int', `void *, uint32_t, ${INFO}`],
  clGetKernelWorkGroupInfo: ['int', `void *, void *, ${INFO}`],
  clSetKernelArg: ['int', 'void *, uint32_t, size_t, void *'],
  clEnqueueNDRangeKernel: ['int', `void *, void *, uint32_t, void *, void *, void *, ${WAITS}`],
  clEnqueueReadBuffer: ['int', `void *, void *, uint32_t, size_t, size_t, void *, ${WAITS}`],
  clEnqueueWriteBuffer: ['int', `void *, void *, uint32_t, size_t, size_t, void *, ${WAITS}`],
  clEnqueueCopyBuffer: ['int', `void *, void *, void *, size_t, size_t, size_t, ${WAITS}`],
  clEnqueueMapBuffer: ['void *', `void *, void *, uint32_t, uint64_t, size_t, size_t, ${WAITS}, void *`],
  clEnqueueUnmapMemObject: ['int', `void *, void *, void *, ${WAITS}`],
  clFlush: ['int', 'void *'],
  clWaitForEvents: ['int', 'uint32_t, void *'],
  clGetEventInfo: ['int', `void *, ${INFO}`],
  clGetEventProfilingInfo: ['int', `void *, ${INFO}`],
  clReleaseEvent: ['int', 'void *'],
  clReleaseKernel: ['int', 'void *'],
  clReleaseProgram: ['int', 'void *'],
  clReleaseMemObject: ['int', 'void *'],
  clReleaseCommandQueue: ['int', 'void *'],
  clReleaseContext: ['int', 'void *'],
} as const;

export type CallName = keyof typeof PROTOTYPES;
interface NativeFunction {
  (...args: unknown[]): unknown;
  async(...args: unknown[]): void;
}

let functions: Record<CallName, NativeFunction> | undefined;

function bindLoader(): Record<CallName, NativeFunction> {
  const chosen = process.env.TICKWRIGHT_OPENCL_LIBRARY;
  const names = chosen ? [chosen] : (LOADER_NAMES[process.platform] ?? UNIX_LOADER_NAMES);
  let cause: unknown;
  for (const name of names) {
    try {
      const library = koffi().load(name);
      const entries = Object.entries(PROTOTYPES).map(([call, [result, parameters]]) => [
        call,
        library.func(`${result} __stdcall ${call}(${parameters})`),
      ]);
      return Object.fromEntries(entries);
    } catch (error) {
      cause = error;
    }
  }
  throw new NoDeviceError(`The OpenCL loader (${names[0]}) could not be loaded.`, { cause });
}

function native(name: CallName): NativeFunction {
  functions ??= bindLoader();
  return functions[name];
}

/** Makes a call and returns its status unchecked. */
export function tryCall(name: CallName, ...args: unknown[]): number {
  return native(name)(...args) as number;
}

/** The arguments of calls in progress on pool threads, which the collector must leave alone. */
const argumentsInUse = new Set<unknown[]>();

export function hasPendingCalls(): boolean {
  return argumentsInUse.size > 0;
}

function onPoolThread(name: CallName, args: unknown[]): Promise<unknown> {
  const result = new Promise((resolve, reject) => {
    native(name).async(...args, (error: unknown, value: unknown) => (error ? reject(error) : resolve(value)));
  });
  argumentsInUse.add(args);
  return result.finally(() => argumentsInUse.delete(args));
}

/** Like `tryCall`, off the event loop, for calls that can take long. */
export function tryCallAsync(name: CallName, ...args: unknown[]): Promise<number> {
  return onPoolThread(name, args) as Promise<number>;
}

export function call(name: CallName, ...args: unknown[]): void {
  check(name, tryCall(name, ...args));
}

/** Makes a call that returns a handle and reports its status through a last parameter. */
export function create(name: CallName, ...args: unknown[]): Handle {
  const status = new Int32Array(1);
  const handle = native(name)(...args, status) as Handle;
  check(name, status[0]);
  return handle;
}

export async function createAsync(name: CallName, ...args: unknown[]): Promise<Handle> {
  const status = new Int32Array(1);
  const handle = (await onPoolThread(name, [...args, status])) as Handle;
  check(name, status[0]);
  return handle;
}

/** Reads an unsigned property of up to 64 bits through one of the `clGet...Info` calls. */
export function infoBigInt(name: CallName, ...args: unknown[]): bigint {
  const value = new BigUint64Array(1);
  call(name, ...args, 8, value, null);
  return value[0];
}

export function infoNumber(name: CallName, ...args: unknown[]): number {
  return Number(infoBigInt(name, ...args));
}

export function infoText(name: CallName, ...args: unknown[]): string {
  const sizeBytes = new BigUint64Array(1);
  call(name, ...args, 0, null, sizeBytes);
  const bytes = Buffer.alloc(Number(sizeBytes[0]) + 1);
  call(name, ...args, bytes.length, bytes, null);
  return bytes.toString('utf8', 0, bytes.indexOf(0)).trim();
}

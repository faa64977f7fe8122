import { type Handle, infoNumber, infoText, tryCallAsync } from './api.js';
import { check, NoDeviceError, OpenClError, PLATFORM_NOT_FOUND } from './errors.js';
import { POCL_PLATFORM, poclCacheProblem } from './pocl.js';
import { preservingSignalHandlers } from './signal-guard.js';

export interface Device {
  /** The position in `listDevices()`. */
  readonly index: number;
  readonly name: string;
  readonly type: 'gpu' | 'cpu' | 'accelerator';
  readonly vendor: string;
  readonly platform: string;
  readonly platformVersion: string;
  readonly driverVersion: string;
  readonly languageVersion: string;
  readonly computeUnits: number;
  readonly clockMhz: number;
  readonly maxWorkGroupSize: number;
  readonly globalMemoryBytes: number;
  readonly maxBufferBytes: number;
  readonly localMemoryBytes: number;
  readonly hasFp64: boolean;
  /** Host and device use the same memory, so a mapped buffer costs no copy. */
  readonly sharesHostMemory: boolean;
  readonly extensions: readonly string[];
  readonly handle: Handle;
}

/** `auto` (a GPU if there is one), `gpu`, `cpu`, an index, or part of a device's or platform's name. Of a list, as in `1,0`, the first counts. */
export type DeviceSelector = string | number;

const MAX_HANDLES = 64;
const DEVICE_TYPE = { cpu: 2, gpu: 4, all: 0xffffffff };
const PLATFORM = { version: 0x0901, name: 0x0902 };
const PROPERTY = {
  type: 0x1000,
  maxComputeUnits: 0x1002,
  maxWorkGroupSize: 0x1004,
  maxClockFrequency: 0x100c,
  maxMemAllocSize: 0x1010,
  globalMemSize: 0x101f,
  localMemSize: 0x1023,
  available: 0x1027,
  compilerAvailable: 0x1028,
  name: 0x102b,
  vendor: 0x102c,
  driverVersion: 0x102d,
  extensions: 0x1030,
  hostUnifiedMemory: 0x1035,
  openclCVersion: 0x103d,
};

let discovery: Promise<readonly Device[]> | undefined;
const problems: string[] = [];

/** Every OpenCL device on this machine; empty where there is no loader or no driver. */
export function listDevices(): Promise<readonly Device[]> {
  discovery ??= preservingSignalHandlers(discover).catch((error) => {
    if (error instanceof NoDeviceError) return [];
    throw error;
  });
  return discovery;
}

/** Why installed drivers gave `listDevices` no device, where the cause is known. */
export function driverProblems(): readonly string[] {
  return problems;
}

export function isPocl({ platform }: Device): boolean {
  return platform === POCL_PLATFORM;
}

export function selectDevice(devices: readonly Device[], selector: DeviceSelector = 'auto'): Device {
  if (devices.length === 0) throw new NoDeviceError('No OpenCL device was found.');
  const wanted = String(selector).toLowerCase();
  const device = findDevice(devices, wanted) ?? findDevice(devices, wanted.split(',')[0].trim());
  if (device) return device;
  const choices = devices.map(({ index, name, type }) => `${index} (${type}, ${name})`).join(', ');
  throw new NoDeviceError(`No OpenCL device matches "${selector}"; choose from ${choices}.`);
}

function findDevice(devices: readonly Device[], wanted: string): Device | undefined {
  if (wanted === 'auto') return devices.find(({ type }) => type === 'gpu') ?? devices[0];
  if (wanted === 'gpu' || wanted === 'cpu') return devices.find(({ type }) => type === wanted);
  if (/^\d{1,2}$/.test(wanted)) return devices[Number(wanted)];
  return devices.find(({ name, platform }) => `${name} ${platform}`.toLowerCase().includes(wanted));
}

async function discover(): Promise<Device[]> {
  const devices: Device[] = [];
  for (const platform of await listHandles('clGetPlatformIDs')) {
    try {
      for (const handle of await listHandles('clGetDeviceIDs', platform, DEVICE_TYPE.all)) {
        if (isUsable(handle)) devices.push(describe(handle, platform, devices.length));
      }
    } catch (error) {
      // A driver with no device, or a broken one, must not hide the others.
      if (!(error instanceof OpenClError)) throw error;
      problems.push(await whyNoDevice(platform, error));
    }
  }
  return devices;
}

async function whyNoDevice(platform: Handle, { code }: OpenClError): Promise<string> {
  const name = infoText('clGetPlatformInfo', platform, PLATFORM.name);
  return (name === POCL_PLATFORM && (await poclCacheProblem())) || `the driver ${name} lists none (${code})`;
}

async function listHandles(name: 'clGetPlatformIDs' | 'clGetDeviceIDs', ...args: unknown[]): Promise<Handle[]> {
  const handles = new BigUint64Array(MAX_HANDLES);
  const count = new Uint32Array(1);
  const status = await tryCallAsync(name, ...args, MAX_HANDLES, handles, count);
  if (status === PLATFORM_NOT_FOUND) return [];
  check(name, status);
  return [...handles.subarray(0, count[0])];
}

function isUsable(handle: Handle): boolean {
  return [PROPERTY.available, PROPERTY.compilerAvailable].every((flag) => infoNumber('clGetDeviceInfo', handle, flag));
}

function describe(handle: Handle, platform: Handle, index: number): Device {
  const number = (property: number): number => infoNumber('clGetDeviceInfo', handle, property);
  const text = (property: number): string => infoText('clGetDeviceInfo', handle, property);
  const typeBits = number(PROPERTY.type);
  const extensions = text(PROPERTY.extensions).split(/\s+/);
  return {
    index,
    name: text(PROPERTY.name),
    type: typeBits & DEVICE_TYPE.gpu ? 'gpu' : typeBits & DEVICE_TYPE.cpu ? 'cpu' : 'accelerator',
    vendor: text(PROPERTY.vendor),
    platform: infoText('clGetPlatformInfo', platform, PLATFORM.name),
    platformVersion: infoText('clGetPlatformInfo', platform, PLATFORM.version),
    driverVersion: text(PROPERTY.driverVersion),
    languageVersion: text(PROPERTY.openclCVersion),
    computeUnits: number(PROPERTY.maxComputeUnits),
    clockMhz: number(PROPERTY.maxClockFrequency),
    maxWorkGroupSize: number(PROPERTY.maxWorkGroupSize),
    globalMemoryBytes: number(PROPERTY.globalMemSize),
    maxBufferBytes: number(PROPERTY.maxMemAllocSize),
    localMemoryBytes: number(PROPERTY.localMemSize),
    hasFp64: extensions.includes('cl_khr_fp64'),
    sharesHostMemory: number(PROPERTY.hostUnifiedMemory) !== 0,
    extensions,
    handle,
  };
}

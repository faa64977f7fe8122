import { InputError, messageOf } from '../market/errors.js';
import type { EngineInfo } from '../market/rows.js';
import { driverProblems } from '../opencl/devices.js';
import { type Device, listDevices, selectDevice } from '../opencl/index.js';
import type { Backend } from './backend.js';
import { savedModel } from './calibration/saved-model.js';
import { CpuBackend } from './cpu-backend.js';
import { openClDemand, tryOnDevice } from './fallback.js';
import { OpenClBackend } from './opencl/opencl-backend.js';
import type { Settings } from './settings.js';

const HOW_TO_GET_A_DEVICE =
  process.platform === 'linux'
    ? "install your GPU's driver, or PoCL (Debian and Ubuntu: sudo apt-get install pocl-opencl-icd)"
    : "install your GPU's driver, or an OpenCL runtime for your CPU";

/** What is wrong with the drivers that are installed, or else how to get one. */
const noDeviceAdvice = (): string => driverProblems().join('; ') || `to get one, ${HOW_TO_GET_A_DEVICE}`;

export const noDeviceNotice = (): string => `No OpenCL device was found, so the CPU engine runs; ${noDeviceAdvice()}.`;

export async function chooseBackend(settings: Settings): Promise<Backend> {
  const candidates = await allowedDevices(settings);
  const backend = candidates.length > 0 ? await tryOnDevice(settings, () => openOn(candidates, settings)) : undefined;
  return backend ?? new CpuBackend(settings);
}

async function openOn(candidates: readonly Device[], settings: Settings): Promise<Backend> {
  const precision = choosePrecision(candidates.find(({ hasFp64 }) => !hasFp64) ?? candidates[0], settings);
  if (candidates.length > 1) return openByMeasurement(candidates, precision, settings);
  // With nothing to choose, a run does not wait for a calibration; it uses the work-group size of an earlier one.
  const model = await savedModel(candidates[0], precision, settings);
  return OpenClBackend.open(candidates[0], precision, settings, model?.groupSize);
}

/** The devices that a run may use; none where the CPU engine is to run. */
export async function allowedDevices(settings: Settings): Promise<Device[]> {
  if (settings.engine === 'cpu') return [];
  const demand = openClDemand(settings);
  const devices = await (demand ? devicesFor(demand) : tryOnDevice(settings, listDevices));
  if (!devices) return [];
  if (devices.length > 0) return candidatesFor(devices, settings);
  settings.onNotice(noDeviceNotice());
  return [];
}

/** Every device, for a purpose that cannot do without one. */
export async function devicesFor(purpose: string): Promise<readonly Device[]> {
  const devices = await listDevices();
  if (devices.length > 0) return devices;
  throw new InputError(`${purpose} needs an OpenCL device and none was found; ${noDeviceAdvice()}.`);
}

/** The devices that `--device` allows. */
export function candidatesFor(devices: readonly Device[], settings: Settings): Device[] {
  const selector = String(settings.device).toLowerCase();
  if (selector !== 'auto' && selector !== 'all') {
    // A device's own name may hold a comma.
    const names = devices.some(({ name }) => name.toLowerCase().includes(selector)) ? [selector] : selector.split(',');
    return [...new Set(names.map((name) => pickDevice(devices, name.trim())))];
  }
  const precise = devices.filter(({ hasFp64 }) => hasFp64 || settings.precision === 'f32');
  const able = precise.length > 0 ? precise : [...devices];
  const isFirstOfItsKind = (device: Device): boolean =>
    device === able.find(({ name, driverVersion }) => name === device.name && driverVersion === device.driverVersion);
  return selector === 'all' ? able : able.filter(isFirstOfItsKind);
}

async function openByMeasurement(
  candidates: readonly Device[],
  precision: EngineInfo['precision'],
  settings: Settings,
): Promise<Backend> {
  const { calibrateAll, chooseEvery, chooseFastest, chooseHelpful } = await import('./calibration/choose-devices.js');
  const { SplitBackend } = await import('./opencl/split-backend.js');
  const selector = String(settings.device).toLowerCase();
  const choose = selector === 'auto' ? chooseFastest : selector === 'all' ? chooseHelpful : chooseEvery;
  const calibrated = await calibrateAll(candidates, precision, settings);
  const chosen = choose(calibrated, settings);
  const leftOut = calibrated.filter(({ device }) => !chosen.some((one) => one.device === device));
  if (selector === 'all') {
    for (const { device } of leftOut)
      settings.onNotice(`The device ${device.name} would slow the run, so it is left out.`);
  }
  const backends: OpenClBackend[] = [];
  for (const { device, model } of chosen)
    backends.push(await OpenClBackend.open(device, precision, settings, model.groupSize));
  return backends.length === 1
    ? backends[0]
    : new SplitBackend(
        backends,
        chosen.map(({ share }) => share),
      );
}

export function pickDevice(devices: readonly Device[], selector: Settings['device']): Device {
  try {
    return selectDevice(devices, selector);
  } catch (error) {
    throw new InputError(messageOf(error));
  }
}

export function choosePrecision(device: Device, settings: Settings): EngineInfo['precision'] {
  if (device.hasFp64 || settings.precision === 'f32') return settings.precision ?? 'f64';
  if (settings.precision === 'f64') {
    throw new InputError(
      `${device.name} has no 64-bit floats; use --precision f32, another --device, or --engine cpu.`,
    );
  }
  settings.onNotice(`${device.name} has no 64-bit floats, so it divides in f32; the branch is still exact.`);
  return 'f32';
}

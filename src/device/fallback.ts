import { takeCacheProblem } from '../opencl/cache.js';
import { causeOf } from '../opencl/errors.js';
import { InputError } from '../support/errors.js';
import type { SessionSettings } from './session.js';

/** The options that say where a run computes. */
export interface DeviceSettings extends SessionSettings {
  readonly engine: 'auto' | 'opencl' | 'cpu';
  readonly device: string | number;
  readonly precision?: 'f64' | 'f32';
  readonly kernel: 'exact' | 'float';
}

/** The first option given that the CPU engine cannot honour. */
export function openClOnlyOption(settings: DeviceSettings): string | undefined {
  if (settings.kernel === 'float') return '--kernel float';
  return settings.device === 'auto' ? undefined : `--device ${settings.device}`;
}

/** The option with which the user insists on OpenCL, if any. */
export function openClDemand(settings: DeviceSettings): string | undefined {
  return settings.engine === 'opencl' ? '--engine opencl' : openClOnlyOption(settings);
}

/**
 * What `open` makes on a device. If the device or its driver fails, and the user has not insisted on it, this gives
 * a notice of the cause and of what runs `instead`, and returns nothing.
 */
export async function tryOnDevice<T>(
  settings: DeviceSettings,
  open: () => Promise<T>,
  instead = 'the CPU engine runs',
): Promise<T | undefined> {
  let opened: T;
  try {
    opened = await open();
  } catch (error) {
    if (error instanceof InputError || openClDemand(settings)) throw error;
    settings.onNotice(`OpenCL cannot be used, so ${instead}: ${causeOf(error)}.`);
    return undefined;
  }
  const problem = takeCacheProblem();
  if (problem) settings.onNotice(problem);
  return opened;
}

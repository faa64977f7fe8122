import { InputError } from '../market/errors.js';
import { takeCacheProblem } from '../opencl/cache.js';
import { causeOf } from '../opencl/errors.js';
import { openClOnlyOption, type Settings } from './settings.js';

/** The option with which the user insists on OpenCL, if any. */
export function openClDemand(settings: Settings): string | undefined {
  return settings.engine === 'opencl' ? '--engine opencl' : openClOnlyOption(settings);
}

/**
 * What `open` makes on a device. If the device or its driver fails, and the user has not insisted on it, this gives
 * a notice of the cause and of what runs `instead`, and returns nothing.
 */
export async function tryOnDevice<T>(
  settings: Settings,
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

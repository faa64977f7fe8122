import { walkerOpener } from '../dist/engine/calibration/calibrate.js';
import { timeBatches, windowsPlan } from '../dist/engine/calibration/stopwatch.js';
import { DEFAULT_GROUP_SIZE } from '../dist/engine/opencl/opencl-walker.js';
import { resolveSettings } from '../dist/engine/settings.js';

/** The time of the engine's kernels on some batches, by the device's own clock. The first batch is left out. */
export async function kernelsMs(device, options, batches, groupSize = DEFAULT_GROUP_SIZE) {
  const plan = windowsPlan(resolveSettings(options));
  const [, ...times] = await timeBatches(walkerOpener(device, 'f64', groupSize), plan, batches);
  return times.reduce((sum, { computeMs }) => sum + computeMs, 0);
}

import { generateMarket } from '../../dist/index.js';
import { listDevices, selectDevice } from '../../dist/opencl/index.js';
import { kernelsMs } from '../device-time.mjs';
import { inTurns, median, verdict, withSpread } from '../timing.mjs';

export const title = "The kernels' time by the window's length, and against the textbook kernel";

const MOST_GROWTH = 1.3;
const CASES = [
  ['exact', 4],
  ['exact', 1024],
  ['float', 4],
  ['float', 1024],
];

export async function measure({ ticks, runs, device: selector }) {
  const device = selectDevice(await listDevices(), selector);
  // Few symbols, so that the long windows are full for most of the time.
  const batches = [...generateMarket({ symbols: 20, ticks: ticks / 10, seed: 1 })];
  const timers = CASES.map(
    ([kernel, window]) =>
      () =>
        kernelsMs(device, { kernel, windows: [window] }, batches),
  );
  const timesMs = await inTurns(runs, timers);
  const rows = CASES.map(([kernel, window], index) => {
    const ratio = median(timesMs[index]) / median(timesMs[0]);
    const judged = index === 1 ? `${MOST_GROWTH}: ${verdict(ratio <= MOST_GROWTH)}` : '';
    return [kernel, String(window), withSpread(timesMs[index], 1), ratio.toFixed(2), judged];
  });
  return { headers: ['Kernel', 'Window', 'Milliseconds', 'Times the first', 'At most'], rows };
}

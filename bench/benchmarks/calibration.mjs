import { calibrateEngine } from '../../dist/engine/calibration/calibrate.js';
import { forecast } from '../../dist/engine/calibration/forecast.js';
import { resolveSettings } from '../../dist/engine/settings.js';
import { generateMarket } from '../../dist/index.js';
import { listDevices, selectDevice } from '../../dist/opencl/index.js';
import { kernelsMs } from '../device-time.mjs';
import { inTurns, median, verdict } from '../timing.mjs';
import { NINE_WINDOWS } from '../workload.mjs';

export const title = 'predicted against measured times, and the tuned work-group size against all others';

/** None is among the calibration's probes. Their ticks are shares of --ticks. */
const JOBS = [
  { share: 1, symbols: 640, windows: [64] },
  { share: 0.5, symbols: 20, windows: [4, 1024] },
  { share: 0.5, symbols: 3000, windows: [16] },
  { share: 0.25, symbols: 640, windows: NINE_WINDOWS },
  { share: 0.5, symbols: 200, windows: [4, '30s', 'session'] },
  { share: 0.5, symbols: 100, windows: [4, 16, 64, 256] },
  { share: 0.5, symbols: 100, windows: [256], kernel: 'float' },
];

async function predictions(device, options) {
  const [rows, errors] = [[], []];
  for (const [index, { share, symbols, windows, kernel = 'exact' }] of JOBS.entries()) {
    const settings = resolveSettings({ windows, kernel });
    const job = { ticks: Math.ceil(share * options.ticks), symbols, windows: settings.windows };
    const recalibrate = index === JOBS.findIndex((other) => (other.kernel ?? 'exact') === kernel);
    const { totalMs, measuredMs } = (await forecast(device, settings, job, { measure: true, recalibrate })).prediction;
    if (measuredMs > 100) errors.push(Math.abs(totalMs / measuredMs - 1));
    const figures = [job.ticks, symbols, totalMs, measuredMs, 100 * (totalMs / measuredMs - 1)];
    rows.push([kernel, windows.join(','), ...figures.map((figure) => figure.toFixed(0))]);
  }
  const headers = ['Kernel', 'Windows', 'Ticks', 'Symbols', 'Predicted ms', 'Measured ms', 'Error %'];
  return { table: { headers, rows, wordColumns: 2 }, error: median(errors) };
}

/** A CPU has one work-item for each core, and so only one size. */
async function search(device, windows, tuned) {
  const batches = [...generateMarket({ symbols: 640, ticks: 500_000, seed: 2 })];
  const sizes = [...new Set([tuned, ...(device.type === 'cpu' ? [] : [1, 2, 4, 8, 16, 32, 64, 96, 128, 192, 256])])];
  const timers = sizes.map((size) => () => kernelsMs(device, { windows }, batches, size));
  const timesMs = (await inTurns(3, timers)).map(median);
  const [bestMs, tunedMs] = [Math.min(...timesMs), timesMs[sizes.indexOf(tuned)]];
  const row = [
    windows.join(','),
    sizes.length,
    tuned,
    tunedMs.toFixed(3),
    sizes[timesMs.indexOf(bestMs)],
    bestMs.toFixed(3),
  ];
  return { row: row.map(String), loss: tunedMs / bestMs - 1 };
}

export async function measure(options) {
  const device = selectDevice(await listDevices(), options.device);
  const { table, error } = await predictions(device, options);
  const { groupSize } = await calibrateEngine(device, 'f64', resolveSettings({}));
  const searches = [await search(device, [64], groupSize), await search(device, NINE_WINDOWS, groupSize)];
  const loss = Math.max(...searches.map((one) => one.loss));
  return [
    table,
    { headers: ['Windows', 'Sizes tried', 'Tuned', 'Its ms', 'Best', 'Its ms'], rows: searches.map(({ row }) => row) },
    {
      headers: ['Error', 'Measured %', 'Target', ''],
      rows: [
        ['median prediction, of jobs over 100 ms', (100 * error).toFixed(1), 'at most 25', verdict(error <= 0.25)],
        ['tuned size against the best, at worst', (100 * loss).toFixed(1), 'at most 10', verdict(loss <= 0.1)],
      ],
    },
  ];
}

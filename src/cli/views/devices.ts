import { fixed, percent, textTable } from '../../charts/text-table.js';
import { candidatesFor } from '../../device/choice.js';
import { type Calibrated, chooseFastest, chooseHelpful } from '../../engine/calibration/choose-devices.js';
import type { Forecast } from '../../engine/calibration/forecast.js';
import type { Workload } from '../../engine/calibration/model.js';
import type { Settings } from '../../engine/settings.js';
import type { Device } from '../../opencl/index.js';
import type { TestResult } from '../../pipeline/self-test.js';
import { count, counted } from '../../support/counts.js';

export interface SurveyedDevice {
  readonly device: Device;
  readonly tests: readonly TestResult[];
  /** Absent for a device that cannot run the job. */
  readonly forecast?: Forecast;
}

type Working = Forecast & { readonly device: Device };

export function devicesText(surveyed: readonly SurveyedDevice[], job: Workload, settings: Settings): string {
  const working = surveyed.flatMap(({ device, forecast }) => (forecast ? [{ device, ...forecast }] : []));
  const parts = [listText(surveyed), testsText(surveyed)];
  if (working.length > 0) parts.push(calibrationText(working), predictionText(working, job));
  if (working.length > 1) parts.push(choiceText(working, settings));
  return parts.join('\n\n');
}

function listText(surveyed: readonly SurveyedDevice[]): string {
  const rows = surveyed.map(({ device }) => [
    String(device.index),
    device.type,
    device.name,
    device.platform,
    device.driverVersion,
    String(device.computeUnits),
    `${count(device.globalMemoryBytes / 2 ** 20)} MB`,
  ]);
  return textTable({
    headers: ['Device', 'Type', 'Name', 'Platform', 'Driver', 'Units', 'Memory'],
    rows,
    wordColumns: 5,
  });
}

function testsText(surveyed: readonly SurveyedDevice[]): string {
  const outcome = ({ checked, failure }: TestResult): string =>
    failure ? `FAILED: ${failure}` : `passed; all ${count(checked)} rows agree with the CPU`;
  return surveyed
    .flatMap(({ device, tests }) => tests.map((test) => `Device ${device.index}, ${test.precision}: ${outcome(test)}`))
    .join('\n');
}

function calibrationText(working: readonly Working[]): string {
  const headers = [
    'Device',
    'Start ms',
    'Launch µs',
    'Up GB/s',
    'Down GB/s',
    'Pinned GB/s',
    'f32 GFLOP/s',
    'Batch µs',
    'Kernels ns/tick',
    'Group size',
  ];
  const rows = working.map(({ device, calibration: { device: model, engine } }) => [
    String(device.index),
    count(engine.startMs),
    count(1000 * model.launchMs),
    ...[model.uploadBytesPerMs, model.downloadBytesPerMs, model.pinnedBytesPerMs, model.operationsPerMs].map((rate) =>
      fixed(rate / 1e6, 1),
    ),
    count(1000 * engine.launchMs),
    fixed(1e6 * (engine.compute.perTickMs + engine.compute.perEvaluationMs), 3),
    String(engine.groupSize),
  ]);
  return `Calibration (cached; --recalibrate measures again):\n${textTable({ headers, rows })}`;
}

function predictionText(working: readonly Working[], { ticks, symbols, windows }: Workload): string {
  const wasMeasured = working[0].prediction.measuredMs !== undefined;
  const headers = [
    'Device',
    'Launches',
    'Transfers',
    'Kernels',
    'Host',
    'Predicted',
    ...(wasMeasured ? ['Measured'] : []),
  ];
  const rows = working.map(
    ({ device, prediction: { launchMs, transferMs, computeMs, hostMs, totalMs, measuredMs } }) => [
      String(device.index),
      ...[launchMs, transferMs, computeMs, hostMs, totalMs, ...(wasMeasured ? [measuredMs] : [])].map((ms) =>
        fixed(ms, 1),
      ),
    ],
  );
  const job = `${counted(ticks, 'tick')} of ${counted(symbols, 'symbol')}, window ${windows.map(({ label }) => label).join(', ')}`;
  return `Milliseconds to compute ${job} (reading and output are extra):\n${textTable({ headers, rows })}`;
}

function choiceText(working: readonly Working[], settings: Settings): string {
  const able = candidatesFor(
    working.map(({ device }) => device),
    { ...settings, device: 'all' },
  );
  const candidates: Calibrated[] = working
    .filter(({ device }) => able.includes(device))
    .map(({ device, calibration }) => ({ device, model: calibration.engine }));
  const [fastest] = chooseFastest(candidates, settings);
  const shares = chooseHelpful(candidates, settings).map(
    ({ device, share }) => `${percent(share)} to device ${device.index}`,
  );
  return `--device auto takes device ${fastest.device.index}. --device all gives ${shares.join(', ')}.`;
}

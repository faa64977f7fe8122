import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { commandLine, html, htmlFacts, htmlTable, page } from '../charts/html.js';
import { textTable } from '../charts/text-table.js';
import { devicesFor, pickDevice } from '../device/choice.js';
import { Output } from '../files/output/output.js';
import { printable } from '../market/symbols.js';
import { type Context, type Device, type DeviceSelector, openDevice } from '../opencl/index.js';
import { InputError } from '../support/errors.js';
import { reasonOf } from '../support/system-errors.js';
import type { LabOptions, Outcome } from './experiment.js';
import { type PrecisionOptions, precision } from './precision.js';
import { stride } from './stride.js';
import { transfer } from './transfer.js';
import { transpose } from './transpose.js';
import { windows } from './windows.js';

export interface LabRun extends PrecisionOptions {
  readonly device?: DeviceSelector;
  /** A page with the charts and the table. */
  readonly report?: string;
  /** A folder for each chart as an SVG file. */
  readonly plots?: string;
}

export interface LabResult extends Outcome {
  readonly device: string;
  readonly runs: number;
}

const inContext =
  (experiment: (context: Context, options: LabOptions) => Promise<Outcome>) =>
  async (device: Device, options: LabOptions): Promise<Outcome> => {
    const context = await openDevice(device);
    return experiment(context, options).finally(() => context.release());
  };

const EXPERIMENTS = {
  windows,
  transfer: inContext(transfer),
  stride: inContext(stride),
  transpose: inContext(transpose),
  precision,
};
export type ExperimentName = keyof typeof EXPERIMENTS;

export async function runExperiment(name: ExperimentName, options: LabRun): Promise<LabResult> {
  const device = pickDevice(await devicesFor('The lab'), options.device ?? 'auto');
  // First, so that a path that cannot be written does not cost a whole experiment.
  const { plots, files: inputs } = options;
  if (plots !== undefined) {
    await mkdir(plots, { recursive: true }).catch((error) => {
      throw new InputError(`Cannot make the folder ${plots}: ${reasonOf(error)}.`);
    });
  }
  const report = options.report === undefined ? undefined : await Output.open(options.report, { inputs });
  try {
    const outcome = await EXPERIMENTS[name](device, options);
    const result = {
      ...outcome,
      device: `${device.name} (${device.platform}, ${device.driverVersion})`,
      runs: options.runs,
    };
    if (report) await writeWhole(report, reportPage(result));
    for (const [chart, { text }] of plots === undefined ? [] : Object.entries(result.charts))
      await writeWhole(await Output.open(join(plots as string, `${name}-${chart}.svg`)), `${text}\n`);
    return result;
  } finally {
    report?.discard();
  }
}

async function writeWhole(output: Output, text: string): Promise<void> {
  await output.write([text]);
  await output.commit();
}

const timingText = ({ runs }: LabResult): string => `mean ± deviation of ${runs} runs, after one to warm up`;

export function resultText(result: LabResult): string {
  const heading = [result.title, `On ${result.device}; ${timingText(result)}.`, result.method].map(printable);
  return [heading.join('\n'), textTable(result.table), result.findings.map(printable).join('\n')].join('\n\n');
}

function reportPage(result: LabResult): string {
  return page(result.title, [
    htmlFacts([
      ['Device', result.device],
      ['Method', result.method],
      ['Figures', timingText(result)],
    ]),
    result.findings.map((finding) => html`<p class="verdict">${finding}</p>`),
    Object.values(result.charts),
    htmlTable(result.table),
    html`<pre>${commandLine()}</pre>`,
  ]);
}

import { fixed, textTable } from '../../charts/text-table.js';
import type { CheckReport } from '../../indicators/check.js';
import { printable } from '../../market/symbols.js';
import { count, counted } from '../../support/counts.js';

interface Listed {
  readonly name: string;
  readonly kind: string;
  readonly parameters: Readonly<Record<string, { readonly default?: number | boolean }>>;
  readonly outputs: readonly string[];
  readonly description: string;
}

export function listText(listed: readonly Listed[]): string {
  const rows = listed.map(({ name, kind, parameters, outputs, description }) => {
    const defaults = Object.entries(parameters).map(([key, parameter]) => `${key}=${parameter.default}`);
    return [name, kind, defaults.join(','), outputs.join(','), String(description)];
  });
  const table = textTable({ headers: ['Name', 'Kind', 'Parameters', 'Outputs', 'What it is'], rows, wordColumns: 5 });
  return `${table}\n\nUse one as in: tickwright backtest ticks.csv --indicator rsi:14@1m --values rsi.csv`;
}

export function reportText(report: CheckReport): string {
  const { indicator, over, device, precision, values, deviceMs, twinMs } = report;
  const ratio = twinMs / deviceMs;
  const speed = `Device ${fixed(deviceMs, 1)} ms with its transfers, twin ${fixed(twinMs, 1)} ms: ${fixed(ratio, 1)} times the twin's speed.`;
  return [
    printable(`${indicator} over ${over}, on ${device} in ${precision}`),
    ...verdict(report),
    ratio < 1 ? `${speed} With ${counted(values, 'value')} the device does not pay.` : speed,
  ].join('\n');
}

function verdict({ values, blanks, differences, firstDifference }: CheckReport): string[] {
  if (blanks === values && !firstDifference)
    return ['FAILED: neither the kernel nor the twin gave a number; write each result to out.'];
  if (!firstDifference)
    return [`Passed: all ${count(values)} values agree${blanks > 0 ? `; ${count(blanks)} are blank in both` : ''}.`];
  const { symbol, time, output, deviceValues, cpuValues } = firstDifference;
  const rows = Object.keys(cpuValues).map((name) => [
    name,
    ...[deviceValues, cpuValues].map((side) => String(side[name] ?? 'no number')),
  ]);
  return [
    `FAILED: ${count(differences)} of ${count(values)} values differ. The first is ${output}, for ${printable(symbol)} at ${time}:`,
    textTable({ headers: ['Output', 'Kernel', 'Twin'], rows }),
  ];
}

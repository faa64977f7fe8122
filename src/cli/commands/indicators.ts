import type { Command } from 'commander';
import { resolveSettings } from '../../engine/settings.js';
import { cutFiles } from '../../files/read-files.js';
import { addReadFlags, type EngineFlags, precisionOption, type ReadFlags, readOptions } from '../flags.js';
import { notify, printJson } from '../terminal.js';
import { examples, type FileFlags, filesOf } from '../usage.js';
import { number, repeated, timerMs } from '../values.js';
import { listText, reportText } from '../views/indicators.js';

interface Flags
  extends ReadFlags,
    FileFlags,
    Pick<EngineFlags, 'indicator' | 'device' | 'precision' | 'tolerance' | 'deviceTimeout'> {
  readonly json?: boolean;
}

export function defineIndicators(program: Command): void {
  const parent = program
    .command('indicators')
    .description("List the indicators, or check one's kernel against its twin")
    .option('--indicator <file>', 'list this one too; repeatable', repeated)
    .option('--json', 'print JSON')
    .addHelpText('after', examples('indicators', 'indicators check ./mine.js'))
    .action(list);
  const command = parent
    .command('check')
    .description('Run a kernel and its twin on the same bars, show the first difference, and time both')
    .argument('<indicator>', 'a .js file or a name, as --indicator takes it')
    .argument('[files...]', 'of ticks (default: made-up trades of 640 symbols)')
    .option('--device <device>', 'auto, gpu, cpu, an index, or part of a name')
    .addOption(precisionOption('of the kernel'))
    .option('--tolerance <x>', "relative (default: the indicator's own, else 1e-9 in f64 and 1e-4 in f32)", number)
    .option('--device-timeout <duration>', 'for one batch (default: 60s)', timerMs)
    .option('--json', 'print JSON')
    .addHelpText('after', examples('indicators check ./mine.js', 'indicators check ./mine.js:length=50@10s ticks.csv'))
    .action(check);
  addReadFlags(command);
}

async function list({ indicator = [], json }: Flags): Promise<void> {
  const { STANDARD_SET } = await import('../../indicators/standard.js');
  const { resolveChoice } = await import('../../indicators/choices.js');
  const definitions = new Set(STANDARD_SET);
  for (const text of indicator) definitions.add((await resolveChoice(text)).definition);
  const listed = [...definitions].map((definition) => {
    const { name, description = '', parameters = {}, outputs } = definition;
    const kind = 'exact' in definition ? 'exact' : 'state' in definition ? 'recursive' : 'windowed';
    return { name, kind, parameters, outputs, description };
  });
  if (json) printJson(listed);
  else console.log(listText(listed));
}

async function check(indicator: string, named: string[], flags: Flags): Promise<void> {
  const { checkIndicator } = await import('../../indicators/check.js');
  const { device, precision, tolerance, deviceTimeout: deviceTimeoutMs } = flags;
  const settings = resolveSettings({ device, precision, tolerance, deviceTimeoutMs, onNotice: notify });
  const files = filesOf(named, flags);
  const ticks = files.length > 0 ? cutFiles(files, { ...readOptions(flags), onNotice: notify }) : undefined;
  const report = await checkIndicator(indicator, settings, ticks);
  if (report.differences > 0 || report.blanks === report.values) process.exitCode = 1;
  if (flags.json) printJson(report);
  else console.log(reportText(report));
}

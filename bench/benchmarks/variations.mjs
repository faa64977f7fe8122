import { join } from 'node:path';
import { expectSame } from '../against-peers.mjs';
import { inScratchFolder } from '../live.mjs';
import { againstFirst, backtestOf, marketFile, race, timed } from '../workload.mjs';

export const title = 'Other windows, outputs and symbols, against the plain run from CSV, whole process';

const MOST_RATIO = 1.3;

export const measure = (options) => inScratchFolder((folder) => measureIn(folder, options));

async function measureIn(folder, { ticks, runs, device }) {
  const [usual, wide] = [await marketFile(ticks, 'csv'), await marketFile(ticks, 'csv', 10_000)];
  const variations = {
    'The plain run, window 64': [usual, 64],
    'Window 5m': [usual, '5m'],
    'Window session': [usual, 'session'],
    'With --report': [usual, 64, '--report', join(folder, 'report.html')],
    'With --signals': [usual, 64, '--signals', join(folder, 'signals.csv')],
    '10,000 symbols': [wide, 64],
  };
  const contestants = [];
  for (const [name, [file, window, ...flags]] of Object.entries(variations)) {
    const { result: expected } = await timed(backtestOf(file, window, '--engine', 'cpu'));
    const command = backtestOf(file, window, '--device', device, ...flags);
    contestants.push({ name, command, check: (result) => expectSame(expected, result, name) });
  }
  return againstFirst(await race(runs, contestants), MOST_RATIO);
}

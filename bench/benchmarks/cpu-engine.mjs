import { expectSame } from '../against-peers.mjs';
import { againstFirst, backtestOf, marketFile, NINE_WINDOWS, race, releaseCommand, timed } from '../workload.mjs';

export const title = "The CPU engine against release 0.1's, whole process";

const MOST_RATIO = 1.25;

export async function measure({ ticks, runs }) {
  const tables = [];
  for (const [work, format, windows] of [
    ['CSV, window 64', 'csv', [64]],
    ['Arrow, nine windows', 'arrow', NINE_WINDOWS],
  ]) {
    const command = backtestOf(await marketFile(ticks, format), windows, '--engine', 'cpu');
    const { result: expected } = await timed(command);
    const check = (result) => expectSame(expected, result, 'Release 0.1');
    const release = { name: `${work}: release 0.1`, command: command.with(1, await releaseCommand()), check };
    tables.push(againstFirst(await race(runs, [release, { name: `${work}: today`, command }]), MOST_RATIO));
  }
  return tables;
}

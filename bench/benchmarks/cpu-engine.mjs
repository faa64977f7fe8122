import { expectSame } from '../against-peers.mjs';
import {
  againstFirst,
  backtestOf,
  dataFile,
  marketFile,
  NINE_WINDOWS,
  race,
  releaseCommand,
  timed,
} from '../workload.mjs';

export const title = "The CPU engine against release 0.1's, whole process";

const MOST_RATIO = 1.25;

export async function measure({ ticks, runs }) {
  const tables = [];
  const main = await releaseCommand();
  // The release cannot read today's Arrow files.
  const generate = (path) =>
    timed([process.execPath, main, 'generate', '--symbols', 640, '--ticks', ticks, '--out', path]);
  for (const [work, file, windows] of [
    ['CSV, window 64', await marketFile(ticks, 'csv'), [64]],
    ['Arrow, nine windows', await dataFile(`release-${ticks}.arrow`, generate), NINE_WINDOWS],
  ]) {
    const command = backtestOf(file, windows, '--engine', 'cpu');
    const { result: expected } = await timed(command);
    const check = (result) => expectSame(expected, result, 'Release 0.1');
    const release = { name: `${work}: release 0.1`, command: command.with(1, main), check };
    tables.push(againstFirst(await race(runs, [release, { name: `${work}: today`, command }]), MOST_RATIO));
  }
  return tables;
}

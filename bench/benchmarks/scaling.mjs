import { availableParallelism } from 'node:os';
import { writeTicks } from '../../dist/files/write-ticks.js';
import { generateMarket } from '../../dist/index.js';
import { expectSame } from '../against-peers.mjs';
import { inTurns, median, withSpread } from '../timing.mjs';
import { dataFile, marketFile, tickwright, timed } from '../workload.mjs';

export const title = 'CSV to summary, window 64: by cores, by symbols and by ticks';

/** One symbol has 99 ticks in 100, and 639 others share the rest. */
function* lopsidedMarket(ticks) {
  const others = generateMarket({ symbols: 639, ticks: ticks / 100, seed: 2, ticksPerSecond: 10 });
  let { value: next } = others.next();
  const symbols = [...next.symbols, 'BUSIEST'];
  for (const batch of generateMarket({ symbols: 1, ticks: ticks - ticks / 100, seed: 1, ticksPerSecond: 990 })) {
    for (; next?.timeUs[0] <= batch.timeUs[0]; { value: next } = others.next()) yield { ...next, symbols };
    yield { ...batch, symbols, symbolId: batch.symbolId.fill(639) };
  }
  for (; next; { value: next } = others.next()) yield { ...next, symbols };
}

async function cases(ticks) {
  const usual = await marketFile(ticks, 'csv');
  const cores = [1, 2, 4, 8, 16].filter((count) => count < availableParallelism() && process.platform === 'linux');
  const written = (name, market) => dataFile(`${name}-${ticks}.csv`, (path) => writeTicks(market, path));
  const list = [{ name: `640 symbols, ${availableParallelism()} cores`, file: usual }];
  for (const count of cores) list.push({ name: `${count} of those cores`, file: usual, cores: count });
  for (const symbols of [1, 64, 10_000])
    list.push({
      name: `${symbols} symbols`,
      file: await marketFile(ticks, 'csv', symbols),
    });
  list.push({ name: 'One symbol with 99% of the ticks', file: await written('lopsided', lopsidedMarket(ticks)) });
  for (const count of [ticks / 4, 2.5 * ticks])
    list.push({ name: `${count / 1e6} million ticks`, file: await marketFile(count, 'csv') });
  return list;
}

/** PoCL counts the machine's cores, and not the process's; the variable's name depends on its version. */
const onCores = (count) =>
  count
    ? ['env', `POCL_MAX_PTHREAD_COUNT=${count}`, `POCL_CPU_MAX_CU_COUNT=${count}`, 'taskset', '-c', `0-${count - 1}`]
    : [];

export async function measure({ ticks, runs, device }) {
  const expected = new Map();
  const rows = [];
  for (const { name, file, cores } of await cases(ticks)) {
    const command = tickwright('backtest', file, '--window', 64, '--json');
    if (!expected.has(file)) expected.set(file, (await timed([...command, '--engine', 'cpu'])).result);
    const [results] = await inTurns(runs, [() => timed([...onCores(cores), ...command, '--device', device])]);
    for (const { result } of results) expectSame(expected.get(file), result, name);
    const times = results.map(({ seconds }) => seconds);
    const { trades, quotes } = expected.get(file);
    rows.push([name, withSpread(times), ((trades + quotes) / 1e6 / median(times)).toFixed(1)]);
  }
  return { headers: ['Work', 'Seconds', 'Million ticks/s'], rows };
}

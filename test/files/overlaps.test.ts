import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeTicks } from '../../src/files/write-ticks.js';
import { generateMarket, readTicks } from '../../src/index.js';
import { tickwright } from '../support/command.js';
import { scratchFile, scratchFolder } from '../support/files.js';
import { read } from '../support/reading.js';
import { at, collect, ticksOf, toCsv, trade } from '../support/ticks.js';

const TICKS = ticksOf([...generateMarket({ symbols: 4, ticks: 600, seed: 9 })]);
const write = (files, folder = scratchFolder()) =>
  files.map((ticks, index) => scratchFile(`${index}.csv`, toCsv(ticks), folder));
const trades = (...prices) => prices.map((price, second) => trade(price, 100, { time: at(second) }));
const only = (field, ...values) => TICKS.filter((tick) => values.includes(tick[field]));
const [A, B, C] = new Set(TICKS.map(({ symbol }) => symbol));

test.each(
  Object.entries({
    'a month and one of its days': [trades(100, 110, 120), trades(100, 110, 120).slice(1)],
    'two downloads that share a stretch': [TICKS.slice(0, 310), TICKS.slice(290)],
    'the same, beside another exchange': [
      TICKS.slice(0, 310),
      TICKS.slice(290),
      only('type', 'trade').map((tick) => ({ ...tick, size: 0.5 })),
    ],
    'two lists of symbols that share one': [only('symbol', A, B), only('symbol', B, C)],
    'a copy that is sorted by symbol': [TICKS, TICKS.toSorted((a, b) => a.symbol.localeCompare(b.symbol))],
    'a filtered copy': [TICKS, TICKS.filter((_, index) => index % 3 === 0)],
    'a copy of one tick': [trades(100), trades(100)],
    'a copy with a late tick': [0, 1].map(() => [...trades(1, 2, 3), trade(4, 1, { time: at(0.5) })]),
  }),
)('%s is refused, with both names', async (_, files) => {
  await expect(read(write(files))).rejects.toThrow(/0\.csv and .*1\.csv overlap.*name only one/);
});

test.each(
  Object.entries({
    'trades and their quotes': [only('type', 'trade'), only('type', 'quote')],
    'different symbols with equal prices': [trades(1, 2, 3), trades(1, 2, 3).map((tick) => ({ ...tick, symbol: 'Y' }))],
    'consecutive stretches': [TICKS.slice(0, 300), TICKS.slice(300)],
    'a file cut between two equal trades': [trades(1, 2), trades(1, 2, 3).slice(1)],
    'exchanges that print some equal trades': [trades(1, 2, 3, 4, 5, 6), trades(1, 2, 9, 4, 8, 7)],
    'a small exchange whose trades the large one has too': [
      trades(1, 2, 3, 4, 5, 6),
      trades(1, 2, 3, 4, 5, 6).toSpliced(1, 4),
    ],
  }),
)('%s merge', async (_, files) => {
  expect((await read(write(files))).ticks).toHaveLength(files.flat().length);
});

test.each(['arrow', 'parquet', 'jsonl', 'csv.gz'])(
  'a folder with its files converted to %s is refused',
  async (extension) => {
    const folder = scratchFolder();
    const files = write([only('type', 'trade'), only('type', 'quote')], folder);
    await writeTicks(await collect(readTicks(files)), join(folder, `day.${extension}`));
    await expect(read(folder)).rejects.toThrow(new RegExp(`[01]\\.csv and .*day\\.${extension} overlap`));
  },
);

test('the command prints no row of overlapping files', async () => {
  const { status, stdout } = await tickwright(['backtest', ...write([TICKS, TICKS]), '--engine', 'cpu', '--out', '-']);
  expect({ status, hasRows: stdout.includes('Z,') }).toEqual({ status: 2, hasRows: false });
});

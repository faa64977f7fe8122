import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { backtest, generateMarket, indicators, readTicks, rowsOf, sweep, valuesOf } from '../../src/index.js';
import { Journal } from '../../src/journal/journal.js';
import { bargainAlerts } from '../../src/rules/alerts.js';
import { seededRandom } from '../../src/support/random.js';
import { summaryOf, tickwright } from '../support/command.js';
import { jsonLines, scratchFile, scratchFolder } from '../support/files.js';
import { read } from '../support/reading.js';
import { at, batched, collect, ENGINES, offer, ticksOf, toCsv, trade } from '../support/ticks.js';

const FROM = at(305);
const random = seededRandom(7);
/** Ten minutes, in which a tick in twenty is up to 4 s late. */
const TICKS = ticksOf([...generateMarket({ symbols: 6, ticks: 3000, seed: 4 })]).map((tick, index) => ({
  ...tick,
  time: at(index / 5 - (random() < 0.05 ? 4 * random() : 0)),
}));
TICKS.splice(
  1540,
  0,
  trade(10, 1, { time: at(304), symbol: TICKS[1539].symbol, price: TICKS[1539].price ?? TICKS[1539].ask }),
);
const BY_SYMBOL = TICKS.toSorted((a, b) => a.symbol.localeCompare(b.symbol));
const OPTIONS = {
  engine: 'cpu',
  rows: 'all',
  windows: [8, '2m', 'session'],
  indicators: ['ema:3@10s', 'bars@1m'],
  rules: [{ minGapBps: 0.5, cooldown: '20s' }],
};
const inRange = (records) => records.filter(({ time }) => time >= FROM);
const csv = (ticks) => scratchFile('ticks.csv', toCsv(ticks));

async function outputsOf(paths, from) {
  const batches = await collect(readTicks(paths, { from }).pipe(indicators(OPTIONS)));
  return [(batch) => rowsOf(batch), valuesOf, bargainAlerts].map((select) => batches.flatMap(select));
}

describe("a range's rows, values and alerts are those of the whole run", () => {
  test.each(
    Object.entries({
      'in a file sorted by time': async () => csv(TICKS),
      'in one sorted by symbol': async () => csv(BY_SYMBOL),
      'in a merge': async () => ['trade', 'quote'].map((kind) => csv(TICKS.filter(({ type }) => type === kind))),
      'in a journal': async () => {
        const folder = scratchFolder();
        const journal = await Journal.open(folder, { onNotice() {} });
        for (const batch of await collect(batched(TICKS, { maxTicks: 100 }))) await journal.append(batch);
        await journal.close();
        return folder;
      },
    }),
  )('%s', async (_, write) => {
    const paths = await write();
    const [whole, range] = [await outputsOf(paths), await outputsOf(paths, FROM)];
    for (const records of range) expect(records.length).toBeGreaterThan(5);
    expect(range).toEqual(whole.map(inRange));
  });
});

test("the command's files and summary hold the range alone, and account for every row", async () => {
  const folder = scratchFolder();
  const file = csv([trade(0, 1), ...TICKS]);
  const names = ['out', 'signals', 'alerts', 'values'];
  const runFor = async (prefix, range) => {
    const paths = names.map((name) => join(folder, `${prefix}-${name}.jsonl`));
    const outputs = names.flatMap((name, index) => [`--${name}`, paths[index]]);
    const flags = [
      '--engine',
      'cpu',
      '--window',
      'session',
      '--indicator',
      'bars@1m',
      '--horizon',
      '5s',
      '--min-gap-bps',
      0.5,
    ];
    const summary = await summaryOf(['backtest', file, ...flags, ...outputs, ...range]);
    return { summary, records: paths.map((path) => jsonLines(readFileSync(path, 'utf8'))) };
  };
  const [whole, { summary, records }] = await Promise.all([runFor('whole', []), runFor('range', ['--from', FROM])]);
  const sorted = (lists) => lists.map((list) => list.map((record) => JSON.stringify(record)).sort());
  expect(records.map(({ length }) => length > 0)).toEqual([true, true, true, true]);
  expect(sorted(records)).toEqual(sorted(whole.records.map(inRange)));
  expect(summary).toMatchObject({
    warmUpTicks: TICKS.length - inRange(TICKS).length,
    skipped: { 'no-price': 1 },
    windows: { session: { rows: records[0].length } },
    indicators: [{ values: records[3].length }],
  });
  expect(summary.trades + summary.quotes + summary.otherQuotes).toBe(inRange(TICKS).length);
  expect(summary.firstTime >= FROM).toBe(true);
});

test.each(ENGINES)('a sweep on %s warms up as a backtest does, episodes too', async (engine) => {
  const options = { engine, from: FROM, windows: ['session'], horizons: ['5s'], onNotice() {} };
  const { cells, trades } = await sweep(csv(BY_SYMBOL), { ...options, thresholds: [0.5] });
  let signals = 0;
  const summary = await backtest(csv(TICKS), { ...options, rules: [{ minGapBps: 0.5 }], onSignal: () => signals++ });
  expect(signals).toBeGreaterThan(0);
  expect({ signals: cells[0].signals, trades }).toEqual({ signals, trades: summary.trades });
});

test('a range after the last tick still counts the skipped rows', async () => {
  const summary = await backtest(csv([trade(0, 1), trade(10, 1), offer(9, 1)]), { engine: 'cpu', from: at(1) });
  expect(summary).toMatchObject({ warmUpTicks: 2, skipped: { 'no-price': 1 }, windows: { 4: { rows: 0 } } });
});

test('many symbols, one after the other, give two batches and not two each', async () => {
  const ticks = Array.from({ length: 4000 }, (_, row) =>
    trade(10, 1, { symbol: `S${row >> 1}`, time: at(600 * (row % 2)) }),
  );
  const batches = await collect(readTicks(csv(ticks), { from: FROM }));
  expect(batches.map(({ length, warmUp }) => [length, warmUp])).toEqual([
    [2000, true],
    [2000, false],
  ]);
});

test("in files of different zones, each symbol starts by its own file's clock", async () => {
  const file = (symbol, offset) =>
    csv(['09', '11'].map((hour) => trade(10, 1, { symbol, time: `2026-01-15T${hour}:00:00${offset}` })));
  const { ticks } = await read([file('A', '+09:00'), file('B', '-05:00')], { from: '2026-01-15 10:00' });
  expect(ticks.map(({ time }) => time.slice(11, 13))).toEqual(['02', '16']);
});

test('convert cuts', async () => {
  const { stdout } = await tickwright(['convert', csv(TICKS), '--from', FROM, '--out', '-', '--format', 'ndjson']);
  expect(jsonLines(stdout).map(({ time }) => time)).toEqual(inRange(TICKS).map(({ time }) => time));
});

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { tableFromArrays, tableToIPC } from 'apache-arrow';
import { map } from 'rxjs';
import { describe, expect, test } from 'vitest';
import { inspectFiles } from '../../src/files/inspect.js';
import { backtest, backtestTables, readTicks } from '../../src/index.js';
import { CATALOGUE } from '../../src/indicators/catalogue.js';
import { formatTime } from '../../src/market/time.js';
import { seededRandom } from '../../src/support/random.js';
import { expectColumn } from '../formulas/support.js';
import { tickwright } from '../support/command.js';
import { barRecord, dbn } from '../support/dbn.js';
import { fixture, scratchFile, scratchFolder } from '../support/files.js';
import { at, ENGINES, offer, toCsv, trade } from '../support/ticks.js';

const FIELDS = ['open', 'high', 'low', 'close', 'volume'];
const QUIET = { engine: 'cpu', onNotice() {} };
const HEADER = `time,symbol,${FIELDS}\n`;
const csvOf = (bars) =>
  HEADER + bars.map((bar) => `${bar.time},${bar.symbol},${FIELDS.map((name) => bar[name])}\n`).join('');
const fileOf = (times, header = HEADER) =>
  scratchFile('bars.csv', header + times.map((time) => `${time},X,5,8,4,7,20\n`).join(''));

async function valuesOf(input, options) {
  const { values } = await backtestTables(input, ['values'], { ...QUIET, ...options });
  return values.toArray().map((row) => ({ ...row.toJSON(), time: formatTime(Math.round(row.time * 1000)) }));
}

async function inspected(path, options) {
  const [{ bars, error }] = (await inspectFiles([path], options)).files;
  return error ?? { length: bars.length, ends: bars.first.map(({ end }) => end.slice(5, 16)) };
}

/** Minutes of two symbols, of which some had no trades, and trades that make those bars. */
function sparseMarket(minutes) {
  const random = seededRandom(5);
  const bars = [];
  for (let minute = 0; minute < minutes; minute++)
    for (const symbol of ['A', 'B'].filter((name) => minute >= minutes - 1 || random() < (name === 'A' ? 0.95 : 0.6))) {
      const [low, open, close, high] = [0, 0, 0, 0]
        .map(() => (1000 + Math.floor(random() * 90)) / 100)
        .sort((a, b) => a - b);
      bars.push({
        minute,
        time: at(60 * minute),
        symbol,
        open,
        high,
        low,
        close,
        volume: 4 * Math.ceil(random() * 50),
      });
    }
  const ticks = bars.flatMap((bar) =>
    FIELDS.slice(0, 4).map((name) => trade(bar[name], bar.volume / 4, { time: bar.time, symbol: bar.symbol })),
  );
  return { bars, ticks: [...ticks, ...['A', 'B'].map((symbol) => offer(99, 1, { symbol, time: at(60 * minutes) }))] };
}

const bySeries = (rows) =>
  rows
    .map(({ vwap, trades, ...row }) => row)
    .sort((a, b) => `${a.indicator} ${a.symbol} ${a.time}`.localeCompare(`${b.indicator} ${b.symbol} ${b.time}`));

test("the catalogue gives TA-Lib's values for a file of its bars, each at the end of its bar", async () => {
  const { bars, cases } = JSON.parse(readFileSync(fixture('ta-lib/results.json'), 'utf8'));
  const times = bars.close.map((_, bar) => at(300 * bar));
  const chosen = cases.filter(({ name }) => CATALOGUE.get(name).input === 'bars' || name === 'rsi');
  const indicators = chosen.map(
    ({ name, parameters }, at) => `case${at}=${name}${parameters.length ? `:${parameters}` : ''}@5m`,
  );
  const rows = await valuesOf({ time: times, ...bars }, { symbol: 'X', indicators });
  expect(chosen.length).toBeGreaterThan(15);
  for (const [index, { name, outputs }] of chosen.entries()) {
    const own = new Map(rows.filter(({ indicator }) => indicator === `case${index}`).map((row) => [row.time, row]));
    for (const [output, expected] of Object.entries(outputs))
      expectColumn(
        times.map((_, bar) => own.get(at(300 * bar + 300))?.[output] ?? null),
        expected,
        name,
      );
  }
});

describe('bars give the values of the trades that they were made from, at longer intervals too', () => {
  const { bars, ticks } = sparseMarket(240);
  const indicators = ['one=bars@1m', 'two=bars@2m', 'five=bars@5m', 'hour=bars@1h', 'atr:3@5m'];
  const expected = async (options) =>
    bySeries(await valuesOf(scratchFile('ticks.csv', toCsv(ticks)), { indicators, ...options }));
  // The offers close what a bar with no successor has left open.
  const quotes = () => scratchFile('quotes.csv', toCsv(ticks.slice(-2)));

  test.each(ENGINES)('on %s, from a file for each symbol', async (engine) => {
    const files = ['A', 'B'].map((name) =>
      scratchFile('bars.csv', csvOf(bars.filter(({ symbol }) => symbol === name))),
    );
    const found = await valuesOf([...files, quotes()], { indicators, engine, lanes: 2 });
    expect(bySeries(found)).toEqual(await expected());
    expect(found.filter(({ vwap, trades }) => vwap !== null || trades !== null)).toEqual([]);
  });

  test("through the library's batches, and within a range", async () => {
    const range = { from: at(3630), to: at(7200) };
    const source = readTicks(scratchFile('bars.csv', csvOf(bars)), { ...range, onNotice() {} });
    const found = bySeries(await valuesOf(source.pipe(map((batch) => batch)), { indicators: indicators.slice(0, 1) }));
    const all = await expected({ indicators: indicators.slice(0, 1) });
    expect(found).toEqual(all.filter(({ time }) => time >= range.from && time <= range.to));
    expect(found.length).toBeGreaterThan(60);
  });
});

test("a bar is seen at its last microsecond, and not by the quotes within it; a feature's row comes with each bar", async () => {
  const quotes = scratchFile(
    'quotes.csv',
    toCsv([30, 59.9, 60, 119].map((second) => offer(9, 1, { time: at(second) }))),
  );
  const bars = scratchFile('bars.csv', `${HEADER}${at(0)},X,5,8,4,7,0\n${at(60)},X,7,9,6,6,10\n`);
  const { features } = await backtestTables([bars, quotes], ['features'], {
    ...QUIET,
    let: { top: 'high@1m', traded: 'volume@1m' },
  });
  expect(features.toArray().map(({ time, top, traded }) => [formatTime(Math.round(time * 1000)), top, traded])).toEqual(
    [
      [at(30), null, null],
      [at(59.9), null, null],
      [at(59.999999), 8, 0],
      [at(60), 8, 0],
      [at(119), 8, 0],
      [at(119.999999), 9, 10],
    ],
  );
});

test("a rule fires as its bar closes, also for a day that ends outside the market's hours", async () => {
  const signals = [];
  await backtest(fixture('bars/daily.csv'), {
    ...{
      ...QUIET,
      symbol: 'X',
      timezone: 'America/New_York',
      onSignal: ({ timeUs }) => signals.push(formatTime(timeUs)),
    },
    rules: [{ on: 'indicator', when: 'low@1d < 10.2' }],
  });
  expect(signals).toEqual(['2026-01-17T04:59:59.999999Z']);
});

const END_HEADER = HEADER.replace('time', 'close_time');
const NEW_YORK = { timezone: 'America/New_York' };

test.each([
  ['a gap', [0, 300, 1200, 1500].map(at), {}, '5m', ['01-15T15:05', '01-15T15:10', '01-15T15:25', '01-15T15:30']],
  ['times at the end', [0, 300].map(at), { barTime: 'end' }, '5m', ['01-15T15:00', '01-15T15:05']],
  ['a header that says so', [59.999, 119.999].map(at), { header: END_HEADER }, '1m', ['01-15T15:01', '01-15T15:02']],
  ['a stated length', [0, 300].map(at), { barLength: '1m' }, '1m', ['01-15T15:01', '01-15T15:06']],
  ['one date', ['20260115'], {}, '1d', ['01-16T00:00']],
  [
    'summer time',
    ['2026-03-07', '2026-03-08', '2026-03-09'],
    NEW_YORK,
    '1d',
    ['03-08T05:00', '03-09T04:00', '03-10T04:00'],
  ],
  ['weeks by their last day', ['1/16/2026', '1/23/2026'], { barTime: 'end' }, '7d', ['01-17T00:00', '01-24T00:00']],
])('the length and the ends of bars, with %s', async (_, times, { header, ...options }, length, ends) => {
  expect(await inspected(fileOf(times, header), options)).toEqual({ length, ends });
});

test.each([
  ['uneven bars', [0, 7, 60, 120, 180].map(at), {}, /do not show one length.*--bar-length/],
  ['months', ['2026-01-01', '2026-02-01', '2026-03-01'], {}, /at most 7d/],
  ['a repeated row', [0, 60, 60, 120].map(at), {}, /line 4: this bar overlaps/],
  ['too long a length', [0, 60].map(at), { barLength: '5m' }, /line 3: this bar overlaps.* 5m/],
  ['no duration', [0, 60].map(at), { barLength: 'daily' }, /--bar-length is a duration/],
  ['the newest first', [180, 120, 60, 0].map(at), {}, /newest row first/],
  ['swapped columns', [0, 60].map(at), { columns: 'high=low,low=high' }, /line 2: the high 4 is below the low 8/],
])('%s are refused', async (_, times, options, message) => {
  expect(await inspected(fileOf(times), options)).toMatch(message);
});

test.each([
  ['rsi', /bars of 5m, and @1m, which is the default, needs ticks or shorter bars; write @5m/],
  ['atr@7m', /@7m needs ticks or shorter bars/],
  ['atr@trades', /@trades needs ticks;/],
  ['sma@500volume', /@500volume needs ticks;/],
])('%s cannot be had from bars', async (indicator, message) => {
  await expect(valuesOf(fileOf([at(0), at(300)]), { indicators: [indicator] })).rejects.toThrow(message);
});

test("snapshots that have the day's open, high and low are no bars", async () => {
  const rows = (header, row) =>
    scratchFile('ticks.csv', `time,symbol,open,high,low,${header}\n${at(0)},X,5,8,4,${row}\n`);
  const files = [
    rows('last,volume,bid,ask', '7,1,6,8'),
    rows('last,total_volume', '7,1'),
    rows('close,price,size', '6,7,1'),
  ];
  const { files: found } = await inspectFiles([...files, { path: fileOf([at(0)]), columns: 'open=' }]);
  expect(found.map(({ bars, firstTicks }) => [bars, firstTicks[0].price])).toEqual(Array(4).fill([undefined, 7]));
});

test("Databento's bars are read from DBN", async () => {
  const record = barRecord({ time: at(0), prices: [5e9, 8e9, 4e9, 7.25e9], volume: 2 ** 33 });
  const path = scratchFile(
    'bars.dbn',
    dbn({ schema: 'ohlcv-1m', mappings: { ESH6: [[20260115, 20260116, 7]] } }, [record]),
  );
  expect((await inspectFiles([path])).files[0].bars.first).toEqual([
    { end: at(60), symbol: 'ESH6', open: 5, high: 8, low: 4, close: 7.25, volume: 2 ** 33 },
  ]);
});

test('the commands show bars, and refuse them where only ticks will do', async () => {
  const path = fixture('bars/massive-bars.csv');
  const [shown, run, converted] = await Promise.all([
    tickwright(['inspect', path]),
    tickwright(['backtest', path, '--engine', 'cpu']),
    tickwright(['convert', path, '--out', join(scratchFolder(), 'ticks.parquet')]),
  ]);
  expect(shown.stdout).toMatch(
    /2 bars of 1m, with the start of each.*14:31:00.000000Z +ACME +10.5 +10.8 +10.4 +10.7 +200/s,
  );
  expect(run).toMatchObject({
    stdout: expect.stringContaining('2 bars'),
    stderr: expect.stringContaining('need ticks'),
  });
  expect(converted).toMatchObject({ status: 2, stderr: expect.stringContaining('convert needs ticks') });
});

test('times with no zone get a warning, unless their vendor is known to write UTC', async () => {
  const { files } = await inspectFiles([
    scratchFile('ticks.csv', 'time,symbol,price,size\n2026-01-15 14:30:00,X,5,1\n'),
    scratchFile('ES.Last.txt', '20260115 143000;5;8;4;7;1\n20260115 143100;5;8;4;7;1\n'),
  ]);
  expect(files.map(({ error }) => error)).toEqual([undefined, undefined]);
  expect(files.map(({ warnings }) => warnings.join().includes('name no zone'))).toEqual([true, false]);
});

describe("yfinance's two levels of column names", () => {
  const [PRICES, ROW] = ['Price,Close,High,Low,Open,Volume\n', '2026-01-15,7,8,4,5,20\n'];
  const headerOf = (...levels) => `${levels.join('')}Date,,,,,\n`;
  const TICKERS = `Ticker${',^GSPC'.repeat(5)}\n`;
  const arrowOf = (ticker) => {
    const fields = Object.entries({ Close: 7, High: 8, Low: 4, Open: 5, Volume: 20 });
    const columns = fields.map(([name, value]) => [`('${name}', '${ticker(name)}')`, [value]]);
    return Buffer.from(tableToIPC(tableFromArrays({ ...Object.fromEntries(columns), Date: ['2026-01-15'] }), 'file'));
  };

  test.each([
    ['a.csv', headerOf(PRICES, TICKERS) + ROW],
    ['by-ticker.csv', headerOf(TICKERS, PRICES) + ROW],
    ['edited.csv', `My notes\n\n${headerOf(PRICES, TICKERS)}${ROW}`.replaceAll('\n', ',\r\n')],
    ['spaced.csv', headerOf(PRICES, '  \n', TICKERS, ',,,,,\n') + ROW],
    ['capitals.csv', headerOf(PRICES, TICKERS).toUpperCase() + ROW],
    ['added.csv', (headerOf(PRICES, TICKERS) + ROW).replace(/^(?=.)/gm, 'note,')],
    ['a.arrow', arrowOf(() => '^GSPC')],
  ])('give the fields and the symbol: %s', async (name, content) => {
    expect((await inspectFiles([scratchFile(name, content)])).files[0].bars.first).toEqual([
      { end: '2026-01-16T00:00:00.000000Z', symbol: '^GSPC', open: 5, high: 8, low: 4, close: 7, volume: 20 },
    ]);
  });

  test.each([
    ['several tickers', 'a.csv', headerOf(PRICES, TICKERS.replace('^GSPC', 'IBM')) + ROW],
    ['several tickers', 'a.arrow', arrowOf((name) => (name === 'Low' ? 'IBM' : 'AIG'))],
    ['line 5, column 2', 'a.csv', `${headerOf(PRICES, TICKERS)}${ROW}2026-01-16,x,8,4,5,20\n`],
  ])('a refusal says "%s": %s', (cause, name, content) =>
    expect(backtest(scratchFile(name, content), QUIET)).rejects.toThrow(cause),
  );
});

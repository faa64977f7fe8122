import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import {
  makeData,
  makeVector,
  Table,
  TimestampMicrosecond,
  tableFromIPC,
  tableToIPC,
  Utf8,
  vectorFromArray,
} from 'apache-arrow';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { describe, expect, test } from 'vitest';
import { backtest, InputError, readTicks } from '../../src/index.js';
import { tickwright } from '../support/command.js';
import { fixture, scratchFile, scratchFolder } from '../support/files.js';
import { read, readText } from '../support/reading.js';
import { at, batched, collect, ENGINES, offer, run, ticksOf, toCsv, trade } from '../support/ticks.js';

const NEW_YORK = 'America/New_York';
const LEAP = '2062-01-15T15:00:00.000000Z';
const T = (seconds, symbol = 'X') =>
  trade(10, 1, { time: typeof seconds === 'string' ? seconds : at(seconds), symbol });
const steady = (length, symbol = 'X', first = 0) => Array.from({ length }, (_, index) => T(first + index, symbol));
const bySymbol = (ticks) => ticks.toSorted((a, b) => a.symbol.localeCompare(b.symbol));
const quietly = { engine: 'cpu', onNotice() {} };

/** Rows are a time, and a symbol after an @. */
const csvOf = (rows) =>
  `time,symbol,price,size\n${rows.map((row) => `${row.includes('@') ? row.replace('@', ',') : `${row},X`},10,1\n`).join('')}`;
const timesOf = async (rows, options) =>
  (await readText(csvOf(rows), options)).ticks.map(({ time }) => time.slice(8, 19).replace('T', ' '));

function arrowOf(times, zone, symbols = times.map(() => 'X')) {
  const data = BigInt64Array.from(times, (time) => BigInt(Date.parse(time)) * 1000n);
  const columns = {
    time: makeVector(makeData({ type: new TimestampMicrosecond(zone), data })),
    symbol: vectorFromArray(symbols, new Utf8()),
    price: makeVector(Float64Array.from(times, (_, row) => 100 + 10 * row)),
    size: makeVector(Float64Array.from(times, () => 1)),
  };
  return tableToIPC(new Table(columns), 'file');
}

describe('late ticks', () => {
  const withLate = (count, behind) =>
    steady(1000).map((tick, row) => (row % 50 === 49 && row < 50 * count ? T(row - 1 - behind) : tick));

  test('are used up to a minute behind, and skipped past that, up to 1% of a file', async () => {
    expect(await backtest(scratchFile('a.csv', toCsv(withLate(20, 60))), quietly)).toMatchObject({
      late: 20,
      skipped: {},
    });
    expect(await backtest(scratchFile('a.csv', toCsv(withLate(10, 60.000001))), quietly)).toMatchObject({
      trades: 990,
      late: 0,
      skipped: { 'too-late': 10 },
    });
  });

  test('past 1% stop the command, with the first line and the remedy, and leave no output', async () => {
    const folder = scratchFolder();
    const file = scratchFile('a.csv', toCsv(withLate(11, 600)), folder);
    const { status, stderr } = await tickwright(['backtest', file, '--engine', 'cpu', '--out', join(folder, 'r.csv')]);
    expect(status).toBe(2);
    expect(stderr).toMatch(/a\.csv, line 51: the file is unsorted.*11 of its 1,000.*sort the ticks by time/);
    expect(() => readFileSync(join(folder, 'r.csv'))).toThrow('ENOENT');
  });

  test('give no signal, in a burst or as the last tick either', async () => {
    const stale = offer(9, 1, { time: at(5) });
    const ticks = [...steady(900), stale, stale, stale, stale, ...steady(100, 'X', 900), stale];
    const summary = await backtest(scratchFile('a.csv', toCsv(ticks)), quietly);
    expect(summary).toMatchObject({ quotes: 0, skipped: { 'too-late': 5 } });
  });

  test('after a pause of their symbol are no sign of a leap, where the rest of the file has moved on too', async () => {
    const ticks = [T(0, 'RARE'), ...steady(900), T(900, 'RARE'), T(100, 'RARE'), T(200, 'RARE'), T(300, 'RARE')];
    expect((await readText(toCsv(ticks))).skipped).toEqual({ 'too-late': 3 });
  });

  test("are judged by the merged symbol's clock too", async () => {
    const bid = { time: at(300), symbol: 'X', type: 'quote', bid: 9, bidSize: 1 };
    const quotes = [offer(9, 1), bid, offer(9, 1, { time: at(100) }), offer(9, 1, { time: at(301) })];
    const { skipped } = await read([scratchFile('t.csv', toCsv(steady(300))), scratchFile('q.csv', toCsv(quotes))]);
    expect(skipped).toEqual({ 'too-late': 1 });
  });
});

describe('a wrong time', () => {
  /** A busy symbol, and one with a tick every 500 s, whose ticks at `wrong` get `time`. */
  function market(wrong, time = LEAP) {
    const rare = Array.from({ length: 8 }, (_, index) => T(wrong.includes(index) ? time : 500 * index, 'RARE'));
    return rare.flatMap((tick, index) => [tick, ...steady(500, 'X', 500 * index)]);
  }
  const placeOf = (ticks, time = LEAP) => ticks.findIndex((tick) => tick.time === time) + 1;

  test.each([
    ['its first tick', [0]],
    ['one in the middle', [3]],
    ['its last but one', [6]],
    ['its last', [7]],
    ['a block', [2, 3, 4, 5]],
    ['one that is a day ahead', [6], at(86_400)],
    ['its first, a day ahead', [0], at(86_400)],
  ])('of a rare symbol stops the run at its line: %s', async (_, wrong, time = LEAP) => {
    for (const ticks of [market(wrong, time), bySymbol(market(wrong, time))]) {
      const error = await readText(toCsv(ticks)).catch((error) => error);
      expect(error).toBeInstanceOf(InputError);
      expect(error.message).toMatch(new RegExp(`line ${placeOf(ticks, time) + 1}\\b.*correct`));
      for (const maxTicks of [7, 5000])
        await expect(collect(batched(ticks, { maxTicks }))).rejects.toThrow(
          new RegExp(`tick ${placeOf(ticks, time)}\\b`),
        );
    }
  });

  test('is found by its line or row in every format, and in a merge', async () => {
    const ticks = market([3]);
    const place = placeOf(ticks);
    const jsonLines = ticks.map((tick) => JSON.stringify(tick)).join('\n');
    const withSkipped = toCsv(ticks).replace('\n', `\n# a note\n\n${at(0)},X,trade,0,1,,,,\n`);
    const arrow = arrowOf(
      ticks.map(({ time }) => time),
      'UTC',
      ticks.map(({ symbol }) => symbol),
    );
    await expect(readText(jsonLines)).rejects.toThrow(`, line ${place}: "RARE" leaps to 2062-01-15T15:00:00Z`);
    await expect(readText(gzipSync(withSkipped))).rejects.toThrow(`, line ${place + 4}:`);
    await expect(readText(arrow)).rejects.toThrow(`, row ${place}:`);
    await expect(readText(arrow, { symbols: ['RARE'] })).rejects.toThrow(`, row ${place}:`);
    const files = [scratchFile('q.csv', toCsv([offer(9, 1)])), scratchFile('t.csv', toCsv(ticks))];
    await expect(read(files)).rejects.toThrow(`t.csv, line ${place + 1}:`);
    expect((await readText(toCsv(ticks), { to: '2027-01-01' })).skipped).toEqual({ 'outside-time-range': 1 });
  });

  test('in a quote without an offer, which would freeze the markouts, stops the run too', async () => {
    const bid = { time: LEAP, symbol: 'X', type: 'quote', bid: 9, bidSize: 1 };
    await expect(readText(toCsv([...steady(5), bid, ...steady(5, 'X', 5)]))).rejects.toThrow('line 7: "X" leaps');
  });

  test('keeps a server from starting on it', async () => {
    const file = scratchFile('warm.csv', toCsv([T(0), T(LEAP), T(1), T(2), T(3)]));
    const feed = ['--feed', 'alpaca', '--url', 'ws://127.0.0.1:9', '--symbols', 'X', '--port', 0, '--engine', 'cpu'];
    const { status, stderr } = await tickwright(['serve', ...feed, '--warm-up', file]);
    expect({ status, stderr }).toMatchObject({ status: 2, stderr: expect.stringContaining('warm.csv, line 3') });
  });

  test('is not seen in a weekend, a long halt, or symbols of different years', async () => {
    const year = 365 * 86_400;
    const ticks = [...steady(200), T(3 * 86_400), ...steady(2, 'X', year), ...steady(200, 'OLD', -year), T(0, 'OLD')];
    expect(await readText(toCsv(ticks))).toMatchObject({ ticks, skipped: {} });
  });

  test('one unsorted symbol among many stops the run', async () => {
    const ticks = [...steady(20, 'RARE', 86_400), ...steady(3000), ...steady(15, 'RARE')];
    await expect(readText(toCsv(ticks))).rejects.toThrow(/line 3022: the last 15 ticks of "RARE".*sort/);
  });
});

describe('a clock without a date', () => {
  const options = { date: '2026-03-17' };

  test.each([
    ['rolls over', ['23:59:59', '00:00:01', '00:02:30'], ['17 23:59:59', '18 00:00:01', '18 00:02:30']],
    [
      'rolls over each night',
      ['18:00:00', '02:00:00', '10:00:00', '18:00:00', '02:00:00'],
      ['17 18:00:00', '18 02:00:00', '18 10:00:00', '18 18:00:00', '19 02:00:00'],
    ],
    ['may pause for most of a day', ['01:00:00', '22:00:00'], ['17 01:00:00', '17 22:00:00']],
    [
      'leaves a late tick before midnight',
      ['23:59:58', '00:00:01', '23:59:59', '00:00:02'],
      ['17 23:59:58', '18 00:00:01', '17 23:59:59', '18 00:00:02'],
    ],
    [
      'does so on the first day too',
      ['00:00:01', '23:59:59', '00:00:02'],
      ['17 00:00:01', '16 23:59:59', '17 00:00:02'],
    ],
    [
      'rolls over for a symbol that first comes after midnight',
      ['23:59:58@A', '23:59:59@B', '00:00:01@C', '00:00:02@A'],
      ['17 23:59:58', '17 23:59:59', '18 00:00:01', '18 00:00:02'],
    ],
    [
      'starts afresh for each symbol of a file sorted by symbol',
      ['23:59:58@A', '00:00:01@A', '23:59:59@B', '00:00:02@B', '00:00:03@C'],
      ['17 23:59:58', '18 00:00:01', '17 23:59:59', '18 00:00:02', '17 00:00:03'],
    ],
    [
      'does so though one row is out of its place',
      ['04:00:00@A', '20:00:00@A', '04:00:00@B', '20:00:00@B', '20:01:00@A'],
      ['17 04:00:00', '17 20:00:00', '17 04:00:00', '17 20:00:00', '17 20:01:00'],
    ],
  ])('%s', async (_, rows, expected) => expect(await timesOf(rows, options)).toEqual(expected));

  test("is not moved to another day by another symbol's wrong time", async () => {
    const rows = Array.from({ length: 200 }, (_, row) => `${at(5 * 3600 + row).slice(11, 19)}@${'AB'[row % 2]}`);
    for (const wrong of ['04:00:00@C', '09:00:00@C']) {
      const { ticks } = await readText(csvOf(rows.toSpliced(100, 0, wrong)), options);
      expect(ticks.filter(({ symbol, time }) => symbol !== 'C' && time.startsWith('2026-03-17'))).toHaveLength(200);
    }
  });

  test('keeps its day under --symbols and --to', async () => {
    const rows = ['23:59:00@A', '23:59:30@B', '00:00:30@A', '00:01:00@C', '00:02:00@B'];
    expect(await timesOf(rows, { ...options, symbols: ['C'] })).toEqual(['18 00:01:00']);
    expect(await timesOf(rows, { ...options, to: '2026-03-18' })).toEqual(['17 23:59:00', '17 23:59:30']);
  });

  test('takes the offset of the day that it turns out to have', async () => {
    const spring = { date: '2026-03-08', timezone: NEW_YORK };
    expect(await timesOf(['23:00:00', '02:30:00', '03:10:00'], spring)).toEqual([
      '09 03:00:00',
      '09 06:30:00',
      '09 07:10:00',
    ]);
    const autumn = { date: '2026-10-31', timezone: NEW_YORK };
    expect(await timesOf(['23:00:00', '01:59:00', '01:01:00'], autumn)).toEqual([
      '01 03:00:00',
      '01 05:59:00',
      '01 06:01:00',
    ]);
  });
});

describe("autumn's repeated hour", () => {
  const utcOf = async (rows) =>
    (
      await timesOf(
        rows.map((row) => `2026-11-01 ${row}`),
        { timezone: NEW_YORK },
      )
    ).map((time) => time.slice(3));

  test.each([
    [
      'is settled by order',
      ['01:59:00', '01:00:30', '01:30:00', '02:00:00'],
      ['05:59:00', '06:00:30', '06:30:00', '07:00:00'],
    ],
    ['is so between rare ticks', ['01:40:00', '01:20:00', '01:50:00'], ['05:40:00', '06:20:00', '06:50:00']],
    ['does not begin at a late tick', ['01:30:00', '01:29:30', '01:30:01'], ['05:30:00', '05:29:30', '05:30:01']],
    [
      'leaves a late tick in the first pass',
      ['01:59:58', '01:00:01', '01:59:59', '01:00:02'],
      ['05:59:58', '06:00:01', '05:59:59', '06:00:02'],
    ],
    [
      'holds for a symbol that was silent in the first pass',
      ['00:50:00@B', '01:58:00@A', '01:58:30@C', '01:59:00@A', '01:05:00@B', '01:06:00@A'],
      ['04:50:00', '05:58:00', '05:58:30', '05:59:00', '06:05:00', '06:06:00'],
    ],
    [
      'comes anew for each symbol of a file sorted by symbol',
      ['01:59:00@A', '01:01:00@A', '01:30:00@B', '01:10:00@B'],
      ['05:59:00', '06:01:00', '05:30:00', '06:10:00'],
    ],
  ])('%s', async (_, rows, expected) => expect(await utcOf(rows)).toEqual(expected));

  test('does not begin at a tick that is too late', async () => {
    const rows = Array.from({ length: 200 }, (_, row) => `01:${at(1800 + row).slice(14, 19)}`);
    expect(await utcOf(rows.toSpliced(100, 0, '01:20:00'))).toEqual(rows.map((row) => row.replace('01', '05')));
  });

  test('is settled in a column without a zone, and never in one with', async () => {
    const wall = arrowOf(['2026-11-01T01:59:00Z', '2026-11-01T01:01:00Z'], null);
    expect((await readText(wall, { timezone: NEW_YORK })).ticks[1].time).toBe('2026-11-01T06:01:00.000000Z');
    const zoned = arrowOf(['2026-11-01T05:59:00Z', '2026-11-01T05:01:00Z'], NEW_YORK);
    await expect(readText(zoned)).rejects.toThrow('unsorted');
  });
});

describe('a file of many blocks', () => {
  const ROWS = 60_000;
  const padding = ` ${'-'.repeat(280)}`;
  const fileOf = (rows) =>
    scratchFile('large.csv', `time,symbol,price,size,note\n${rows.map((row) => `${row},10,1,${padding}\n`).join('')}`);

  test.each([
    ['time', (row) => [row, row % 3]],
    ['symbol', (row) => [(3 * row) % ROWS, Math.floor((3 * row) / ROWS)]],
  ])('sorted by %s passes midnight and the repeated hour on threads', async (_, place) => {
    const startMs = Date.parse('2026-11-01T03:00:00Z');
    const timesMs = Array.from({ length: ROWS }, (_, row) => startMs + 300 * place(row)[0]);
    const clock = (ms) => new Date(ms - (ms < startMs + 3 * 3600e3 ? 4 : 5) * 3600e3).toISOString().slice(11, 23);
    const file = fileOf(timesMs.map((ms, row) => `${clock(ms)},S${place(row)[1]}`));
    const batches = await collect(readTicks(file, { date: '2026-10-31', timezone: NEW_YORK, threads: 2 }));
    expect(batches.length).toBeGreaterThan(2);
    expect(batches.flatMap(({ timeUs }) => [...timeUs]).join()).toBe(timesMs.map((ms) => 1000 * ms).join());
  });

  test.each(ENGINES)('gives the line of a leap, with the %s engine', async (engine) => {
    const rows = Array.from({ length: ROWS }, (_, row) => `${at(row)},${row % 9000 === 1 ? 'RARE' : 'X'}`);
    rows[45_000] = '# a note';
    rows[45_001] = `${LEAP},RARE`;
    await expect(collect(readTicks(fileOf(rows), { engine, threads: 2 }))).rejects.toThrow(
      /line 45003: "RARE".*line 54003/,
    );
  });
});

describe("a time column's own zone", () => {
  const TIMES = ['2026-03-16T23:30:00Z', '2026-03-17T00:30:00Z'];
  const SYDNEY = 'Australia/Sydney';
  const sessionVwaps = async (paths, options) =>
    (await run(readTicks(paths, options), { engine: 'cpu', windows: ['session'], rows: 'all' })).rows.map(
      ({ vwap }) => vwap,
    );
  const offsetCsv = (time, price = 100) => `${time},X,${price},1\n`;
  const HEADER = 'time,symbol,price,size\n';

  test.each([SYDNEY, '+11:00'])('%s starts the sessions of an Arrow file, unless --timezone is given', async (zone) => {
    const file = scratchFile('a.arrow', arrowOf(TIMES, zone));
    expect(await sessionVwaps(file)).toEqual([100, 105]);
    expect(await sessionVwaps(file, { timezone: 'UTC' })).toEqual([100, 110]);
    expect(await sessionVwaps(file, { to: '2026-03-17 11:00' })).toEqual([100]);
  });

  test('is read from what a Parquet writer noted', async () => {
    const columnData = [
      { name: 'time', data: TIMES.map((time) => new Date(time)), type: 'TIMESTAMP' },
      { name: 'symbol', data: ['X', 'X'], type: 'STRING' },
      { name: 'price', data: [100, 110], type: 'DOUBLE' },
      { name: 'size', data: [1, 1], type: 'DOUBLE' },
    ];
    const schema = Buffer.from(tableToIPC(tableFromIPC(arrowOf(TIMES, SYDNEY)), 'stream'));
    for (const [key, value] of [
      ['ARROW:schema', schema.subarray(0, 8 + schema.readInt32LE(4)).toString('base64')],
      ['pandas', JSON.stringify({ columns: [{ name: 'time', metadata: { timezone: SYDNEY } }] })],
    ]) {
      const file = scratchFile(
        'a.parquet',
        Buffer.from(parquetWriteBuffer({ columnData, kvMetadata: [{ key, value }] })),
      );
      expect(await sessionVwaps(file)).toEqual([100, 105]);
    }
  });

  test('is missing from INT96, so --timezone holds', async () => {
    const timeOf = async (options) => (await read(fixture('int96.parquet'), options)).ticks[0].time;
    expect(await timeOf()).toBe('2026-01-15T09:30:00.250000Z');
    expect(await timeOf({ timezone: NEW_YORK })).toBe('2026-01-15T14:30:00.250000Z');
  });

  test('is the offset that text gives, also across files that summer time parts', async () => {
    const march = scratchFile(
      'a.csv',
      HEADER + offsetCsv('2026-03-17 10:30:00+11:00') + offsetCsv('2026-03-17 11:30:00+11:00', 110),
    );
    const may = scratchFile(
      'b.csv',
      HEADER + offsetCsv('2026-05-18 09:30:00+10:00', 200) + offsetCsv('2026-05-18 10:30:00+10:00', 210),
    );
    expect((await read(march)).zone).toBe('+11:00');
    expect(await sessionVwaps([march, may])).toEqual([100, 105, 200, 205]);
  });
});

test('batchTicks skips what is too late, wherever it cuts', async () => {
  const ticks = [T(0), T(100), T(101), T(30), T(41), T(102), T(-86_400, 'Y')];
  for (const maxTicks of [1, 3, 100]) {
    const batches = await collect(batched(ticks, { maxTicks }));
    expect(ticksOf(batches)).toEqual(ticks.toSpliced(3, 1));
    expect(batches.flatMap(({ skipped }) => Object.entries(skipped))).toEqual([['too-late', 1]]);
  }
});

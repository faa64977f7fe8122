import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import fc from 'fast-check';
import polars from 'nodejs-polars';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ByteBuilder } from '../../src/files/output/byte-builder.js';
import { ndjsonFormat } from '../../src/files/output/line-formats.js';
import { TableWriter } from '../../src/files/output/table-writer.js';
import { ROW_SCHEMA, rowTable } from '../../src/files/output/tables.js';
import { generateMarket, indicators, rowsOf } from '../../src/index.js';
import { END_US, FIRST_US, formatTime } from '../../src/market/time.js';
import { WorkerThread } from '../../src/support/worker.js';
import { scratchFolder } from '../support/files.js';
import { batched, collect, ticksOf } from '../support/ticks.js';

describe('text without strings', () => {
  const builder = new ByteBuilder();
  function textOf(add, value) {
    builder[add](value);
    return builder.take().toString();
  }
  const misprinted = (numbers) => numbers.filter((value) => textOf('addNumber', value) !== String(value));

  test('numbers are printed as String prints them', () => {
    const doubles = fc.sample(fc.double(), { seed: 1, numRuns: 2000 });
    const fractions = Array.from({ length: 100_000 }, (_, n) => Math.sin(n) * 10 ** ((n % 26) - 8));
    const rounded = fractions.map((value, n) => Number(value.toPrecision(1 + (n % 17))));
    const ties = Array.from({ length: 20_000 }, (_, n) => 3 ** (n % 32) + (2 * n + 1) / 2 ** (n % 23));
    expect(misprinted([...doubles, ...fractions, ...rounded, ...ties])).toEqual([]);
  });

  test('also beside powers of two and ten', () => {
    const powers = Array.from({ length: 90 }, (_, n) => [2 ** (n - 30), Number(`1e${n - 30}`)]).flat();
    const near = powers.flatMap((power) => [-3, -2, -1, 0, 1, 2].map((steps) => power * (1 + steps * 2 ** -53)));
    expect(misprinted([...near, 0, -0, 199_999.9999, 200_000, 0.00005, Number.NEGATIVE_INFINITY])).toEqual([]);
  });

  test('times are printed as formatTime prints them', () => {
    const times = fc.sample(fc.integer({ min: FIRST_US / 1e6, max: END_US / 1e6 - 1 }), { seed: 2, numRuns: 3000 });
    const timesUs = [...times.map((second, n) => second * 1e6 + n * 333), FIRST_US, END_US - 1, -1, 0, 86_399_999_999];
    expect(timesUs.map((timeUs) => textOf('addTime', timeUs))).toEqual(timesUs.map(formatTime));
  });
});

const SCHEMA = [
  { name: 'time', type: 'time' },
  { name: 'symbol', type: 'text' },
  ...['rare', 'usual', 'constant', 'blank'].map((name) => ({ name, type: 'number' })),
  { name: 'flag', type: 'label' },
];
const VALUES = [
  (row) => (row % 1001 === 7 ? Number.NaN : (row - 9) * 1_000_003),
  (row) => (row % 3 === 0 ? Number.NaN : row / 7),
  (row) => (row % 5 === 0 ? Number.NaN : (row % 300) - 1.5),
  () => 2,
  () => Number.NaN,
];

/** All tables lie in the same arrays, and the list of symbols grows, as in a run. */
async function write(name, rowCount, tableRows, threads = 0) {
  const path = join(scratchFolder(), name);
  const writer = await TableWriter.open(path, { threads });
  await writer.begin(SCHEMA);
  const numbers = VALUES.map(() => new Float64Array(tableRows));
  const symbols = { ids: new Uint32Array(tableRows), texts: [] };
  const flags = { ids: new Uint8Array(tableRows), texts: [null, 'odd', 'odd'] };
  for (let first = 0; first < rowCount; first += tableRows) {
    for (let at = 0, row = first; at < tableRows; at++, row++) {
      for (let column = 0; column < VALUES.length; column++) numbers[column][at] = VALUES[column](row);
      symbols.ids[at] = row >> 2;
      symbols.texts[row >> 2] ??= `é${row >> 2}`;
      flags.ids[at] = row % 3;
    }
    await writer.write({ length: tableRows, columns: [numbers[0], symbols, ...numbers.slice(1), flags] });
  }
  await writer.commit();
  return path;
}

test.each(['csv', 'arrow', 'parquet'])('threads write the same bytes as one writer: %s', async (extension) => {
  const call = vi.spyOn(WorkerThread.prototype, 'call');
  onTestFinished(() => call.mockRestore());
  const expected = readFileSync(await write(`rows.${extension}`, 540_000, 90_000));
  expect(call).not.toHaveBeenCalled();
  expect(readFileSync(await write(`rows.${extension}`, 540_000, 90_000, 2)).equals(expected)).toBe(true);
  expect(call.mock.calls.length).toBeGreaterThan(1);
});

describe('blanks, repeats and ranges reach other programs', () => {
  const expected = Array.from({ length: 2002 }, (_, row) => {
    const [time, ...numbers] = VALUES.map((valueAt) => (Number.isNaN(valueAt(row)) ? null : valueAt(row)));
    return [time, `é${row >> 2}`, ...numbers, row % 3 === 0 ? null : 'odd'];
  });

  test.each([
    ['rows.arrow', polars.readIPC],
    ['rows.parquet', polars.readParquet],
    // After its magic word an Arrow file is a stream, and some programs read it so.
    ['stream.arrow', (bytes) => polars.readIPCStream(bytes.subarray(8))],
  ])('Polars, from %s', async (name, open) => {
    const frame = open(readFileSync(await write(name, 2002, 1001)));
    expect(frame.withColumns(polars.col('time').cast(polars.Float64)).rows()).toEqual(expected);
  });

  test('DuckDB', async () => {
    const duckdb = await (await DuckDBInstance.create()).connect();
    const rowsOf = async (sql) => (await duckdb.runAndReadAll(sql)).getRowsJS();
    const path = await write('rows.parquet', 2002, 1001);
    expect(await rowsOf(`SELECT * REPLACE (epoch_us(time)::DOUBLE AS time) FROM '${path}'`)).toEqual(expected);
    const ranges = `SELECT stats_min_value, stats_max_value, stats_null_count::INT FROM parquet_metadata('${path}')`;
    expect((await rowsOf(ranges)).slice(1)).toEqual([
      ['é0', 'é99', 0],
      [String(1 / 7), String(2000 / 7), 668],
      ['-0.5', '297.5', 401],
      ['2.0', '2.0', 0],
      [null, null, 2002],
      ['odd', 'odd', 668],
    ]);
  });
});

test.each([
  [[4], 'all'],
  [[4], 'bargains'],
  [[4, 16], 'all'],
])('a table has the rows of its batch: %j, %s', async (windows, selection) => {
  const ticks = batched(ticksOf([...generateMarket({ symbols: 3, ticks: 600, seed: 2 })]), { maxTicks: 200 });
  const batches = await collect(ticks.pipe(indicators({ engine: 'cpu', windows, rows: 'all' })));
  expect(batches).toHaveLength(3);
  const format = ndjsonFormat(ROW_SCHEMA);
  for (const batch of batches) {
    const bytes = new ByteBuilder();
    format.encodePart(rowTable(batch, selection), bytes);
    const lines = String(bytes.take()).split('\n').slice(0, -1);
    expect(lines.length).toBeGreaterThan(0);
    expect(lines.map((line) => JSON.parse(line))).toEqual(rowsOf(batch, selection));
  }
});

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { DuckDBInstance } from '@duckdb/node-api';
import polars from 'nodejs-polars';
import { describe, expect, test } from 'vitest';
import { writeTicks } from '../../src/files/write-ticks.js';
import { generateMarket, readTicks } from '../../src/index.js';
import { tickwright } from '../support/command.js';
import { fixture, scratchFile, scratchFolder } from '../support/files.js';
import { read, readText } from '../support/reading.js';
import { at, batched, collect, run, ticksOf, trade } from '../support/ticks.js';

const duckdb = await (await DuckDBInstance.create()).connect();
const query = async (sql) => (await duckdb.runAndReadAll(sql)).getRowObjectsJson();
const { ticks: TICKS } = await read(fixture('ticks.csv'));

describe.each(['csv', 'csv.gz', 'ndjson', 'arrow', 'parquet'])('ticks written as %s', (extension) => {
  test('come back the same', async () => {
    const path = join(scratchFolder(), `ticks.${extension}`);
    const batches = [...generateMarket({ symbols: 300, ticks: 130_000, seed: 8 })];
    await writeTicks(batches, path);
    expect(JSON.stringify((await read(path)).ticks) === JSON.stringify(ticksOf(batches))).toBe(true);
  });

  test('keep awkward symbols and numbers', async () => {
    const path = join(scratchFolder(), `ticks.${extension}`);
    const ticks = ['=1+1', '<b>x</b>', 'a,"b"', '000001', ' é ', '@x'].map((symbol, index) =>
      trade([1e-12, 999999999999999, 1e29, 214748.3648, 0.1, 7][index], 0.00000026, { symbol }),
    );
    await writeTicks(await collect(batched(ticks)), path);
    expect((await read(path)).ticks).toEqual(ticks);
  });
});

test.each(['arrow', 'parquet'])('%s can be gzipped, empty or cut short', async (extension) => {
  const bytes = readFileSync(fixture(`stored/ticks-1.${extension}`));
  expect((await readText(gzipSync(bytes))).ticks).toHaveLength(2);
  await expect(readText(bytes.subarray(0, -40))).rejects.toThrow(/cannot be read as .*cut short/);
  const path = join(scratchFolder(), `empty.${extension}`);
  await writeTicks([], path);
  expect((await read(path)).ticks).toEqual([]);
});

test('a newer stored format is refused', async () => {
  const path = join(scratchFolder(), 'new.parquet');
  await query(`COPY (SELECT 1 AS time) TO '${path}' (KV_METADATA {'tickwright.format': '3'})`);
  await expect(read(path)).rejects.toThrow(/has format 3.*upgrade/);
});

describe("other programs' files", () => {
  const source = `read_csv('${fixture('ticks.csv')}', types = {symbol: 'VARCHAR', time: 'TIMESTAMP'})`;

  test.each([
    ['doubles', '*', 'snappy'],
    [
      'decimals and nanoseconds',
      '* REPLACE (time::TIMESTAMP::TIMESTAMP_NS AS time, price::DECIMAL(18, 4) AS price, size::DECIMAL(38, 10) AS size)',
      'zstd',
    ],
    ['floats and epoch numbers', '* REPLACE (epoch_ns(time) AS time, price::FLOAT AS price)', 'gzip'],
    ['a date beside a time', 'time::TIMESTAMP::DATE AS date, time::TIMESTAMP::TIME AS time, * EXCLUDE (time)', 'lz4'],
  ])("DuckDB's Parquet with %s", async (_, columns, compression) => {
    const path = join(scratchFolder(), 'ticks.parquet');
    await query(`COPY (SELECT ${columns} FROM ${source}) TO '${path}' (COMPRESSION ${compression})`);
    expect((await read(path)).ticks).toEqual(TICKS);
  });

  test.each(['uncompressed', 'lz4', 'zstd'])("Polars' Arrow, %s", async (compression) => {
    const folder = scratchFolder();
    await writeTicks(await collect(readTicks(fixture('ticks.csv'))), join(folder, 'ours.parquet'));
    const frame = polars
      .readParquet(join(folder, 'ours.parquet'))
      .withColumns(polars.col('type').cast(polars.Categorical), polars.col('price').cast(polars.Float32));
    frame.writeIPC(join(folder, 'file.arrow'), { compression });
    frame.writeIPCStream(join(folder, 'stream.arrow'), { compression });
    for (const name of ['file.arrow', 'stream.arrow']) expect((await read(join(folder, name))).ticks).toEqual(TICKS);
  });

  test('a bad value has its row and column', async () => {
    const path = join(scratchFolder(), 'bad.parquet');
    await query(
      `COPY (FROM (VALUES ('${at(0)}', 'X', 1.0::DOUBLE, 1), ('${at(1)}', 'X', 'inf'::DOUBLE, 1)) t(time, symbol, price, size)) TO '${path}'`,
    );
    await expect(read(path)).rejects.toThrow('row 2, column 3 (price)');
  });
});

describe('rows have proper types', () => {
  const write = async (name) => {
    const path = join(scratchFolder(), name);
    expect((await tickwright(['backtest', fixture('ticks.csv'), '--rows', 'all', '--out', path])).status).toBe(0);
    return { path, rows: (await run(readTicks(fixture('ticks.csv')), { rows: 'all' })).rows };
  };

  test('in DuckDB', async () => {
    const { path, rows } = await write('rows.parquet');
    const types = (await query(`DESCRIBE FROM '${path}'`)).map(
      (column) => `${column.column_name} ${column.column_type}`,
    );
    expect(types.join()).toBe(
      'time TIMESTAMP WITH TIME ZONE,symbol VARCHAR,window VARCHAR,vwap DOUBLE,bid DOUBLE,ask DOUBLE,ask_size DOUBLE,gap_bps DOUBLE,bargain_index DOUBLE,branch VARCHAR,flag VARCHAR',
    );
    const found = await query(`SELECT symbol, vwap, bargain_index AS "bargainIndex", branch, flag FROM '${path}'`);
    expect(rows).toMatchObject(found);
    expect(await query(`SELECT epoch_us(min(time)) AS first FROM '${path}'`)).toEqual([{ first: '1768487400000001' }]);
  });

  test.each([
    ['rows.arrow', polars.readIPC],
    ['rows.parquet', polars.readParquet],
  ])('in Polars, from %s', async (name, open) => {
    const { path, rows } = await write(name);
    const frame = open(readFileSync(path));
    expect(frame.dtypes.map(({ variant }) => variant).join()).toBe(
      'Datetime,String,String,Float64,Float64,Float64,Float64,Float64,Float64,String,String',
    );
    expect(rows).toMatchObject(frame.select('symbol', 'vwap', 'ask', 'branch', 'flag').toRecords());
  });
});

test('a formula stays text in CSV', async () => {
  const path = scratchFile('in.csv', `time,symbol,price,size\n${at(0)},=1+1,1,1\n`);
  expect((await tickwright(['backtest', path, '--rows', 'trades', '--out', '-'])).stdout).toContain(",'=1+1,");
});

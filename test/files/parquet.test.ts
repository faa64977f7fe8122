import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { parquetMetadata } from 'hyparquet';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { describe, expect, test } from 'vitest';
import { unpackerOf } from '../../src/files/columnar/parquet-codecs.js';
import { nullsOfRoom, roomBytes } from '../../src/files/columnar/parquet-placing.js';
import { ColumnReader } from '../../src/files/columnar/parquet-reader.js';
import { openParquet } from '../../src/files/columnar/parquet-table.js';
import { readFiles } from '../../src/files/read-files.js';
import { backtest, InputError } from '../../src/index.js';
import { COLUMN_NAMES } from '../../src/market/ticks.js';
import { packWhole } from '../../src/support/codecs.js';
import { addCounts } from '../../src/support/counts.js';
import { seededRandom } from '../../src/support/random.js';
import { fixture, scratchFile, scratchFolder } from '../support/files.js';

const duckdb = await (await DuckDBInstance.create()).connect();
const START_US = 1_768_487_400_000_000;

/** Trades and quotes in runs of every length, a second apart, with a thousand rows for each symbol. */
const marketOf = (rows) => `
  SELECT make_timestamp(${START_US} + n * 1000000) AS time, 'S' || (1000 + n // 1000) AS symbol,
    if(is_trade, 1 + n % 977 / 4, NULL) AS price, if(is_trade, 1 + n % 7, NULL) AS size,
    if(is_trade, NULL, 2 + n / 8) AS ask, if(is_trade, NULL, 1 + n % 5)::INT AS ask_size,
    if(n % 11 = 0, 'M', NULL) AS condition
  FROM (SELECT n, hash(n // (1 + n // 500 % 40)) % 3 = 0 AS is_trade FROM range(${rows}) t(n))`;

async function copy(select, name, options = '') {
  const path = join(scratchFolder(), name);
  await duckdb.run(`COPY (${select}) TO '${path}' ${options && `(${options})`}`);
  return path;
}

/** Each column's bytes, however the ticks were cut into batches. */
async function read(path, options = {}) {
  const [pieces, skipped] = [COLUMN_NAMES.map(() => []), {}];
  let [length, symbols] = [0, []];
  for await (const batch of readFiles([path], { engine: 'cpu', threads: 0, onNotice() {}, ...options })) {
    for (const [at, name] of COLUMN_NAMES.entries()) pieces[at].push(Buffer.copyBytesFrom(batch[name]));
    addCounts(skipped, batch.skipped);
    [length, symbols] = [length + batch.length, batch.symbols];
  }
  return { length, symbols, skipped, columns: pieces.map((column) => Buffer.concat(column).toString('latin1')) };
}

describe('pages of every kind give the ticks of the same rows in CSV', () => {
  const market = marketOf(20_000);
  const expected = async () => read(await copy(market, 'ticks.csv'));

  test.each([
    "COMPRESSION 'uncompressed', DICTIONARY_SIZE_LIMIT 0",
    "COMPRESSION 'brotli', ROW_GROUP_SIZE 4096",
    "COMPRESSION 'zstd', PARQUET_VERSION v2",
    "COMPRESSION 'snappy', PARQUET_VERSION v2, DICTIONARY_SIZE_LIMIT 0",
  ])('%s', async (options) => {
    expect(await read(await copy(market, 'ticks.parquet', options))).toEqual(await expected());
  });

  test('small pages of version 2, which end at different rows in each column', async () => {
    const columns = (await duckdb.runAndReadAll(market)).getColumnsObjectJS();
    const columnData = Object.entries(columns).map(([name, data]) => ({ name, data }));
    const path = scratchFile('ticks.parquet', Buffer.from(parquetWriteBuffer({ columnData, pageSize: 3001 })));
    expect(await read(path)).toEqual(await expected());
  });

  test.each(['epoch_ns(time)', 'epoch_ms(time)::UBIGINT', 'epoch(time)'])('times as %s', async (time) => {
    const path = await copy(`SELECT * REPLACE (${time} AS time) FROM (${market})`, 'ticks.parquet');
    expect(await read(path)).toEqual(await expected());
  });

  test('a dictionary that fills up, after which pyarrow stores plain values', async () => {
    const path = fixture('full-dictionary.parquet');
    const ticks = await read(path);
    expect(ticks).toMatchObject({ length: 500, skipped: { 'sale-condition': 100 } });
    expect(ticks).toEqual(await read(await copy(`SELECT * FROM '${path}'`, 'ticks.csv')));
  });

  test('conditions as lists', async () => {
    const list = "CASE WHEN condition = 'M' THEN ['F', NULL, 'M'] WHEN size = 1 THEN [] WHEN size = 2 THEN ['F'] END";
    const path = await copy(`SELECT * REPLACE (${list} AS condition) FROM (${market})`, 'ticks.parquet');
    expect(await read(path)).toEqual(await expected());
  });
});

test.each([0, 1])('a page of nulls needs no dictionary before it, at byte %i', async (start) => {
  const columnData = [{ name: 'bid', type: 'DOUBLE', encoding: 'RLE_DICTIONARY', data: [null, null, null] }];
  const whole = parquetWriteBuffer({ columnData, codec: 'UNCOMPRESSED' });
  const { schema, row_groups } = parquetMetadata(whole);
  const { dictionary_page_offset: _, ...chunk } = row_groups[0].columns[0].meta_data;
  const file = whole.slice(Number(chunk.data_page_offset) - start);
  const stored = { ...chunk, data_page_offset: BigInt(start) };
  const room = { buffer: new ArrayBuffer(roomBytes(3)), byteOffset: 0, rowCount: 3 };
  await new ColumnReader(file, schema).read([{ position: 0, stored, start: 0, room }]);
  expect(nullsOfRoom(room).words[0] & 0b1111).toBe(0b1000);
});

test("LZ4 is read bare, and in Hadoop's blocks", () => {
  const text = Buffer.from('tick '.repeat(200));
  const block = Buffer.from(packWhole('lz4Block', text));
  const lengths = Buffer.from(Uint32Array.of(text.length, block.length).buffer).swap32();
  const unpack = unpackerOf('LZ4');
  expect(String(Buffer.from(unpack(block, 1000)))).toBe(String(text));
  expect(String(unpack(Buffer.concat([lengths, block, lengths, block]), 2000))).toBe(`${text}${text}`);
});

describe('one huge row group', () => {
  test('is read in parts, each of which can be had alone, and also with threads that decode it', async () => {
    const path = await copy(marketOf(400_000), 'huge.parquet', "COMPRESSION 'zstd', ROW_GROUP_SIZE 500000");
    expect(parquetMetadata(new Uint8Array(readFileSync(path)).buffer).row_groups).toHaveLength(1);
    const tables = await Promise.all([0, 2].map((threads) => openParquet(undefined, path, threads)));
    async function partsOf(table, isWanted) {
      const parts = [];
      for await (const { groups } of table.read({ positions: [0, 1, 4], isWanted })) {
        const cells = ({ columns, rowCount }) =>
          Array.from({ length: Math.min(50, rowCount) }, (_, row) => columns.map(({ text }) => text(row)).join());
        parts.push({ rowCount: groups.reduce((sum, { rowCount }) => sum + rowCount, 0), cells: groups.flatMap(cells) });
      }
      await table.close();
      return parts;
    }
    const all = await partsOf(tables[0], () => true);
    expect(all.map(({ rowCount }) => rowCount)).toEqual([100_000, 100_000, 100_000, 100_000]);
    expect(all[3].cells[0]).toMatch(/^2026-01-19T01:50:00.000000Z,S1300,/);
    expect(await partsOf(tables[1], (index) => index % 2 === 1)).toEqual([all[1], all[3]]);
  });

  test('gives a part only its own texts, of a dictionary that has more', async () => {
    const select = "SELECT if(n % 9 = 1, NULL, 'T' || n % 90000) AS note FROM range(140000) t(n)";
    const path = await copy(select, 'huge.parquet', 'ROW_GROUP_SIZE 200000, DICTIONARY_SIZE_LIMIT 100000');
    const table = await openParquet(undefined, path, 0);
    const parts = [];
    for await (const { groups } of table.read({ positions: [0], isWanted: () => true })) {
      const [{ text, texts }] = groups[0].columns;
      parts.push([texts.count, ...[0, 1, 69_998].map(text)]);
    }
    await table.close();
    expect(parts).toEqual([
      [62_222, 'T0', '', 'T69998'],
      [62_222, 'T70000', 'T70001', 'T49998'],
    ]);
  });
});

describe('row groups that are not wanted', () => {
  /** Its fourth group, of the rows from 6,144 on, cannot be read. */
  async function damagedFile(select = marketOf(10_000)) {
    const path = await copy(select, 'ticks.parquet', 'ROW_GROUP_SIZE 2048');
    const bytes = new Uint8Array(readFileSync(path));
    const start = Number(parquetMetadata(bytes.buffer).row_groups[3].columns[0].meta_data.data_page_offset);
    writeFileSync(path, bytes.fill(0xff, start, start + 100));
    await expect(read(path)).rejects.toThrow('cannot be read as Parquet');
    return path;
  }

  test.each([
    [{ symbols: ['S1001', 'S1009'] }, 'time'],
    [{ to: '2026-01-15T16:12:24Z' }, 'time'],
    [{ to: '2026-01-15T16:12:24Z' }, 'epoch_ns(time)'],
  ])('are not read, and their rows are counted: %o by %s', async (options, time) => {
    const market = `SELECT * EXCLUDE (condition) REPLACE (${time} AS time) FROM (${marketOf(10_000)})`;
    const { symbols: _, ...expected } = await read(await copy(market, 'ticks.csv'), options);
    expect(await read(await damagedFile(market), options)).toMatchObject(expected);
  });

  test.each([
    { symbols: ['S1006'] },
    { symbols: ['S1008'] },
    { to: '2026-01-15T16:12:24.000001Z' },
    { to: '2026-01-15T08:00:00Z', timezone: 'Asia/Tokyo' },
  ])('are only those that cannot hold a wanted row: %o', async (options) => {
    await expect(read(await damagedFile(), options)).rejects.toThrow('cannot be read as Parquet');
  });

  test('are not read ahead by threads, before the first rows have shown which they are', async () => {
    const table = await openParquet(undefined, await damagedFile(), 2);
    const skippedRows = [];
    const reasonToSkip = () => (skippedRows.length > 0 ? 'other-symbol' : undefined);
    for await (const { skipped } of table.read({ positions: [0], isWanted: () => true, reasonToSkip }))
      skippedRows.push(skipped?.rowCount ?? 0);
    await table.close();
    expect(skippedRows).toEqual([0, 2048, 2048, 2048, 1808]);
  });

  test('are not told by a symbol that lacks its suffix', async () => {
    const select = `SELECT *, 'B' AS sym_suffix FROM (${marketOf(6000)})`;
    const path = await copy(select, 'ticks.parquet', 'ROW_GROUP_SIZE 2048');
    const [name] = (await read(path)).symbols.slice(-1);
    expect(name).toMatch(/^S1005.B$/);
    expect((await read(path, { symbols: [name] })).length).toBeGreaterThan(900);
  });

  test('still count in the number of a bad row', async () => {
    const price = `if(epoch_us(time) = ${START_US + 9500e6}, 'inf'::DOUBLE, price)`;
    const select = `SELECT * REPLACE (${price} AS price) FROM (${marketOf(10_000)})`;
    const path = await copy(select, 'bad.parquet', 'ROW_GROUP_SIZE 2048');
    await expect(read(path, { symbols: ['S1009'] })).rejects.toThrow('row 9501, column 3');
  });
});

test.each(['uncompressed', 'zstd'])('any damage to a file gives ticks or a refusal: %s', async (compression) => {
  const path = await copy(marketOf(600), 'ticks.parquet', `COMPRESSION '${compression}'`);
  const [whole, random] = [readFileSync(path), seededRandom(3)];
  let refusals = 0;
  for (let round = 0; round < 100; round++) {
    const bytes = Buffer.from(whole);
    for (let left = 3; left > 0; left--) bytes[4 + Math.floor(random() * (bytes.length - 4))] = random() * 256;
    writeFileSync(path, bytes);
    await read(path).catch((error) => {
      expect(error).toBeInstanceOf(InputError);
      refusals++;
    });
  }
  expect(refusals).toBeGreaterThan(20);
});

describe("the bids' sizes", () => {
  const market = `SELECT *, ask - 1 AS bid, 1 + ask_size AS bid_size FROM (${marketOf(3000)})`;
  const options = { engine: 'cpu', windows: [4], onNotice() {} };

  test.each([
    ['a formula', { let: { depth: 'bid_size' } }],
    ['a rule that sells', { rules: [{ side: 'sell' }] }],
    ['a trade', { rules: [{ trade: { size: 1, hold: '5s' } }] }],
    ['onBatch', { onBatch() {} }],
    ['a run that skips bad rows', { skipBadRows: true }],
  ])('are read only where they are needed, as for %s', async (_, need) => {
    const path = await copy(market, 'ticks.parquet');
    const { windows } = await backtest(path, { ...options, ...need });
    const bytes = new Uint8Array(readFileSync(path));
    const stored = parquetMetadata(bytes.buffer).row_groups[0].columns.at(-1).meta_data;
    const start = Number(stored.data_page_offset);
    writeFileSync(path, bytes.fill(0xff, start, start + 20));
    expect((await backtest(path, options)).windows).toEqual(windows);
    await expect(backtest(path, { ...options, ...need })).rejects.toThrow('cannot be read as Parquet');
  });
});

import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import * as arrow from 'apache-arrow';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { describe, expect, test } from 'vitest';
import { scratchFolder } from '../support/files.js';
import { read, readText } from '../support/reading.js';
import { at, trade } from '../support/ticks.js';

const TICK = trade(83.481, 3, { symbol: 'AB' });
const one = (value, type) => arrow.vectorFromArray([value], type);
const coded = (dictionary) =>
  arrow.makeVector(
    arrow.makeData({
      type: new arrow.Dictionary(dictionary.type, new arrow.Int8()),
      data: Int8Array.of(0),
      dictionary,
    }),
  );

function decimal(units, scale, bitWidth) {
  const data = Uint32Array.from({ length: bitWidth / 32 }, (_, word) =>
    Number(BigInt.asUintN(32, units >> BigInt(32 * word))),
  );
  return arrow.makeVector(arrow.makeData({ type: new arrow.Decimal(scale, 9, bitWidth), length: 1, data }));
}

function readArrow(columns, options) {
  const usual = { time: one(at(0)), symbol: one('AB'), price: one(83.481), size: one(3) };
  return readText(arrow.tableToIPC(new arrow.Table({ ...usual, ...columns })), options);
}

describe('in Arrow', () => {
  const bytes = Buffer.from('AB');
  const list = (type) => new arrow.List(new arrow.Field('item', type));

  test.each([
    ['binary symbols', { symbol: one(bytes, new arrow.Binary()) }],
    ['large binary symbols', { symbol: one(bytes, new arrow.LargeBinary()) }],
    ['padded symbols', { symbol: one(Buffer.from('AB\0\0'), new arrow.FixedSizeBinary(4)) }],
    ['coded binary symbols', { symbol: coded(one(bytes, new arrow.Binary())) }],
    ['large strings', { symbol: one('AB', new arrow.LargeUtf8()) }],
    ...[32, 64, 128].map((bits) => [`decimal${bits} prices`, { price: decimal(83481n, 3, bits) }]),
    ['decimal256 prices', { price: decimal(83481n * 10n ** 57n, 60, 256) }],
    ['coded decimals', { price: coded(decimal(83481n, 3, 128)) }],
    ['coded floats', { price: coded(one(83.481, new arrow.Float32())) }],
    ['decimal times', { time: decimal(1768489200_000000000n, 9, 128) }],
    ['unsigned sizes', { size: one(3n, new arrow.Uint64()) }],
    ['a flag for corrections', { correction: one(false) }],
    ['a column of nulls', { condition: one(null, new arrow.Null()) }],
    ['any type that is not read', { note: one({ a: 1 }) }],
    [
      'the time of day as a duration',
      { date: one('2026-01-15'), time: one(54_000n * 10n ** 9n, new arrow.DurationNanosecond()) },
    ],
  ])('%s are read', async (_, columns) => {
    expect((await readArrow(columns)).ticks).toEqual([TICK]);
  });

  test('a negative decimal is no price, and a list may hold conditions', async () => {
    expect((await readArrow({ price: decimal(-5n, 3, 256) })).skipped).toEqual({ 'no-price': 1 });
    const condition = one(['@', 'M'], list(new arrow.Utf8()));
    expect((await readArrow({ condition }, { onNotice() {} })).skipped).toEqual({ 'sale-condition': 1 });
  });

  test('a decimal comma applies only to strings', async () => {
    const columns = { price: decimal(83481n, 3, 128), size: one('3,0') };
    expect((await readArrow(columns, { decimalMark: 'comma' })).ticks).toEqual([TICK]);
  });

  test.each([
    ['price', one(Uint8Array.of(7), new arrow.FixedSizeBinary(1)), 'FixedSizeBinary'],
    ['price', one(83.481, new arrow.Float16()), 'Float16'],
    ['price', one([83.481], list(new arrow.Float64())), 'List'],
    ['size', one(true), 'Bool'],
    ['size', one(3n, new arrow.DurationSecond()), 'Duration'],
    ['symbol', one({ root: 'AB' }), 'Struct'],
    ['time', coded(one(new Date(at(0)), new arrow.TimestampMillisecond())), 'Dictionary'],
  ])('a %s is refused by its type (%#)', async (name, column, type) => {
    await expect(readArrow({ [name]: column })).rejects.toThrow(new RegExp(`"${name}" has the type ${type}.*cast it`));
  });
});

describe('in Parquet', async () => {
  const duckdb = await (await DuckDBInstance.create()).connect();

  async function readParquet(replacement) {
    const path = join(scratchFolder(), 'ticks.parquet');
    const usual = `SELECT '${at(0)}' AS time, 'AB' AS symbol, 83.481 AS price, 3 AS size, '' AS condition`;
    await duckdb.run(`COPY (SELECT * REPLACE (${replacement}) FROM (${usual})) TO '${path}'`);
    return read(path);
  }

  test.each([
    "'AB'::BLOB AS symbol",
    "'AB'::ENUM('AB') AS symbol",
    '83.481::DECIMAL(38, 20) AS price',
    '3::UBIGINT AS size',
    '3::UTINYINT AS size',
    "['@', 'I'] AS condition",
  ])('%s is read', async (replacement) => {
    expect((await readParquet(replacement)).ticks).toEqual([TICK]);
  });

  test('symbols of a fixed width, and decimals with only the newer annotation, are read', async () => {
    const fixed = { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 4 };
    const columns = [
      [{ name: 'time', type: 'BYTE_ARRAY', converted_type: 'UTF8' }, at(0)],
      [{ name: 'symbol', ...fixed }, Buffer.from('AB\0\0')],
      [
        { name: 'price', ...fixed, logical_type: { type: 'DECIMAL', scale: 3, precision: 9 } },
        Buffer.from('00014619', 'hex'),
      ],
      [{ name: 'size', type: 'INT32' }, 3],
    ];
    const file = parquetWriteBuffer({
      schema: [{ name: 'root', num_children: 4 }, ...columns.map(([one]) => ({ ...one, repetition_type: 'REQUIRED' }))],
      columnData: columns.map(([{ name }, value]) => ({ name, data: [value] })),
    });
    expect((await readText(Buffer.from(file))).ticks).toEqual([TICK]);
  });

  test.each([
    ['[83.481] AS price', 'LIST'],
    ["{'root': 'AB'} AS symbol", 'STRUCT'],
    ['true AS size', 'BOOLEAN'],
    ["DATE '2026-01-15' AS price", 'DATE'],
    ['INTERVAL 3 SECOND AS time', 'INTERVAL'],
  ])('%s is refused by its type', async (replacement, type) => {
    await expect(readParquet(replacement)).rejects.toThrow(`has the type ${type}`);
  });
});

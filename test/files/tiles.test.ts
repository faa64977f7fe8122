import { readFileSync } from 'node:fs';
import {
  Dictionary,
  Float64,
  Int16,
  LargeUtf8,
  makeData,
  makeVector,
  Table,
  TimestampNanosecond,
  tableToIPC,
  Utf8,
  vectorFromArray,
} from 'apache-arrow';
import { parquetWriteBuffer } from 'hyparquet-writer';
import polars from 'nodejs-polars';
import { afterEach, expect, test, vi } from 'vitest';
import { TableScanner } from '../../src/files/columnar/table-scanner.js';
import { listInputs } from '../../src/files/inputs.js';
import { readInput } from '../../src/files/read-input.js';
import { SymbolTable } from '../../src/market/symbols.js';
import { formatTime } from '../../src/market/time.js';
import { addCounts } from '../../src/support/counts.js';
import { seededRandom } from '../../src/support/random.js';
import { scratchFile } from '../support/files.js';
import { read } from '../support/reading.js';
import { ticksOf } from '../support/ticks.js';

const NUMBERS = ['price', 'size', 'bid', 'bid_size', 'ask', 'ask_size'];
const ODD_NUMBERS = [
  null,
  0,
  -0,
  -1,
  Number.NaN,
  Number.POSITIVE_INFINITY,
  7.400000000000001,
  2.6e-7,
  1e-13,
  123456789012.3456,
  1e31,
];
const ODD_SYMBOLS = ['', 'é', 'SIXTEEN-BYTES-16', 'SIXTEEN-BYTES-16+', 'A'.repeat(100), 'trade'];

/** `oddShare` of the fields are unusual. */
function rowsWith(oddShare, length) {
  const random = seededRandom(length);
  const pick = (list) => list[Math.floor(random() * list.length)];
  const mostly = (usual, odd) => (random() < oddShare ? pick(odd) : usual);
  return Array.from({ length }, (_, row) => {
    const type = pick(['trade', 'quote', 'quote']);
    const numberAt = (column) => (column < 2 === (type === 'trade') ? Math.ceil(random() * 1e5) / 100 : null);
    const timeUs = mostly(1768489200e6 + 1000 * row, [0.1e15, 9e15]);
    const symbol = mostly(`S${Math.floor(random() * 3000)}`, ODD_SYMBOLS);
    return {
      timeUs,
      // Among another symbol's ticks these would make the file unsorted.
      symbol: timeUs === 0.1e15 ? 'OLD' : symbol,
      type: mostly(type, ['T', 'no-quote', 'whole-quote', 'bar', '']),
      condition: mostly('@', ['M', '@ Q', '']),
      quote_exchange: mostly('N', ['P', '', '12']),
      correction: mostly('0', ['1', '']),
      ...Object.fromEntries(NUMBERS.map((name, column) => [name, mostly(numberAt(column), ODD_NUMBERS)])),
    };
  });
}

function arrowOf(rows, { textType = () => new Utf8(), batchRows = rows.length } = {}) {
  const { timeUs: _, ...first } = rows[0];
  const data = BigInt64Array.from(rows, ({ timeUs }) => BigInt(timeUs) * 1000n + 999n);
  const columns = Object.keys(first).map((name) => [
    name,
    vectorFromArray(
      rows.map((row) => row[name]),
      NUMBERS.includes(name) ? new Float64() : textType(),
    ),
  ]);
  const time = makeVector(makeData({ type: new TimestampNanosecond('UTC'), data }));
  const table = new Table({ time, ...Object.fromEntries(columns) });
  const batches = Array.from(
    { length: Math.ceil(rows.length / batchRows) },
    (_, index) => table.slice(index * batchRows, (index + 1) * batchRows).batches,
  );
  return scratchFile('ticks.arrow', tableToIPC(new Table(batches.flat()), 'file'));
}

function csvOf(rows) {
  const lines = rows.map(({ timeUs, ...rest }) => [formatTime(timeUs), ...Object.values(rest)].join());
  return scratchFile('ticks.csv', `${['time', ...Object.keys(rows[0]).slice(1)].join()}\n${lines.join('\n')}\n`);
}

test.each([
  [0, 4113, {}],
  [0.0002, 9001, {}],
  [0.05, 5000, {}],
  [0.05, 3000, { quoteExchange: 'N', from: '2026-01-15T15:00:01Z', symbols: ['S1', 'S2', 'é'] }],
  [0.01, 2500, { quoteSizeMultiplier: 100 }],
])('Arrow with %d of its fields unusual gives what the same rows give as CSV', async (oddShare, length, filters) => {
  const rows = rowsWith(oddShare, length);
  const options = { ...filters, skipBadRows: true, onNotice() {} };
  const [columns, text] = [await read(arrowOf(rows), options), await read(csvOf(rows), options)];
  expect(columns.ticks.length).toBeGreaterThan(0);
  expect(columns.ticks).toEqual(text.ticks);
  expect(columns.skipped).toEqual(text.skipped);
});

afterEach(() => vi.restoreAllMocks());

/** Said to be large, a file goes to the device. */
async function readAsLarge(path, options, batchTicks) {
  const [input] = await listInputs([path], () => {});
  const quiet = { onSource() {}, onDialect() {}, onTicks() {}, onListings() {}, onRead() {}, onNotice: expect.fail };
  const reading = {
    ...quiet,
    label: 'file',
    options,
    symbols: new SymbolTable(),
    blockBytes: 1 << 30,
    threads: 1,
    batchTicks,
  };
  const batches = [];
  for await (const batch of readInput({ ...input, sizeBytes: 1 << 30 }, reading)) batches.push(batch);
  return {
    ticks: ticksOf(batches),
    symbols: batches[0].symbols,
    lengths: batches.map(({ length }) => length),
    skipped: batches.reduce((all, { skipped }) => addCounts(all, skipped), {}),
  };
}

/** It writes texts as views, and here a size as integers. */
function frameOf(rows) {
  return polars.readIPC(readFileSync(arrowOf(rows))).withColumns(polars.col('size').cast(polars.Int64, false));
}

function byPolars(rows, compression) {
  const path = scratchFile('polars.arrow', '');
  frameOf(rows).writeIPC(path, { compression });
  return path;
}

const rowsWithNulls = () =>
  rowsWith(0.01, 15_015).map((row, index) => (index % 97 === 0 ? { ...row, condition: null } : row));

/** It fails unless the kernel has read nearly all rows. */
async function readOnDevice(path, options) {
  const complete = vi.spyOn(TableScanner.prototype, 'complete');
  const read = await readAsLarge(path, options, 5000);
  const byHost = complete.mock.results.map(({ value }) => value.rowsReadByHost / value.rowCount);
  expect(byHost).toHaveLength(3);
  expect(Math.max(...byHost)).toBeLessThan(0.1);
  expect(read.ticks.length).toBeGreaterThan(0);
  return read;
}

test.each([
  ['plain texts', (rows) => arrowOf(rows), {}],
  ['small record batches', (rows) => arrowOf(rows, { batchRows: 1001 }), { quoteExchange: 'N', symbols: ['S1', 'é'] }],
  ['large texts', (rows) => arrowOf(rows, { textType: () => new LargeUtf8() }), {}],
  ['dictionaries', (rows) => arrowOf(rows, { textType: () => new Dictionary(new Utf8(), new Int16()) }), {}],
  ["Polars' types", (rows) => byPolars(rows, 'uncompressed'), {}],
  ["Polars' types, compressed", (rows) => byPolars(rows, 'lz4'), {}],
])('the device reads Arrow with %s as JavaScript does', async (_, write, filters) => {
  const [path, options] = [write(rowsWithNulls()), { ...filters, skipBadRows: true }];
  expect(await readOnDevice(path, options)).toEqual(await readAsLarge(path, { ...options, engine: 'cpu' }, 5000));
});

/** Each column's pages end at other rows, and none at the end of a block. */
function inSmallPages(rows, encoding) {
  const { timeUs: _, ...first } = rows[0];
  const time = { name: 'time', data: rows.map(({ timeUs }) => BigInt(timeUs)), type: 'INT64' };
  const columns = Object.keys(first).map((name) => ({
    name,
    data: rows.map((row) => row[name]),
    ...(NUMBERS.includes(name) ? { type: 'DOUBLE', encoding } : { type: 'STRING' }),
  }));
  const bytes = parquetWriteBuffer({ columnData: [time, ...columns], pageSize: 3001, rowGroupSize: rows.length });
  return scratchFile('ticks.parquet', Buffer.from(bytes));
}

test.each([
  ['one page for a column', {}],
  ['small row groups', { rowGroupSize: 1001 }],
])("the device and JavaScript read Polars' Parquet with %s as they do its Arrow", async (_, layout) => {
  const [rows, path, options] = [rowsWithNulls(), scratchFile('polars.parquet', ''), { skipBadRows: true }];
  frameOf(rows).writeParquet(path, { compression: 'zstd', ...layout });
  const { ticks, skipped } = await readAsLarge(byPolars(rows, 'uncompressed'), options, 5000);
  expect(await readOnDevice(path, options)).toMatchObject({ ticks, skipped });
  expect(await readAsLarge(path, { ...options, engine: 'cpu' }, 5000)).toMatchObject({ ticks, skipped });
});

test.each(['PLAIN', 'RLE_DICTIONARY'])(
  'numbers with nulls in small pages of %s are those of Arrow',
  async (encoding) => {
    // The first pages of the bids' sizes have no null, and a long run of nulls follows.
    const rows = rowsWithNulls()
      .filter(({ timeUs }) => timeUs > 1e15 && timeUs < 2e15)
      .map((row, index) => ({ ...row, bid_size: index < 1500 ? 1 : index < 9000 ? null : row.bid_size }));
    const [path, options] = [inSmallPages(rows, encoding), { skipBadRows: true }];
    const { ticks, skipped } = await readAsLarge(arrowOf(rows), options, 5000);
    expect(await readOnDevice(path, options)).toMatchObject({ ticks, skipped });
    expect(await readAsLarge(path, { ...options, engine: 'cpu' }, 5000)).toMatchObject({ ticks, skipped });
  },
);

test('a bad value that the device meets has its row and column', async () => {
  const rows = rowsWith(0, 9000);
  rows[7777].bid_size = Number.POSITIVE_INFINITY;
  await expect(readAsLarge(arrowOf(rows, { batchRows: 1001 }), {}, 4500)).rejects.toThrow(
    'row 7778, column 10 (bid_size)',
  );
});

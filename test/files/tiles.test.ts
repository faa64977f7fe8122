import {
  Float64,
  makeData,
  makeVector,
  Table,
  TimestampNanosecond,
  tableToIPC,
  Utf8,
  vectorFromArray,
} from 'apache-arrow';
import { expect, test } from 'vitest';
import { seededRandom } from '../../src/market/random.js';
import { formatTime } from '../../src/market/time.js';
import { scratchFile } from '../support/files.js';
import { read } from '../support/reading.js';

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
      type: mostly(type, ['T', 'no-quote', 'bar', '']),
      condition: mostly('@', ['M', '@ Q', '']),
      quote_exchange: mostly('N', ['P', '', '12']),
      correction: mostly('0', ['1', '']),
      ...Object.fromEntries(NUMBERS.map((name, column) => [name, mostly(numberAt(column), ODD_NUMBERS)])),
    };
  });
}

function arrowOf(rows) {
  const { timeUs: _, ...first } = rows[0];
  const data = BigInt64Array.from(rows, ({ timeUs }) => BigInt(timeUs) * 1000n + 999n);
  const columns = Object.keys(first).map((name) => [
    name,
    vectorFromArray(
      rows.map((row) => row[name]),
      NUMBERS.includes(name) ? new Float64() : new Utf8(),
    ),
  ]);
  const time = makeVector(makeData({ type: new TimestampNanosecond('UTC'), data }));
  return scratchFile('ticks.arrow', tableToIPC(new Table({ time, ...Object.fromEntries(columns) }), 'file'));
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

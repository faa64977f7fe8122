import { statSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { RecordBatchFileWriter, tableFromArrays } from 'apache-arrow';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { TableScanner } from '../../src/files/columnar/table-scanner.js';
import { listInputs } from '../../src/files/inputs.js';
import { readInput } from '../../src/files/read-input.js';
import { writeTicks } from '../../src/files/write-ticks.js';
import { generateMarket } from '../../src/index.js';
import { SymbolTable } from '../../src/market/symbols.js';
import { COLUMN_NAMES } from '../../src/market/ticks.js';
import { addCounts } from '../../src/support/counts.js';
import { scratchFile, scratchFolder } from '../support/files.js';

/** With blocks this small, any file is large enough for threads. */
async function readWith(threads, path, options = {}) {
  const [input] = await listInputs([path], () => {});
  const scan = vi.spyOn(TableScanner.prototype, 'scan');
  onTestFinished(() => scan.mockRestore());
  scan.mockClear();
  const found = { columns: [], skipped: {}, sources: [], readBytes: 0 };
  const symbols = new SymbolTable();
  const onSource = (source) => found.sources.push(source);
  const onRead = (bytes) => (found.readBytes += bytes);
  try {
    for await (const batch of readInput(input, {
      label: 'file',
      options: { ...options, engine: 'cpu' },
      symbols,
      blockBytes: 1,
      threads,
      onSource,
      onTicks() {},
      onDialect() {},
      onListings() {},
      onRead,
    })) {
      found.columns.push(
        Buffer.concat(COLUMN_NAMES.map((name) => Buffer.copyBytesFrom(batch[name]))).toString('base64'),
      );
      addCounts(found.skipped, batch.skipped);
    }
  } catch (error) {
    found.error = error.message;
  }
  return [
    { ...found, symbols: symbols.names },
    new Set(scan.mock.calls.map(([{ ranges }]) => ranges[0]?.columns)).size,
  ];
}

test.each(['arrow', 'parquet'])('threads give the same ticks and symbol ids as one reader: %s', async (extension) => {
  const path = join(scratchFolder(), `ticks.${extension}`);
  await writeTicks(generateMarket({ symbols: 9000, ticks: 600_000, seed: 5 }), path);
  const [expected, groups] = await readWith(0, path);
  const [found, groupsHere] = await readWith(4, path);
  expect(groups).toBeGreaterThan(3);
  expect(groupsHere).toBe(1);
  expect(found).toEqual(expected);
  expect(found.readBytes / statSync(path).size).toBeCloseTo(1, 1);
});

test('empty record batches, at the start too, are passed over', async () => {
  const column = (valueAt) => Float64Array.from({ length: 7 }, (_, row) => valueAt(row));
  const table = tableFromArrays({ time: column((row) => 1.7e12 + row), price: column(() => 2), size: column(() => 1) });
  const batches = [0, 0, 5, 0, 6, 7].map((length) => table.batches[0].slice(0, length));
  const path = scratchFile('ticks.arrow', RecordBatchFileWriter.writeAll(batches).toUint8Array(true));
  const [found, groupsHere] = await readWith(4, path, { symbol: 'X' });
  const [expected] = await readWith(0, path, { symbol: 'X' });
  expect(expected.columns).toHaveLength(3);
  expect({ ...found, columns: found.columns.filter(Boolean) }).toEqual(expected);
  expect(groupsHere).toBe(1);
});

describe('a bad row in a row group that a thread has', async () => {
  const duckdb = await (await DuckDBInstance.create()).connect();
  async function fileWithBadRow() {
    const path = join(scratchFolder(), 'bad.parquet');
    await duckdb.run(`COPY (
      SELECT 1700000000000 + n AS time, 'S' || n // 100 AS symbol, if(n = 11000, 'abc', '1.5') AS price, 1 AS size
      FROM range(20000) t(n)) TO '${path}' (ROW_GROUP_SIZE 2048)`);
    return path;
  }

  test("gives its own row's number, after the ticks of the groups before", async () => {
    const path = await fileWithBadRow();
    const [found, groupsHere] = await readWith(6, path);
    expect(found.error).toMatch(/row 11001.*"abc"/);
    expect(groupsHere).toBe(1);
    expect(found).toEqual((await readWith(0, path))[0]);
  });

  test('can be skipped', async () => {
    const [found, groupsHere] = await readWith(6, await fileWithBadRow(), { skipBadRows: true });
    expect([found.error, found.skipped, groupsHere]).toEqual([undefined, { 'bad-row': 1 }, 1]);
  });
});

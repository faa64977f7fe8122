import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import polars from 'nodejs-polars';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ByteSource } from '../../src/files/byte-source.js';
import { openTable } from '../../src/files/columnar/table.js';
import { writeTicks } from '../../src/files/write-ticks.js';
import { generateMarket } from '../../src/index.js';
import { WorkerThread } from '../../src/support/worker.js';
import { scratchFolder } from '../support/files.js';
import { read } from '../support/reading.js';

const FRAME_MAGICS = { lz4: '04224d18', zstd: '28b52ffd' };

/** The first two columns are of no use, and one of them is nested. */
async function writeMarket(compression, ticks) {
  const [plain, packed] = ['plain.arrow', 'packed.arrow'].map((name) => join(scratchFolder(), name));
  await writeTicks(generateMarket({ symbols: 20, ticks, seed: 3 }), plain);
  const frame = polars.readIPC(readFileSync(plain));
  const unused = [
    polars.col('ask').alias('spare'),
    polars.concatList(polars.col('bid'), polars.col('ask')).alias('pair'),
  ];
  frame.select(...unused, ...frame.columns).writeIPC(packed, { compression });
  return { plain, packed };
}

/** Every thousandth row of some columns. */
async function sampleOf(path, names, threads) {
  const source = await ByteSource.ofFile(path, () => {});
  const table = await openTable('Arrow', source, path, threads);
  onTestFinished(() => Promise.all([source.close(), table.close()]));
  const [positions, rows] = [names.map((name) => table.names.indexOf(name)), []];
  let row = 0;
  for await (const { groups } of table.read({ positions, isWanted: () => true }))
    for (const { columns, rowCount } of groups)
      for (let at = 0; at < rowCount; at++) if (row++ % 1000 === 0) rows.push(columns.map(({ text }) => text(at)));
  return rows;
}

describe.each(['lz4', 'zstd'])('%s', (compression) => {
  test('threads unpack the same values', async () => {
    const { plain, packed } = await writeMarket(compression, 300_000);
    const names = ['time', 'symbol', 'price', 'ask_size'];
    const expected = await sampleOf(plain, names, 2);
    expect(expected).toHaveLength(300);
    const call = vi.spyOn(WorkerThread.prototype, 'call');
    onTestFinished(() => call.mockRestore());
    expect(await sampleOf(packed, names, 0)).toEqual(expected);
    expect(call).not.toHaveBeenCalled();
    expect(await sampleOf(packed, names, 2)).toEqual(expected);
    expect(call).toHaveBeenCalled();
  });

  test('only the columns that are used are unpacked, and damage in those is refused', async () => {
    const { plain, packed } = await writeMarket(compression, 2000);
    const [whole, magic] = [readFileSync(packed), Buffer.from(FRAME_MAGICS[compression], 'hex')];
    const readWith = (damage) => {
      const bytes = Buffer.from(whole);
      damage(bytes);
      writeFileSync(packed, bytes);
      return read(packed);
    };
    const [first, last] = [whole.indexOf(magic), whole.lastIndexOf(magic)];
    expect((await readWith((bytes) => bytes.fill(0, first, first + 4))).ticks).toEqual((await read(plain)).ticks);
    await expect(readWith((bytes) => bytes.fill(0, last, last + 4))).rejects.toThrow('cannot be read as Arrow');
    for (const length of [-2n, 8n, 2n ** 20n, 2n ** 62n])
      await expect(readWith((bytes) => bytes.writeBigInt64LE(length, last - 8))).rejects.toThrow(
        'cannot be read as Arrow',
      );
  });
});

import polars from 'nodejs-polars';
import { expect, test } from 'vitest';
import { InputError, readTicks } from '../../src/index.js';
import { scratchFile, scratchFolder } from '../support/files.js';
import { fuzzTest, unsoundTick } from '../support/fuzz.js';
import { at, collect } from '../support/ticks.js';

const rows = Array.from({ length: 12 }, (_, row) => ({
  note: `too long to lie within a view ${row}`,
  time: new Date(at(row)),
  symbol: 'XY'[row % 2],
  price: 10 + row,
  size: 1,
}));
const frame = polars.DataFrame(rows).withColumns(polars.col('symbol').cast(polars.Categorical));
const FILES = ['uncompressed', 'lz4', 'zstd'].map((compression) => frame.writeIPC({ compression }));

async function outcomeOf(bytes, folder) {
  const path = scratchFile('day.arrow', bytes, folder);
  const batches = await collect(readTicks(path, { onNotice() {} })).catch((error) => error);
  if (batches instanceof InputError) return /as Arrow \((.*)\);/.exec(batches.message)?.[1] ?? 'refused';
  if (batches instanceof Error) throw batches;
  for (const batch of batches) expect(unsoundTick(batch)).toBeUndefined();
  return 'read';
}

fuzzTest('a spoilt Arrow file gives sound ticks, or a refusal', { runs: 200, outcomes: ['read', 'refused'] }, () => {
  const folder = scratchFolder();
  return (fuzzer) => {
    // Bytes that were put in or cut out would only move the index, and get no further.
    const bytes = Buffer.from(fuzzer.pick(FILES));
    fuzzer.noise(1 + fuzzer.below(3)).copy(bytes, fuzzer.below(bytes.length));
    return outcomeOf(bytes, folder);
  };
});

test('a count of two billion columns, rows or buffers is refused', async () => {
  const [folder, outcomes] = [scratchFolder(), new Set()];
  for (const file of [...FILES.slice(0, 2), frame.writeIPCStream()])
    for (let word = 0; word + 4 <= file.length; word += 4) {
      if (![1, frame.width, frame.height].includes(file.readUInt32LE(word))) continue;
      const bytes = Buffer.from(file);
      bytes.writeInt32LE(2e9, word);
      outcomes.add(await outcomeOf(bytes, folder));
    }
  for (const cause of ['its metadata is damaged', 'a column is shorter than its batch', 'a batch lacks a buffer'])
    expect(outcomes).toContain(cause);
});

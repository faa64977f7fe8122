import { readTicks } from '../../src/index.js';
import { addCounts } from '../../src/support/counts.js';
import { scratchFile } from './files.js';
import { collect, ticksOf } from './ticks.js';

export async function read(paths, options = {}) {
  const sources = [];
  const batches = await collect(readTicks(paths, { ...options, onSource: (source) => sources.push(source) }));
  return {
    ticks: ticksOf(batches.filter(({ warmUp }) => !warmUp)),
    ...(options.from && { warmUp: ticksOf(batches.filter(({ warmUp }) => warmUp)) }),
    skipped: batches.reduce((all, { skipped }) => addCounts(all, skipped), {}),
    sources,
    zone: batches[0].zone,
  };
}

export const readText = (content, options, name = 'ticks.csv') => read(scratchFile(name, content), options);

import { summaryRace } from '../against-peers.mjs';
import { targetFor } from '../timing.mjs';
import { marketFile } from '../workload.mjs';

export const title = 'CSV to a summary, window 64, whole process';

export async function measure(options) {
  const file = await marketFile(options.ticks, 'csv');
  return summaryRace(options, [64], { ours: file, duckdb: file, polars: file }, targetFor(options, 3));
}

import { summaryRace } from '../against-peers.mjs';
import { targetFor } from '../timing.mjs';
import { marketFile, NINE_WINDOWS } from '../workload.mjs';

export const title = 'Arrow (DuckDB: Parquet) to a summary, nine windows, whole process';

export async function measure(options) {
  const file = await marketFile(options.ticks, 'arrow');
  const duckdb = options.duckdb && (await marketFile(options.ticks, 'parquet'));
  return summaryRace(options, NINE_WINDOWS, { ours: file, duckdb, polars: file }, targetFor(options, 4));
}

import { addCounts } from '../market/counts.js';
import { NO_QUOTE, type SkipCounts, type TickBatch } from '../market/ticks.js';
import { UTC } from '../market/zone.js';
import { TableWriter, type WriteOptions } from './output/table-writer.js';
import { tickSchema, tickTable } from './output/tables.js';

export interface Written {
  readonly ticks: number;
  /** Those of the ticks that are quotes which were closed, halted or not firm. */
  readonly noQuotes: number;
  readonly skipped: SkipCounts;
  /** What the ticks had and the file does not, as sentences. */
  readonly losses: readonly string[];
}

/** Writes ticks in the product's own layout. `withExchange` is asked once the first batch has been read. */
export async function writeTicks(
  batches: AsyncIterable<TickBatch> | Iterable<TickBatch>,
  path: string,
  options: WriteOptions & { readonly withExchange?: () => boolean } = {},
): Promise<Written> {
  const writer = await TableWriter.open(path, options);
  const written = { ticks: 0, noQuotes: 0, skipped: {} };
  const losses = new Set<string>();
  try {
    for await (const batch of batches) {
      const withExchange = options.withExchange?.() ?? false;
      await writer.begin(tickSchema(withExchange), batch.zone);
      await writer.write(tickTable(batch, withExchange));
      written.ticks += batch.length;
      for (const kind of batch.kind) if (kind === NO_QUOTE) written.noQuotes++;
      addCounts(written.skipped, batch.skipped);
      if (batch.zone === undefined)
        losses.add(`The sources' time zones differ, so ${path} has none; give --session when you read it.`);
      else if (batch.zone !== UTC && !writer.storesZone) {
        losses.add(
          `This format carries no session zone; give --timezone ${batch.zone} when you read it, or write Arrow or Parquet.`,
        );
      }
      if (batch.gaps?.length || batch.warmUp)
        losses.add(
          "Only a journal marks venue gaps and warm-up ticks, so signals from this file may differ from the journal's.",
        );
    }
    await writer.begin(tickSchema(false));
    await writer.commit();
  } finally {
    writer.discard();
  }
  return { ...written, losses: [...losses] };
}

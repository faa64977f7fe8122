import { Engine } from '../../engine/engine.js';
import { resolveSettings } from '../../engine/settings.js';
import { readFiles } from '../../files/read-files.js';
import { addCounts } from '../../market/counts.js';
import { returnBuffers } from '../../market/spare-buffers.js';
import { firstTicks, type SkipCounts, type TickBatch } from '../../market/ticks.js';
import type { BacktestOptions } from '../backtest.js';
import type { Outcome } from '../run-pipeline.js';
import { Dealer } from './dealer.js';
import { Lane, ROOM_TICKS } from './lane.js';

/** Symbols have nothing to do with each other, so this thread only reads the files and deals their ticks to lanes. */
export async function runLanes(
  paths: readonly string[],
  options: BacktestOptions & { readonly lanes: number },
): Promise<Outcome[]> {
  const onNotice = onceEach(options.onNotice ?? console.error);
  const lanes = Array.from({ length: options.lanes }, () => new Lane(onNotice));
  const starting = start(lanes, { ...options, onNotice });
  const dealing = deal(readFiles(paths, { ...options, onNotice }), lanes, starting);
  await Promise.allSettled([starting, dealing]);
  const outcomes = lanes.map((lane) => lane.finish());
  await Promise.allSettled(outcomes);
  await Promise.all([starting, dealing]);
  return Promise.all(outcomes);
}

function onceEach(onNotice: (notice: string) => void): (notice: string) => void {
  const given = new Set<string>();
  return (notice) => {
    if (!given.has(notice)) onNotice(notice);
    given.add(notice);
  };
}

/** A driver has to start on the main thread. That also compiles the kernels once for all, while the lanes load. */
async function start(lanes: readonly Lane[], options: BacktestOptions): Promise<void> {
  (await Engine.open(resolveSettings(options))).close();
  const ringSlots = new BigInt64Array(new SharedArrayBuffer(8));
  for (const lane of lanes) lane.start({ ...options, ringSlots });
}

async function deal(batches: AsyncIterable<TickBatch>, lanes: readonly Lane[], starting: Promise<void>): Promise<void> {
  const dealer = new Dealer(lanes);
  const skipped: SkipCounts = {};
  let zone: string | undefined;
  for await (const batch of batches) {
    await starting;
    ({ zone } = batch);
    addCounts(skipped, batch.skipped);
    dealer.seatSymbols(batch);
    for (let start = 0; start < batch.length; start += ROOM_TICKS) {
      dealer.deal(firstTicks(batch, Math.min(ROOM_TICKS, batch.length - start), start));
      for (const lane of lanes) if (lane.isFull) await lane.send({ zone, skipped: {} });
    }
    returnBuffers([batch.timeUs]);
  }
  await starting;
  for (const lane of lanes) await lane.send({ zone, skipped: lane === lanes[0] ? skipped : {} });
}

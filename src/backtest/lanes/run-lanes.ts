import { allowedDevices } from '../../engine/choose-backend.js';
import { Engine } from '../../engine/engine.js';
import { tryOnDevice } from '../../engine/fallback.js';
import { resolveSettings } from '../../engine/settings.js';
import { readFiles } from '../../files/read-files.js';
import { addCounts } from '../../market/counts.js';
import { returnBuffers } from '../../market/spare-buffers.js';
import { firstTicks, type SkipCounts, type TickBatch } from '../../market/ticks.js';
import type { BacktestOptions } from '../backtest.js';
import type { Outcome } from '../outcome.js';
import { Dealer } from './dealer.js';
import { Lane, ROOM_TICKS } from './lane.js';

/** Each lane has a context, which on a GPU is slow to make. */
const DEFAULT_MAX_GPU_LANES = 3;

/** Symbols have nothing to do with each other, so this thread only reads the files and deals their ticks to lanes. */
export async function runLanes(paths: readonly string[], options: BacktestOptions, count: number): Promise<Outcome[]> {
  const onNotice = onceEach(options.onNotice ?? console.error);
  const lanes = Array.from({ length: count }, () => new Lane(onNotice));
  const starting = start(lanes, { ...options, onNotice });
  const dealing = deal(readFiles(paths, { ...options, onNotice }), starting);
  // A bad option is reported at once, although the first batch may be a long way off.
  dealing.catch(() => {});
  const dealt = starting.then((started) => dealing.then(() => started));
  await Promise.allSettled([dealt]);
  const outcomes = lanes.map((lane) => lane.finish());
  await Promise.allSettled(outcomes);
  return Promise.all(outcomes.slice(0, (await dealt).length));
}

function onceEach(onNotice: (notice: string) => void): (notice: string) => void {
  const given = new Set<string>();
  return (notice) => {
    if (!given.has(notice)) onNotice(notice);
    given.add(notice);
  };
}

/** Returns the lanes that it has started. They load their code while the device is found. */
async function start(lanes: readonly Lane[], options: BacktestOptions): Promise<readonly Lane[]> {
  const settings = resolveSettings(options);
  const devices = await allowedDevices(settings);
  // The exact kernel's work is so light that a bus costs more than a GPU saves.
  const mayChoose = settings.device === 'auto' && settings.kernel === 'exact';
  const onCpu = mayChoose ? devices.find(({ type }) => type === 'cpu') : undefined;
  const device = onCpu?.index ?? settings.device;
  // A driver has to start on the main thread. That also compiles and calibrates once for all.
  const engine =
    (await tryOnDevice(settings, () => Engine.open({ ...settings, device }))) ??
    (await Engine.open({ ...settings, engine: 'cpu' }));
  engine.close();
  options.onReady?.(engine.info);

  const mayUseGpu = !onCpu && devices.some(({ type }) => type !== 'cpu');
  const started = mayUseGpu && options.lanes === undefined ? lanes.slice(0, DEFAULT_MAX_GPU_LANES) : lanes;
  const ringSlots = new BigInt64Array(new SharedArrayBuffer(8));
  const choice = engine.info.engine === 'cpu' ? ({ engine: 'cpu' } as const) : { device };
  for (const lane of started) lane.start({ ...options, ...choice, ringSlots });
  return started;
}

async function deal(batches: AsyncIterable<TickBatch>, starting: Promise<readonly Lane[]>): Promise<void> {
  let dealer: Dealer | undefined;
  const skipped: SkipCounts = {};
  let zone: string | undefined;
  for await (const batch of batches) {
    const lanes = await starting;
    dealer ??= new Dealer(lanes);
    ({ zone } = batch);
    addCounts(skipped, batch.skipped);
    dealer.seatSymbols(batch);
    for (let start = 0; start < batch.length; start += ROOM_TICKS) {
      dealer.deal(firstTicks(batch, Math.min(ROOM_TICKS, batch.length - start), start));
      for (const lane of lanes) if (lane.isFull) await lane.send({ zone, skipped: {} });
    }
    returnBuffers([batch.timeUs]);
  }
  const lanes = await starting;
  for (const lane of lanes) await lane.send({ zone, skipped: lane === lanes[0] ? skipped : {} });
}

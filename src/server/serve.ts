import {
  concat,
  concatMap,
  defer,
  EMPTY,
  firstValueFrom,
  ignoreElements,
  lastValueFrom,
  ReplaySubject,
  Subject,
  take,
  takeWhile,
} from 'rxjs';
import type { FeedOptions } from '../feeds/feed-settings.js';
import { LiveFeed } from '../feeds/live-feed.js';
import { listInputs } from '../files/inputs.js';
import { Journal, type Retention } from '../files/journal/journal.js';
import type { JournalBatch } from '../files/journal/record.js';
import type { ReadOptions } from '../files/options.js';
import type { RowBatch } from '../market/rows.js';
import { type IndicatorOptions, indicators } from '../pipeline/indicators.js';
import { pacedMap } from '../pipeline/paced-map.js';
import { pulled } from '../pipeline/pulled.js';
import { bargainAlerts } from '../signals/alerts.js';
import type { Parcel } from '../signals/delivery/courier.js';
import { resolveRules, windowsWithRules } from '../signals/rules.js';
import { JournalOutputs } from './journal-outputs.js';
import { pastTicks } from './past-ticks.js';
import { type RunningServer, Station, type StationOptions } from './station.js';

export interface ServeOptions
  extends Omit<FeedOptions, 'onState' | 'onNotice'>,
    Omit<IndicatorOptions, 'onReady' | 'onNotice'>,
    StationOptions {
  /** A folder. */
  readonly journal?: string;
  readonly retention?: Retention;
  /** Files whose ticks fill the windows first, and how to read them. */
  readonly warmUp?: readonly string[];
  readonly readOptions?: ReadOptions;
}

/** A live device gets less time than a backtest's, but enough for a driver that compiles at the first launch. */
export const LIVE_DEVICE_TIMEOUT_MS = 15_000;

/** Runs a feed through the pipeline, and serves its rows and alerts. Resolves once it is listening. */
export async function serve(options: ServeOptions): Promise<RunningServer> {
  const { rules: ruleOptions = [{}], deviceTimeoutMs = LIVE_DEVICE_TIMEOUT_MS, warmUp, readOptions } = options;
  const rules = resolveRules(ruleOptions);
  const source = { name: options.feed, reconnects: () => feed.reconnects };
  const feed: LiveFeed = new LiveFeed({
    ...options,
    onNotice: (text) => health.notice(text),
    onState: (...change) => station.setState(...change),
  });
  const windows = windowsWithRules(options.windows, rules);
  const station = new Station(options, windows, rules, source);
  const { health, metrics, dispatcher } = station;
  const [engineOpened, allOpened] = [new ReplaySubject<void>(), new Subject<void>()];
  const compute = indicators({
    ...options,
    rules: ruleOptions,
    values: undefined,
    deviceTimeoutMs,
    onNotice: health.notice,
    onReady(info) {
      health.setEngine(info);
      engineOpened.next();
    },
  });
  let journal: Journal | undefined;
  const outputs = new JournalOutputs(options.journal);
  let isStopping = false;
  metrics.add('queued_ticks', 'Ticks waiting for the engine', () => feed.intake.queue.ticks);
  metrics.add('queue_full_total', 'Times that the sockets were paused for a full queue', () => feed.pauses);
  metrics.add('journal_bytes_total', 'Bytes written to the journal', () => journal?.writtenBytes ?? 0);

  /** Nothing leaves the process before its ticks are in the journal. */
  async function publish(batch: RowBatch): Promise<void> {
    const { ticks } = batch;
    // Recovered ticks may owe rows to an output, but have had their turn on the feed.
    const shown = ticks.recovered ? { ...batch, warmUp: true } : batch;
    const parcels = [...bargainAlerts(shown), ...station.healthAlerts.ofBatch(shown)].map((alert) =>
      dispatcher.pack(alert),
    );
    if (!ticks.recovered)
      await journal?.append(
        ticks,
        parcels.filter((parcel) => dispatcher.needsCourier(parcel)),
      );
    health.countSymbols(batch.symbols.length);
    station.publish(shown, parcels);
    await outputs.write(batch, ticks.recovered ? (ticks as JournalBatch).position : journal?.position);
    if (ticks.arrivedMs !== undefined && ticks.length > 0)
      metrics.latency.observe((performance.now() - ticks.arrivedMs) / 1000);
  }

  /** The pipeline could write this file, but would do so before the ticks are in the journal. */
  async function openValues(path: string): Promise<void> {
    const table = await (await import('../indicators/value-file.js')).valueTableFor(options.indicators ?? [], windows);
    outputs.add(path, await station.openOutput(path, table.schema, { inputs: warmUp }), (batch) => table.of(batch));
  }

  // No venue is called, and no file of values begun, for a device or an indicator that is refused.
  const opening = engineOpened.pipe(
    take(1),
    concatMap(async () => {
      if (station.out) outputs.add(options.out as string, station.out, station.tableOf);
      if (options.values !== undefined) await openValues(options.values);
      allOpened.next();
    }),
    ignoreElements(),
  );
  const past = pulled(() =>
    pastTicks(feed, {
      journal,
      writtenPositions: outputs.positions,
      warmUp,
      readOptions,
      onNote: (parcel) => dispatcher.send(parcel as Parcel),
    }),
  );
  const live = defer(() => {
    // The recovery may have been cut short, and a record after it would move the outputs past rows that they lack.
    if (isStopping) return EMPTY;
    health.setState('connecting');
    return feed.ticks();
  });
  return station.start({
    inputs: warmUp,
    ready: firstValueFrom(allOpened),
    async prepare() {
      if (warmUp?.length) await listInputs(warmUp, () => {});
      if (options.journal === undefined) return;
      journal = await Journal.open(options.journal, {
        ...options.retention,
        onNotice: health.notice,
        beforeSegment: (position) => outputs.settle(position),
      });
      await dispatcher.keepProgressIn(options.journal);
    },
    run: () =>
      lastValueFrom(concat(opening, past.pipe(takeWhile(() => !isStopping)), live).pipe(compute, pacedMap(publish)), {
        defaultValue: undefined,
      }),
    stop() {
      isStopping = true;
      feed.stop();
    },
    release: () => journal?.close(),
  });
}

import {
  concat,
  concatMap,
  defer,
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
import { Journal, type JournalOptions } from '../files/journal/journal.js';
import type { ReadOptions } from '../files/options.js';
import type { RowBatch } from '../market/rows.js';
import { type IndicatorOptions, indicators } from '../pipeline/indicators.js';
import { pacedMap } from '../pipeline/paced-map.js';
import { pulled } from '../pipeline/pulled.js';
import { bargainAlerts } from '../signals/alerts.js';
import type { Parcel } from '../signals/delivery/courier.js';
import { resolveRules, windowsWithRules } from '../signals/rules.js';
import { pastTicks } from './past-ticks.js';
import { type RunningServer, Station, type StationOptions } from './station.js';
import type { ValueOutput } from './value-output.js';

export interface ServeOptions
  extends Omit<FeedOptions, 'onState' | 'onNotice'>,
    Omit<IndicatorOptions, 'onReady' | 'onNotice'>,
    StationOptions {
  /** A folder. */
  readonly journal?: string;
  readonly retention?: Omit<JournalOptions, 'onNotice'>;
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
  let values: ValueOutput | undefined;
  let isStopping = false;
  metrics.add('queued_ticks', 'Ticks waiting for the engine', () => feed.intake.queue.ticks);
  metrics.add('queue_full_total', 'Times that the sockets were paused for a full queue', () => feed.pauses);
  metrics.add('journal_bytes_total', 'Bytes written to the journal', () => journal?.writtenBytes ?? 0);

  /** Nothing leaves the process before its ticks are in the journal. */
  async function publish(batch: RowBatch): Promise<void> {
    const { ticks } = batch;
    const parcels = [...bargainAlerts(batch), ...station.healthAlerts.ofBatch(batch)].map((alert) =>
      dispatcher.pack(alert),
    );
    if (!ticks.recovered)
      await journal?.append(
        ticks,
        parcels.filter((parcel) => dispatcher.needsCourier(parcel)),
      );
    await Promise.all([station.publish(batch, parcels), values?.write(batch)]);
    if (ticks.arrivedMs !== undefined && ticks.length > 0)
      metrics.latency.observe((performance.now() - ticks.arrivedMs) / 1000);
  }

  // No venue is called, and no file of values begun, for a device or an indicator that is refused.
  const opening = engineOpened.pipe(
    take(1),
    concatMap(async () => {
      if (options.values !== undefined)
        values = await (await import('./value-output.js')).openValueOutput(options.values, options.indicators, windows);
      allOpened.next();
    }),
    ignoreElements(),
  );
  const past = pulled(() =>
    pastTicks(feed, { journal, warmUp, readOptions, onNote: (parcel) => dispatcher.send(parcel as Parcel) }),
  );
  const live = defer(() => {
    health.setState('connecting');
    return feed.ticks();
  });
  return station.start({
    inputs: warmUp,
    ready: firstValueFrom(allOpened),
    async prepare() {
      if (warmUp?.length) await listInputs(warmUp, () => {});
      if (options.journal === undefined) return;
      journal = await Journal.open(options.journal, { ...options.retention, onNotice: health.notice });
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
    release: () => Promise.resolve(values?.close()).finally(() => journal?.close()),
  });
}

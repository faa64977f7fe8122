import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { US_PER_MS } from '../market/time.js';
import { liveBufferBytes } from '../opencl/resource.js';
import type { Page } from './assets.js';
import type { Health } from './health.js';
import type { Hub } from './hub.js';

/** One number, or several by the value of a label. */
type Reading = () => number | Readonly<Record<string, number>>;

const PREFIX = 'tickwright_';

/** Prometheus metrics. They are read from the run's own counters when asked for, so the hot path pays nothing. */
export class Metrics {
  private readonly registry = new Registry();
  readonly latency = new Histogram({
    name: `${PREFIX}latency_seconds`,
    help: "From a batch's first frame arriving to its rows being sent",
    buckets: [0.001, 0.002, 0.003, 0.004, 0.005, 0.0075, 0.01, 0.02, 0.05, 0.1, 0.5, 2],
    registers: [this.registry],
  });

  constructor(hub: Hub, health: Health) {
    const { totals } = health;
    const { check } = totals;
    this.add(
      'ticks_total',
      'Ticks used',
      () => ({ trade: totals.trades, offer: totals.quotes, 'other-quote': totals.otherQuotes }),
      'type',
    );
    this.add('late_ticks_total', "Ticks older than their symbol's clock", () => totals.late);
    this.add('crossed_quotes_total', 'Offers below the bid in force', () => totals.crossed);
    this.add('skipped_total', 'Ticks and messages left out', () => totals.skipped, 'reason');
    this.add('published_total', 'Rows and alerts published', () => hub.history.lastSeq);
    this.add('checked_total', 'Rows recomputed on the CPU', () => check.checked);
    this.add(
      'divergences_total',
      'Rows and indicator values on which the CPU disagreed',
      () => ({
        branch: check.branch,
        tolerance: check.tolerance,
        overflow: check.overflow,
        indicator: hub.indicatorDivergences,
      }),
      'kind',
    );
    this.add('gaps_total', 'Gaps reported', () => ({ venue: totals.gaps, subscriber: hub.subscriberGaps }), 'kind');
    this.add('alerts_total', 'Alerts raised', () => health.alerts);
    this.add('reconnects_total', 'Reconnections to the source', () => hub.status?.reconnects ?? 0);
    this.add('feed_live', '1 while the source is live', () => Number(health.state === 'live'));
    this.add('on_device', '1 while an OpenCL device computes', () => Number(health.engine?.engine === 'opencl'));
    this.add(
      'lag_seconds',
      "This machine's clock less the latest row's time",
      () => (Date.now() - health.marketUs / US_PER_MS) / 1000 || 0,
    );
    this.add('symbols', 'Symbols seen', () => totals.symbols);
    this.add('subscribers', 'Clients of the feed', () => hub.readers.size);
    this.add('resident_memory_bytes', 'Memory of the process', () => process.memoryUsage.rss());
    this.add('device_memory_bytes', 'Memory of the live OpenCL buffers', liveBufferBytes);
  }

  /** A name that ends in `_total` is a counter, and any other a gauge. */
  add(name: string, help: string, read: Reading, label?: string): void {
    const Metric = name.endsWith('_total') ? Counter : Gauge;
    const metric: Counter | Gauge = new Metric({
      name: PREFIX + name,
      help,
      labelNames: label ? [label] : [],
      registers: [this.registry],
      collect() {
        const reading = read();
        metric.reset();
        if (typeof reading === 'number') metric.inc(reading);
        else for (const [value, count] of Object.entries(reading)) metric.inc({ [label as string]: value }, count);
      },
    });
  }

  readonly page = async (): Promise<Page> => ({ type: this.registry.contentType, body: await this.registry.metrics() });
}

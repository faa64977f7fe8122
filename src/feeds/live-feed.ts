import { Observable, type Subscriber } from 'rxjs';
import { printable, SymbolTable } from '../market/symbols.js';
import type { TickBatch } from '../market/ticks.js';
import { Backpressure } from '../support/backpressure.js';
import { InputError } from '../support/errors.js';
import { Connection, type ConnectionHost, type ConnectionState } from './connection.js';
import { type FeedOptions, type FeedSettings, resolveFeed } from './feed-settings.js';
import { Intake } from './intake.js';
import { chunked } from './venue.js';

/** With this many ticks waiting, the sockets are not read until half of them have gone. */
const MAX_QUEUED_TICKS = 200_000;
const BAD_MESSAGE_NOTICE_PAUSE_MS = 10_000;
/** The worst comes first. */
const STATES: readonly ConnectionState[] = ['closed', 'stale', 'reconnecting', 'connecting', 'live'];

/** A long text was cut when it was quoted, perhaps in the middle of the secret. */
function withoutSecret(text: string, secret: string): string {
  let rest = text.replaceAll(secret, '***');
  for (let length = secret.length - 1; length > 1; length--)
    rest = rest.replaceAll(`${secret.slice(0, length)}…`, '***…');
  return rest;
}

/** A venue's ticks as batches, from as many sockets as its limits call for. It can be run once. */
export class LiveFeed {
  readonly symbols = new SymbolTable();
  readonly intake: Intake;
  readonly settings: FeedSettings;
  /** How often the queue was full. */
  pauses = 0;
  private readonly carried: ReadonlySet<string>;
  private connections: Connection[] = [];
  private subscriber: Subscriber<TickBatch> | undefined;
  private readonly backpressure = new Backpressure();
  private timer: NodeJS.Timeout | undefined;
  private isFlushing = false;
  private isPaused = false;
  private ending: { readonly error?: Error } | undefined;
  private lastBadMessageMs = Number.NEGATIVE_INFINITY;

  constructor(private readonly options: FeedOptions) {
    this.settings = resolveFeed(options);
    const { zone, venue, symbols } = this.settings;
    this.carried = new Set(symbols);
    this.intake = new Intake({
      ...options,
      zone,
      venue,
      symbols: this.symbols,
      carries: (symbol) => this.carries(symbol),
      onNotice: (notice) => this.notify(printable(notice)),
      onReleased: () => this.onIntake(),
    });
  }

  get state(): ConnectionState {
    return STATES.find((state) => this.connections.some((connection) => connection.state === state)) ?? 'connecting';
  }

  get reconnects(): number {
    return this.connections.reduce((sum, { reconnects }) => sum + reconnects, 0);
  }

  /** Whether it subscribes to this symbol. Binance takes names in any case, and answers in capitals. */
  carries(symbol: string): boolean {
    return this.carried.has('*') || this.carried.has(symbol) || this.carried.has(symbol.toLowerCase());
  }

  /** Connects when subscribed to. It completes after `stop`, and fails only where trying again cannot help. */
  ticks(): Observable<TickBatch> {
    return new Observable((subscriber) => {
      this.subscriber = subscriber;
      const { symbols, venue } = this.settings;
      const groups = this.ending ? [] : chunked(symbols, venue.maxSymbolsPerConnection ?? symbols.length);
      this.connections = groups.map((group) => new Connection(this.host(), group));
      for (const connection of this.connections) connection.open();
      this.onIntake();
      return () => this.stop();
    });
  }

  /** Closes the sockets. The ticks that have arrived still go out. */
  stop(error?: Error): void {
    if (this.ending) return;
    this.ending = { error };
    this.intake.flush();
    for (const connection of this.connections) connection.close();
    // A frame may be half read.
    queueMicrotask(() => {
      this.intake.checkConditions(true);
      this.onIntake();
    });
  }

  notify(notice: string): void {
    (this.options.onNotice ?? console.error)(notice);
  }

  private host(): ConnectionHost {
    const { feed, onState } = this.options;
    const redact = (text: string): string => printable(this.settings.secrets.reduce(withoutSecret, text));
    return {
      ...this.settings,
      intake: this.intake,
      redact,
      onIntake: () => this.onIntake(),
      onState: (state, reason) => onState?.(state === 'live' ? this.state : state, reason && redact(reason)),
      onNotice: (text) => this.notify(`The ${feed} feed says: ${redact(text)}.`),
      onBadMessage: (reason) => {
        if (performance.now() - this.lastBadMessageMs < BAD_MESSAGE_NOTICE_PAUSE_MS) return;
        this.lastBadMessageMs = performance.now();
        this.notify(`Skipped and counted a message of the ${feed} feed: ${redact(reason)}`);
      },
      onFatal: (reason) => this.stop(new InputError(`The ${feed} feed refused us: ${redact(reason)}.`)),
    };
  }

  private onIntake(): void {
    if (!this.isPaused && this.intake.queue.ticks >= MAX_QUEUED_TICKS) this.setPaused(true);
    if (this.isFlushing || !this.subscriber) return;
    if (this.intake.queue.hasFullBatch || this.ending) void this.flush(this.subscriber);
    else if (!this.intake.queue.isEmpty)
      this.timer ??= setTimeout(() => this.subscriber && this.flush(this.subscriber), this.settings.batchDelayMs);
  }

  /** While the stages downstream are busy, the open batch grows; larger batches then cost them less per tick. */
  private async flush(subscriber: Subscriber<TickBatch>): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.isFlushing = true;
    this.intake.checkConditions(false);
    while (!this.intake.queue.isEmpty && !subscriber.closed) {
      await this.backpressure.room();
      subscriber.next({ ...this.intake.queue.take(), backpressure: this.backpressure });
      if (this.isPaused && this.intake.queue.ticks < MAX_QUEUED_TICKS / 2) this.setPaused(false);
    }
    this.isFlushing = false;
    if (!this.ending?.error) return this.ending && subscriber.complete();
    await this.backpressure.idle();
    subscriber.error(this.ending.error);
  }

  private setPaused(isPaused: boolean): void {
    this.isPaused = isPaused;
    this.pauses += Number(isPaused);
    for (const connection of this.connections) connection.setPaused(isPaused);
  }
}

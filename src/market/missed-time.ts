import type { Stage } from './stage.js';
import type { MissedSpan, TickBatch } from './ticks.js';
import { US_PER_DAY, US_PER_HOUR, US_PER_MINUTE } from './time.js';
import { NEW_YORK, Zone } from './zone.js';

/** A window that lacks more than this of the venue's open hours is partial. */
export const MAX_MISSED_US = US_PER_MINUTE;
const US_STOCKS_OPEN_US = [4 * US_PER_HOUR, 20 * US_PER_HOUR];

type Span = readonly [fromUs: number, toUs: number];

interface Saved {
  readonly hasMissed: boolean;
  readonly undated: MissedSpan[];
  readonly ofFeed: Span[];
  readonly feedWholeFromUs: number;
  readonly bySymbol: Map<string, { spans: Span[]; wholeFromUs: number }>;
}

/** Of a window that starts at `startUs`, for a tick at `clockUs`. */
export function isPartial(wholeFromUs: number, startUs: number, clockUs: number): boolean {
  return startUs < wholeFromUs && clockUs - startUs > MAX_MISSED_US;
}

/** What a feed has missed. For each symbol it comes down to one time: a window that starts before it is partial. */
export class MissedTime implements Stage<Saved> {
  readonly key = 'missed';
  /** Some window may be partial. */
  hasMissed = false;
  private undated: MissedSpan[] = [];
  private ofFeed: Span[] = [];
  private feedWholeFromUs = Number.NEGATIVE_INFINITY;
  private bySymbol: Saved['bySymbol'] = new Map();

  add({ missed = [], length, timeUs, zone }: TickBatch): void {
    this.undated = this.undated.concat(missed);
    if (length === 0 || this.undated.length === 0) return;
    const changed = new Set<string | undefined>();
    for (const { symbol, fromUs = Number.NEGATIVE_INFINITY, toUs } of this.undated.splice(0)) {
      const spans = zone === NEW_YORK ? duringStockHours([fromUs, toUs], timeUs[0]) : [[fromUs, toUs] as const];
      (symbol === undefined ? this.ofFeed : this.recordOf(symbol).spans).push(...spans);
      changed.add(symbol);
    }
    this.feedWholeFromUs = Math.max(this.feedWholeFromUs, wholeFromUs(this.ofFeed));
    for (const [symbol, own] of this.bySymbol) {
      if (!changed.has(undefined) && !changed.has(symbol)) continue;
      own.wholeFromUs = Math.max(own.wholeFromUs, wholeFromUs([...this.ofFeed, ...own.spans]));
      own.spans = own.spans.filter(([, toUs]) => toUs > own.wholeFromUs);
    }
    this.ofFeed = this.ofFeed.filter(([, toUs]) => toUs > this.feedWholeFromUs);
    this.hasMissed = true;
  }

  wholeFromUs(symbol: string): number {
    return this.bySymbol.get(symbol)?.wholeFromUs ?? this.feedWholeFromUs;
  }

  save(): Saved {
    const { hasMissed, undated, ofFeed, feedWholeFromUs, bySymbol } = this;
    return structuredClone({ hasMissed, undated, ofFeed, feedWholeFromUs, bySymbol });
  }

  load(saved: Saved): void {
    Object.assign(this, structuredClone(saved));
  }

  private recordOf(symbol: string): { spans: Span[] } {
    const own = this.bySymbol.get(symbol) ?? { spans: [], wholeFromUs: Number.NEGATIVE_INFINITY };
    this.bySymbol.set(symbol, own);
    return own;
  }
}

/** The earliest time after which the spans, which may overlap, cover no more than the limit. */
function wholeFromUs(spans: readonly Span[]): number {
  let allowedUs = MAX_MISSED_US;
  let countedFromUs = Number.POSITIVE_INFINITY;
  for (const [fromUs, toUs] of spans.toSorted((a, b) => b[1] - a[1])) {
    const endUs = Math.min(toUs, countedFromUs);
    if (endUs - fromUs > allowedUs) return endUs - allowedUs;
    allowedUs -= Math.max(0, endUs - fromUs);
    countedFromUs = Math.min(countedFromUs, fromUs);
  }
  return Number.NEGATIVE_INFINITY;
}

/** The parts of a span in which US stocks trade: on weekdays, and on the day of `nowUs`, which has a tick. */
function duringStockHours([fromUs, toUs]: Span, nowUs: number): Span[] {
  const zone = new Zone(NEW_YORK);
  const dayOf = (timeUs: number): number => Math.floor(zone.toWallUs(timeUs) / US_PER_DAY);
  const parts: Span[] = [];
  // Any five days hold a whole trading day, and what lies before that changes nothing.
  for (let day = dayOf(toUs); day > dayOf(toUs) - 5; day--) {
    const isWeekend = [0, 6].includes(new Date((day * US_PER_DAY) / 1000).getUTCDay());
    const [openUs, closeUs] = US_STOCKS_OPEN_US.map((ofDayUs) => zone.fromWallUs(day * US_PER_DAY + ofDayUs));
    const part = [Math.max(fromUs, openUs), Math.min(toUs, closeUs)] as const;
    if (part[0] < part[1] && (!isWeekend || day === dayOf(nowUs))) parts.push(part);
  }
  return parts;
}

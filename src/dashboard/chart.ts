import type UPlot from 'uplot';
import type { FeedMessage } from '../client/protocol.js';
import type { Row } from '../market/rows.js';
import { atNextFrame, byId, setText } from './dom.js';
import * as format from './format.js';
import { IndicatorLines } from './indicators.js';
import { openLink } from './link.js';
import { createPlot, OWN_SERIES } from './plot.js';

const MAX_POINTS = 2000;
const LEGEND_PIXELS = 32;
/** Stepping through the board by key should not open a socket for every symbol passed. */
const SETTLE_MS = 120;

/** One symbol's ask, VWAP and indicators, with its bargains marked. It has a subscription of its own, to every row. */
export class Chart {
  private readonly holder = byId('chart');
  private plot: UPlot | undefined;
  private rows: Row[] = [];
  private readonly lines = new IndicatorLines(MAX_POINTS);
  private closeLink: (() => void) | undefined;
  private readonly redraw = atNextFrame(() => this.draw());

  constructor() {
    new ResizeObserver(() => this.plot?.setSize(this.size())).observe(this.holder);
  }

  show(symbol: string, window: string): void {
    this.closeLink?.();
    this.clear();
    setText(byId('chart-title'), symbol);
    const timer = setTimeout(() => {
      this.closeLink = openLink(
        { channels: ['rows', 'indicators'], symbols: [symbol], windows: [window], since: 'oldest' },
        (message) => this.receive(message),
      );
    }, SETTLE_MS);
    this.closeLink = () => clearTimeout(timer);
    this.redraw();
  }

  /** A canvas does not follow the style sheet, so it is made anew for another theme. */
  restyle(): void {
    this.plot?.destroy();
    this.plot = undefined;
    this.redraw();
  }

  private clear(): void {
    this.rows = [];
    this.lines.clear();
  }

  private receive(message: FeedMessage): void {
    if (message.type === 'subscribed') this.clear();
    else if (message.type === 'indicator') this.lines.add(message);
    else if (message.type !== 'row') return;
    else if (this.rows.push(message) > 2 * MAX_POINTS) this.rows = this.rows.slice(-MAX_POINTS);
    this.redraw();
  }

  private size(): { width: number; height: number } {
    const legendPixels = Math.max(LEGEND_PIXELS, this.holder.querySelector('.u-legend')?.clientHeight ?? 0);
    return { width: this.holder.clientWidth, height: Math.max(60, this.holder.clientHeight - legendPixels) };
  }

  private draw(): void {
    const rows = this.rows.slice(-MAX_POINTS);
    let clockSeconds = Number.NEGATIVE_INFINITY;
    // A late row keeps its own time, but the axis can only go forward.
    const times = rows.map(({ time }) => {
      clockSeconds = Math.max(clockSeconds, Date.parse(time) / 1000);
      return clockSeconds;
    });
    const bargains = rows.map(({ branch, ask }) => (branch === 'exp' ? ask : null));
    this.plot ??= createPlot(this.holder, this.size());
    const missing = this.lines.series().slice(this.plot.series.length - OWN_SERIES);
    for (const series of missing) this.plot.addSeries(series);
    this.plot.setData([
      times,
      rows.map(({ ask }) => ask),
      rows.map(({ vwap }) => vwap),
      bargains,
      ...this.lines.at(times),
    ]);
    if (this.plot.height !== this.size().height) this.plot.setSize(this.size());
    setText(byId('chart-detail'), describe(rows));
  }
}

function describe(rows: readonly Row[]): string {
  const last = rows.findLast(({ branch }) => branch !== null);
  if (!last) return 'waiting for its next offer';
  const bargains = rows.filter(({ branch }) => branch === 'exp');
  return [
    `bid ${format.price(last.bid) || 'none'}`,
    `ask ${format.price(last.ask)}`,
    `VWAP ${format.vwap(last.vwap)}${last.partial ? ' (partial)' : ''}`,
    `${format.counted(bargains.length, 'bargain')} in the last ${format.counted(rows.length, 'row')}`,
  ].join(' · ');
}

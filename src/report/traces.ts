import { type Html, html } from '../charts/html.js';
import { lineChart, type Point } from '../charts/line-chart.js';
import { COLOURS } from '../charts/svg.js';
import { TRACED_OFFERS } from '../engine/kernel-records.js';
import { type Results, TRACE_POINT } from '../pipeline/results.js';
import { withRoom } from '../support/arrays.js';
import { count, counted } from '../support/counts.js';
import { Thinned } from '../support/thinned.js';

const SIGNALS_PER_SYMBOL = 384;
const CHARTED_SYMBOLS = 4;

/** An evenly spaced sample of one symbol's offers and signals. */
class Trace {
  readonly signals = new Thinned<Point>(SIGNALS_PER_SYMBOL);
  /** All that it has been given, which rises with the symbol's offers. */
  offerCount = 0;
  signalCount = 0;
  private points = new Float64Array(0);
  private length = 0;

  constructor(readonly symbol: string) {}

  get offers(): (readonly [timeUs: number, ask: number, vwap: number])[] {
    return Array.from({ length: this.length }, (_, point) => {
      const at = point * TRACE_POINT.DOUBLES;
      return [
        this.points[at + TRACE_POINT.timeUs],
        this.points[at + TRACE_POINT.ask],
        this.points[at + TRACE_POINT.vwap],
      ];
    });
  }

  /** Whenever this is full the engine halves its sample, and so does this. */
  addOffer(points: Float64Array, at: number): void {
    if (this.length === TRACED_OFFERS) {
      this.length /= 2;
      for (let to = 0; to < this.length * TRACE_POINT.DOUBLES; to++)
        this.points[to] = this.points[2 * to - (to % TRACE_POINT.DOUBLES)];
    }
    const to = this.length++ * TRACE_POINT.DOUBLES;
    if (to === this.points.length) this.points = withRoom(this.points, to + 64 * TRACE_POINT.DOUBLES);
    for (let field = 0; field < TRACE_POINT.DOUBLES; field++) this.points[to + field] = points[at + field];
    this.offerCount++;
  }
}

/** Price, VWAP and signals over time, for the first window, of the symbols with the most signals. */
export class Traces {
  private readonly traces: Trace[] = [];

  constructor(private readonly window: string) {}

  add({ warmUp, ticks, signals, traces = new Float64Array(0) }: Results): void {
    if (warmUp) return;
    for (const symbol of ticks.symbols.slice(this.traces.length)) this.traces.push(new Trace(symbol));
    for (let at = 0; at < traces.length; at += TRACE_POINT.DOUBLES)
      this.traces[traces[at + TRACE_POINT.symbolId]].addOffer(traces, at);
    for (const { tick } of signals) {
      this.traces[ticks.symbolId[tick]].signalCount++;
      this.traces[ticks.symbolId[tick]].signals.add([ticks.timeUs[tick], ticks.price[tick]]);
    }
  }

  html(): Html {
    const withRows = this.traces.filter(({ offerCount }) => offerCount > 0);
    const chosen = withRows
      .sort((a, b) => b.signalCount - a.signalCount || b.offerCount - a.offerCount)
      .slice(0, CHARTED_SYMBOLS);
    const note =
      chosen.length === 0
        ? 'There are no rows to chart.'
        : `${withRows.length > chosen.length ? `The ${chosen.length} of ${count(withRows.length)} symbols with the most signals. ` : ''}Long runs are sampled evenly.`;
    return html`<p class="note">${note}</p>${chosen.map((trace) => this.chart(trace))}`;
  }

  private chart({ symbol, offers, signals, signalCount }: Trace): Html {
    // A stub quote far from the market would flatten all the rest.
    const distances = offers.map(([, ask, vwap]) => Math.abs(ask - vwap)).sort((a, b) => a - b);
    const isNear = ([, ask, vwap]: (typeof offers)[number]): boolean =>
      Math.abs(ask - vwap) <= Math.max(vwap * 0.005, 10 * distances[distances.length >> 1]);
    return lineChart({
      title: `${symbol}: ${counted(signalCount, 'signal')}`,
      x: { label: 'Time (UTC)', scale: 'time' },
      y: { label: 'Price' },
      series: [
        {
          name: 'Ask',
          style: 'line',
          colour: '#9aa5b3',
          points: offers.filter(isNear).map(([timeUs, ask]) => [timeUs, ask]),
        },
        {
          name: `VWAP, window ${this.window}`,
          style: 'line',
          colour: COLOURS[0],
          points: offers.map(([timeUs, , vwap]) => [timeUs, vwap]),
        },
        { name: 'Signal', style: 'dots', colour: COLOURS[1], points: signals.items },
      ],
    });
  }
}

import type { Schema, Table } from '../files/output/table.js';
import { type Horizon, LEFT_OUT_REASONS } from './markout-settings.js';
import type { ScoredSignal } from './scored-signals.js';

const ALERT_TEXTS = ['no', 'yes'];
const REASON_TEXTS = [null, ...LEFT_OUT_REASONS];

/** The rows of `--signals`: each signal with its entry, exits and markouts. */
export class SignalTable {
  readonly schema: Schema;
  private waiting: ScoredSignal[] = [];

  constructor(
    private readonly horizons: readonly Horizon[],
    private readonly rules: readonly string[],
    private readonly windows: readonly string[],
  ) {
    const numbers = (...names: string[]): Schema => names.map((name) => ({ name, type: 'number' }));
    this.schema = [
      { name: 'time', type: 'time' },
      { name: 'symbol', type: 'text' },
      { name: 'rule', type: 'text' },
      { name: 'window', type: 'label' },
      { name: 'alert', type: 'label' },
      ...numbers('vwap', 'ask', 'ask_size', 'gap_bps', 'bargain_index', 'entry_ask'),
      ...horizons.flatMap(
        ({ label }): Schema => [
          ...numbers(`exit_bid_${label}`, `markout_${label}_bps`),
          { name: `left_out_${label}`, type: 'label' },
        ],
      ),
    ];
  }

  add(signal: ScoredSignal): void {
    this.waiting.push(signal);
  }

  take(symbols: readonly string[]): Table {
    const scored = this.waiting;
    this.waiting = [];
    const numbers = (read: (one: ScoredSignal) => number): Float64Array => new Float64Array(scored.map(read));
    const text = (texts: readonly (string | null)[], read: Parameters<typeof numbers>[0]) => ({
      texts,
      ids: new Uint32Array(scored.map(read)),
    });
    const columns = [
      numbers(({ timeUs }) => timeUs),
      text(symbols, ({ symbolId }) => symbolId),
      text(this.rules, ({ signal }) => this.rules.indexOf(signal.rule)),
      text(this.windows, ({ signal }) => this.windows.indexOf(signal.window)),
      text(ALERT_TEXTS, ({ signal }) => Number(signal.isAlert)),
      numbers(({ signal }) => signal.vwap),
      numbers(({ ask }) => ask),
      numbers(({ askSize }) => askSize),
      numbers(({ signal }) => signal.gapBps),
      numbers(({ signal }) => signal.bargainIndex),
      numbers(({ entryAsk }) => entryAsk),
      ...this.horizons.flatMap((_, at) => [
        numbers(({ exitBids, markouts }) => (typeof markouts[at] === 'string' ? Number.NaN : exitBids[at])),
        numbers(({ markouts: { [at]: markout } }) => (typeof markout === 'string' ? Number.NaN : markout.bps)),
        text(REASON_TEXTS, ({ markouts: { [at]: markout } }) =>
          typeof markout === 'string' ? REASON_TEXTS.indexOf(markout) : 0,
        ),
      ]),
    ];
    return { length: scored.length, columns };
  }
}

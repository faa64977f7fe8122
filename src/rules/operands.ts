import { OLD_QUOTE_US } from '../market/lateness.js';
import { type Stage, type Stateful, stageOf } from '../market/stage.js';
import { NO_QUOTE, type TickBatch, TRADE } from '../market/ticks.js';
import type { Series, ValueColumns } from '../market/values.js';
import { withRoom } from '../support/arrays.js';
import { InputError, quoted } from '../support/errors.js';
import type { Reference } from './comparisons.js';

/** A number that each symbol has, as it stood at each tick of the current batch. NaN until it has one. */
abstract class Operand implements Stateful<object> {
  atTick = new Float64Array(0);
  private latest = new Float64Array(0);

  update(ticks: TickBatch, values: readonly ValueColumns[]): void {
    this.latest = withRoom(this.latest, ticks.symbols.length, Number.NaN);
    this.atTick = withRoom(this.atTick, ticks.length);
    const changeAt = this.changes(ticks, values);
    for (let tick = 0; tick < ticks.length; tick++) {
      const id = ticks.symbolId[tick];
      this.latest[id] = changeAt(tick) ?? this.latest[id];
      this.atTick[tick] = this.latest[id];
    }
  }

  save(): object {
    return structuredClone({ ...this, atTick: new Float64Array(0) });
  }

  load(saved: object): void {
    Object.assign(this, structuredClone(saved));
  }

  /** Gives what is called for each tick in turn, and returns a new value if the tick brought one. */
  protected abstract changes(ticks: TickBatch, values: readonly ValueColumns[]): (tick: number) => number | undefined;
}

class TradePrice extends Operand {
  protected changes({ kind, price }: TickBatch): (tick: number) => number | undefined {
    return (tick) => (kind[tick] === TRADE ? price[tick] : undefined);
  }
}

/** A side of the latest quote in force. It is blank while that is crossed or withdrawn. */
class QuoteSide extends Operand {
  /** By symbol and exchange. Zero means none. */
  private readonly quotes: { bid: number; ask: number }[][] = [];
  private readonly clocksUs: number[] = [];

  constructor(private readonly side: 'bid' | 'ask') {
    super();
  }

  protected changes(ticks: TickBatch): (tick: number) => number | undefined {
    const { kind, symbolId, timeUs, bid, price, size, exchange } = ticks;
    const { quotes, clocksUs } = this;
    while (quotes.length < ticks.symbols.length) clocksUs[quotes.push([]) - 1] = Number.NEGATIVE_INFINITY;
    return (tick) => {
      const id = symbolId[tick];
      if (size[tick] > 0) clocksUs[id] = Math.max(clocksUs[id], timeUs[tick]);
      if (kind[tick] === TRADE || timeUs[tick] < clocksUs[id] - OLD_QUOTE_US) return undefined;
      quotes[id][exchange[tick]] ??= { bid: 0, ask: 0 };
      const quote = quotes[id][exchange[tick]];
      if (bid[tick] > 0) quote.bid = bid[tick];
      if (size[tick] > 0) quote.ask = price[tick];
      else if (kind[tick] === NO_QUOTE) quote.bid = quote.ask = 0;
      else if (bid[tick] > quote.ask) quote.ask = 0;
      return (!(quote.ask > 0 && quote.ask < quote.bid) && quote[this.side]) || Number.NaN;
    };
  }
}

const TICK_FIELDS = {
  price: () => new TradePrice(),
  ask: () => new QuoteSide('ask'),
  bid: () => new QuoteSide('bid'),
};

class IndicatorOutput extends Operand {
  // Hidden from `save`, since another run may list its indicators in another order.
  readonly #series: number;
  readonly #output: number;

  constructor(series: number, output: number) {
    super();
    [this.#series, this.#output] = [series, output];
  }

  protected changes(_: TickBatch, all: readonly ValueColumns[]): (tick: number) => number | undefined {
    const { tick: ticks, values, outputs } = all[this.#series];
    let next = 0;
    return (tick) => (ticks[next] === tick ? values[next++ * outputs.length + this.#output] : undefined);
  }
}

/** All the numbers that a run's conditions name. Each is followed once, however many name it. */
export class Operands {
  readonly usedSeries = new Set<Series>();
  private readonly byKey = new Map<string, Operand>();

  constructor(private readonly series: readonly Series[]) {}

  get stages(): Stage[] {
    return [...this.byKey].map(([key, operand]) => stageOf(['operand', key], [operand]));
  }

  update(ticks: TickBatch, values: readonly ValueColumns[]): void {
    for (const operand of this.byKey.values()) operand.update(ticks, values);
  }

  /** Of several indicators with one name, a reference without `@` means the one over `window`. */
  reader(
    reference: Reference,
    window: string | undefined,
    onSeries: (series: Series) => void,
  ): (tick: number) => number {
    const { text } = reference;
    const isField = Object.hasOwn(TICK_FIELDS, text);
    const place = isField ? undefined : this.find(reference, window);
    if (place) onSeries(this.series[place[0]]);
    const key = place ? String([this.series[place[0]].indicator, this.series[place[0]].over, place[1]]) : text;
    const operand =
      this.byKey.get(key) ?? (place ? new IndicatorOutput(...place) : TICK_FIELDS[text as keyof typeof TICK_FIELDS]());
    this.byKey.set(key, operand);
    return (tick) => operand.atTick[tick];
  }

  private find({ text, name, output, over }: Reference, window: string | undefined): [series: number, output: number] {
    const named = this.series.filter((one) => one.indicator === name && (over ?? one.over) === one.over);
    if (named.length === 0) {
      const known = [...Object.keys(TICK_FIELDS), ...this.series.map((one) => `${one.indicator}@${one.over}`)];
      throw new InputError(
        `--when names ${quoted(text)}, which this run lacks; add it with --indicator, or use ${known.join(', ')}.`,
      );
    }
    const found = named.length === 1 ? named[0] : named.find((one) => one.over === window);
    if (!found)
      throw new InputError(`There are several indicators called ${name}; say which, as in ${text}@${named[0].over}.`);
    const position = output === undefined && found.outputs.length === 1 ? 0 : found.outputs.indexOf(output ?? '');
    if (position < 0) {
      const choices = found.outputs.map((one) => `${name}.${one}`).join(', ');
      throw new InputError(`--when names ${quoted(text)}; use one of ${choices}.`);
    }
    this.usedSeries.add(found);
    return [this.series.indexOf(found), position];
  }
}

import { totalmem } from 'node:os';
import { groupBySymbol } from '../../engine/grouping.js';
import { Ledger } from '../../engine/ledger.js';
import type { Step } from '../../engine/step.js';
import type { SymbolHistory } from '../../engine/symbol-history.js';
import { planWindows, type WindowPlan } from '../../engine/window-plan.js';
import { POWERS_OF_TEN } from '../../market/decimal.js';
import { InputError } from '../../market/errors.js';
import { OLD_QUOTE_US } from '../../market/lateness.js';
import { MissedTime } from '../../market/missed-time.js';
import type { Session } from '../../market/session.js';
import { returnBuffers } from '../../market/spare-buffers.js';
import { NO_QUOTE, type TickBatch, TRADE } from '../../market/ticks.js';
import { US_PER_HOUR } from '../../market/time.js';
import { Totals } from '../../market/totals.js';
import { GapMemory } from '../../signals/gap-memory.js';
import { Hours } from '../../signals/hours.js';
import { markoutSession } from '../markouts/scoreboard.js';
import type { Grid } from './grid.js';
import { LAST_EXIT_US, PARTIAL_SPAN, QUOTE_DOUBLES, Tape, TIME_US } from './tape.js';
import { measureBaselines } from './tape-markouts.js';

const PICKING_SHARE = 0.7;
/** A tape may have twice the room that it uses. */
const BYTES_PER_TICK = 2 * 8 * QUOTE_DOUBLES;
const MAX_DEVICE_UNITS = 1e15;

export interface Tapes {
  readonly tapes: readonly Tape[];
  readonly plan: WindowPlan;
  readonly totals: Totals;
  /** Where the period that is held out begins. NaN if no offer is eligible. */
  readonly splitUs: number;
  readonly heldOutUs: number;
}

/** Groups ticks by symbol. The engine's own ledger runs the clocks and the windows, so they are a backtest's. */
export class TapeLoader {
  private readonly tapes: Tape[] = [];
  private readonly totals = new Totals();
  private readonly gaps = new GapMemory();
  private readonly missed = new MissedTime();
  private started: { ledger: Ledger; plan: WindowPlan; hours: Hours; session: Session } | undefined;
  private histories: Step['histories'] = [];
  private latestUs = Number.NEGATIVE_INFINITY;
  private tickCount = 0;
  private readonly memoryBytes = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  private readonly eligibleUs = { first: Number.POSITIVE_INFINITY, last: Number.NEGATIVE_INFINITY };

  constructor(
    private readonly grid: Grid,
    private readonly sessionText: string | undefined,
  ) {}

  add(ticks: TickBatch): void {
    const { ledger, plan, hours } = this.start(ticks.zone);
    this.tickCount += ticks.length;
    if (this.tickCount * BYTES_PER_TICK > this.memoryBytes) {
      throw new InputError(
        "A sweep holds its ticks in memory, and these are more than this machine's; take fewer with --symbols, --from or --to.",
      );
    }
    while (this.tapes.length < ticks.symbols.length)
      this.tapes.push(new Tape(plan.spanned.length, this.grid.markouts.maxQuoteAgeUs));
    for (const { symbol } of ticks.gaps ?? []) {
      for (const [id, tape] of this.tapes.entries())
        if ((symbol ?? ticks.symbols[id]) === ticks.symbols[id]) tape.endExitsAt(this.latestUs);
    }
    const step = ledger.admit(ticks);
    this.gaps.add(ticks);
    this.missed.add(ticks);
    this.totals.add({
      counts: step.counts,
      checked: 0,
      divergences: [],
      gaps: ticks.gaps ?? [],
      warmUp: ticks.warmUp ?? false,
    });
    this.distribute(ticks, step, hours);
    returnBuffers([step.rows.timeUs]);
    this.histories = step.histories;
    this.latestUs = ticks.timeUs.at(-1) ?? this.latestUs;
  }

  finish(): Tapes {
    const { plan, session } = this.start('UTC');
    const { first, last } = this.eligibleUs;
    const splitUs = Math.round(first + PICKING_SHARE * (last - first));
    for (const [id, tape] of this.tapes.entries()) {
      takeScales(tape, this.histories[id]);
      tape.splitQuote = tape.field(0, TIME_US) < splitUs ? tape.lastQuoteBy(0, splitUs - 1) + 1 : 0;
      limitExits(tape, session);
      measureBaselines(tape, this.grid.markouts);
    }
    return {
      tapes: this.tapes.filter(({ quoteCount }) => quoteCount > 0),
      plan,
      totals: this.totals,
      splitUs,
      heldOutUs: last - splitUs,
    };
  }

  private start(zone: string | undefined): NonNullable<TapeLoader['started']> {
    if (this.started) return this.started;
    const { engine, rule } = this.grid;
    const plan = planWindows(engine, zone);
    this.started = {
      plan,
      ledger: new Ledger(plan, engine),
      hours: rule.hours ?? Hours.defaultFor(zone),
      session: markoutSession(this.sessionText, zone),
    };
    return this.started;
  }

  /** Symbol by symbol, so that each tape is fetched into the cache once a batch, and not once a tick. */
  private distribute(ticks: TickBatch, step: Step, hours: Hours): void {
    const { kind, symbolId, timeUs, price, size, bid, exchange, warmUp, symbols } = ticks;
    const { tapes, eligibleUs } = this;
    const { rule, byIndex } = this.grid;
    const spanColumns = step.plan.spanned.length;
    const { order } = groupBySymbol(symbolId);
    const rows = offersBefore(kind, size);
    for (let at = 0; at < order.length; at++) {
      const tick = order[at];
      const tape = tapes[symbolId[tick]];
      const clockUs = Math.max(timeUs[tick], tape.clockUs);
      const isOld = timeUs[tick] < tape.clockUs - OLD_QUOTE_US;
      if (size[tick] === 0) {
        if (!isOld && (bid[tick] > 0 || kind[tick] === NO_QUOTE))
          tape.addQuote(clockUs, bid[tick], 0, 0, exchange[tick]);
        continue;
      }
      tape.clockUs = clockUs;
      if (kind[tick] === TRADE) {
        tape.addTrade(clockUs, price[tick], size[tick]);
        continue;
      }
      const offer = isOld
        ? tape.addOldOffer(price[tick], size[tick])
        : tape.addQuote(clockUs, bid[tick], price[tick], size[tick], exchange[tick]);
      for (let column = 0; column < spanColumns; column++) {
        const startUs = step.plan.spanned[column].startUs(clockUs);
        const mark = this.missed.isPartial(symbols[symbolId[tick]], startUs, clockUs) ? PARTIAL_SPAN : 0;
        tape.spans[offer * spanColumns + column] = step.spans[column * step.rows.length + rows[tick]] + mark;
      }
      const isEligible = tape.isUsable(offer) && this.isTimely(tape, symbols[symbolId[tick]], hours);
      tape.flagOffer(offer, isEligible, byIndex || rule.minIndex > 0);
      if (warmUp) tape.flagWarmUp(offer);
      else if (isEligible) {
        eligibleUs.first = Math.min(eligibleUs.first, clockUs);
        eligibleUs.last = Math.max(eligibleUs.last, clockUs);
      }
    }
  }

  /** The conditions that do not depend on the window, for a tape's latest offer. */
  private isTimely({ clockUs, lastTradeUs }: Tape, symbol: string, hours: Hours): boolean {
    const { maxTradeAgeUs, allowPartial } = this.grid.rule;
    if (clockUs - lastTradeUs > maxTradeAgeUs || !hours.includes(clockUs)) return false;
    return allowPartial || !this.gaps.hadGapInLastMinute(symbol, clockUs);
  }
}

/** For each tick, how many offers its batch has before it. That is an offer's row. */
function offersBefore(kind: Uint8Array, size: Float64Array): Uint32Array {
  const counts = new Uint32Array(kind.length);
  for (let tick = 1; tick < kind.length; tick++)
    counts[tick] = counts[tick - 1] + (+(kind[tick - 1] !== TRADE) & +(size[tick - 1] > 0));
  return counts;
}

function takeScales(tape: Tape, history: SymbolHistory): void {
  const { largestPrice, largestSize, priceScale, sizeScale } = history;
  const largestUnits = Math.max(largestPrice * POWERS_OF_TEN[priceScale], largestSize * POWERS_OF_TEN[sizeScale]);
  tape.priceScale = priceScale;
  tape.sizeScale = sizeScale;
  tape.fitsDevice = largestUnits < MAX_DEVICE_UNITS && history.bigVolume(history.slotOf(history.count)) < 2n ** 63n;
}

/** No exit may lie past the symbol's last bid, or in the next session. */
function limitExits({ quotes, quoteCount, lastBidUs }: Tape, session: Session): void {
  let nextStartUs = Number.NEGATIVE_INFINITY;
  for (let at = 0; at < quoteCount * QUOTE_DOUBLES; at += QUOTE_DOUBLES) {
    // A session lasts 23 to 25 hours.
    if (quotes[at + TIME_US] >= nextStartUs)
      nextStartUs = session.startUs(session.startUs(quotes[at + TIME_US]) + 36 * US_PER_HOUR);
    quotes[at + LAST_EXIT_US] = Math.min(quotes[at + LAST_EXIT_US], lastBidUs, nextStartUs - 1);
  }
}

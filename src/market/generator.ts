import { InputError } from '../support/errors.js';
import { seededRandom } from '../support/random.js';
import { MAX_SYMBOLS } from './symbols.js';
import { TickBuilder } from './tick-builder.js';
import type { TickBatch } from './ticks.js';
import { US_PER_SECOND } from './time.js';
import { UTC } from './zone.js';

export interface MarketOptions {
  readonly symbols: number;
  /** May be `Infinity`. */
  readonly ticks: number;
  readonly seed: number;
  /** By default a New York open, 2026-01-15T14:30:00Z. */
  readonly startUs?: number;
  /** The mean rate in market time; by default 1,000. */
  readonly ticksPerSecond?: number;
  /** The share of quotes at which the price dips, to recover within seconds. By default none: a random walk. */
  readonly reversion?: number;
}

const DEFAULT_START_US = Date.UTC(2026, 0, 15, 14, 30) * 1000;
export const BATCH_TICKS = 16_384;
export const TRADE_SHARE = 0.2;
/** Quotes are sticky: most of them change only a size. */
const MOVE_CHANCE = 0.12;
const JUMP_CHANCE = 0.0005;
const MIN_BID_CENTS = 100;
const DIP = { share: 0.01, lastsUs: 5 * US_PER_SECOND };

/** One symbol's best bid and offer. */
interface Book {
  readonly symbolId: number;
  readonly widestSpreadCents: number;
  bidCents: number;
  spreadCents: number;
  bidSize: number;
  askSize: number;
  /** How far a planted dip has taken the price down, and when it ends. */
  dipCents: number;
  dipEndUs: number;
}

/** A seeded random-walk market with cent prices, in which a few symbols have most of the ticks. */
export function* generateMarket(options: MarketOptions): Generator<TickBatch> {
  checkMarket(options);
  const { reversion = 0 } = options;
  const random = seededRandom(options.seed);
  const builder = new TickBuilder(UTC);
  const books = Array.from({ length: options.symbols }, (_, rank) =>
    openBook(builder.symbols.idOf(tickerOf(rank)), random),
  );
  const meanPauseUs = US_PER_SECOND / (options.ticksPerSecond ?? 1000);
  let timeUs = options.startUs ?? DEFAULT_START_US;

  for (let count = 0; count < options.ticks; count++) {
    timeUs += Math.round(-Math.log(1 - random()) * meanPauseUs);
    // Every symbol opens with a quote. After that, activity falls with rank as in Zipf's law.
    const opening = count < books.length;
    const book = books[opening ? count : Math.floor(4 * (books.length / 4 + 1) ** random()) - 4];
    if (!opening && random() < TRADE_SHARE) {
      const cents = book.bidCents + (random() < 0.5 ? 0 : book.spreadCents);
      builder.addTrade(
        book.symbolId,
        timeUs,
        cents / 100,
        random() < 0.4 ? 1 + Math.floor(99 * random()) : roundLots(random),
      );
    } else {
      updateBook(book, random);
      if (reversion > 0) updateDip(book, timeUs, random() < reversion);
      const askCents = book.bidCents + book.spreadCents;
      builder.addQuote(book.symbolId, timeUs, book.bidCents / 100, book.bidSize, askCents / 100, book.askSize);
    }
    if (builder.length === BATCH_TICKS) yield builder.take();
  }
  if (builder.length > 0) yield builder.take();
}

function checkMarket({ symbols, ticks, ticksPerSecond = 1, reversion = 0 }: MarketOptions): void {
  if (!(Number.isInteger(symbols) && symbols >= 1 && symbols <= MAX_SYMBOLS))
    throw new InputError(`A market has 1 to ${MAX_SYMBOLS} symbols, not ${symbols}.`);
  if (!(ticks >= 0)) throw new InputError(`A market has 0 or more ticks, not ${ticks}.`);
  if (!(ticksPerSecond > 0))
    throw new InputError(`A market's ticksPerSecond must be above zero, not ${ticksPerSecond}.`);
  if (!(reversion >= 0 && reversion <= 1))
    throw new InputError(`--reversion is a share from 0 to 1, not ${reversion}.`);
}

function openBook(symbolId: number, random: () => number): Book {
  const bidCents = Math.round(500 * 100 ** random());
  const widestSpreadCents = 2 + Math.floor(bidCents / 5000);
  return {
    symbolId,
    widestSpreadCents,
    bidCents,
    spreadCents: 1,
    bidSize: roundLots(random),
    askSize: roundLots(random),
    dipCents: 0,
    dipEndUs: 0,
  };
}

function updateBook(book: Book, random: () => number): void {
  const draw = random();
  if (draw < MOVE_CHANCE) {
    const stepCents = draw < JUMP_CHANCE ? Math.ceil(book.bidCents * 0.002 * random()) : 1;
    book.bidCents = Math.max(MIN_BID_CENTS, book.bidCents + (random() < 0.5 ? -stepCents : stepCents));
    book.spreadCents = 1 + Math.floor(book.widestSpreadCents * random() ** 2);
  } else if (random() < 0.5) book.bidSize = roundLots(random);
  else book.askSize = roundLots(random);
}

function updateDip(book: Book, timeUs: number, mayStart: boolean): void {
  if (book.dipCents > 0 && timeUs >= book.dipEndUs) {
    book.bidCents += book.dipCents;
    book.dipCents = 0;
  } else if (book.dipCents === 0 && mayStart) {
    book.dipCents = Math.ceil(book.bidCents * DIP.share);
    book.dipEndUs = timeUs + DIP.lastsUs;
    book.bidCents -= book.dipCents;
  }
}

function roundLots(random: () => number): number {
  return 100 * Math.floor(30 ** (random() * random()));
}

/** Distinct made-up tickers of three letters, then four, in a scrambled order. */
function tickerOf(rank: number): string {
  const letters = rank < 26 ** 3 ? 3 : 4;
  const digits = ((rank * 7919 + 4321) % 26 ** letters).toString(26).padStart(letters, '0');
  return [...digits].map((digit) => String.fromCharCode(65 + Number.parseInt(digit, 26))).join('');
}

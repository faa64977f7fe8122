import { BAR } from '../../market/bars.js';
import { MAX_DECIMAL, multiplyDecimals, roundDecimal } from '../../market/decimal.js';
import { TickBuilder } from '../../market/tick-builder.js';
import { BUY, exchangeCode, NO_QUOTE, QUOTE, SELL, TRADE } from '../../market/ticks.js';
import { isSupportedTime, US_PER_HOUR } from '../../market/time.js';
import { Zone } from '../../market/zone.js';
import { clauseOf, InputError, quoted } from '../../support/errors.js';
import { unescapeFormula } from '../spreadsheet-text.js';
import { Codes, isFlagged, isTapeC, LEAVES_NO_QUOTE, SKIPS_TRADE } from './codes.js';
import type { Dialect } from './dialect.js';
import {
  ASK,
  ASK_SIZE,
  BID,
  BID_SIZE,
  CONDITION,
  CORRECTION,
  DATE,
  EXCHANGE,
  HIGH,
  LOW,
  MARKET,
  OPEN,
  PRICE,
  ROLES,
  SIDE,
  SIZE,
  SUFFIX,
  SUSPICIOUS,
  SYMBOL,
  TAPE,
  TIME,
  TYPE,
} from './layout.js';
import { Markets } from './markets.js';
import { BLANK, readNumber } from './numbers.js';
import { AdvisedError, FileError } from './row-errors.js';
import { ORDER_TYPE, ROW_TYPES, USUAL_TYPES } from './row-types.js';
import { sideWord } from './sides.js';
import { NEEDS_DATE, NEEDS_ZONE, readDate, readTime } from './times.js';

/** The position in `values` of what the time lacks; see `TimeReading`. */
export const TIME_NEEDS = ROLES.length;

export const FILTERED_OUT = -1;
/** A blank that stands for the price or size before, until `Snapshots` fills it in. No decimal is this small. */
export const UNCHANGED = Number.MIN_VALUE;
const { other: OTHER_TYPE, 'by-content': TYPE_BY_CONTENT, buy: BUY_TYPE, sell: SELL_TYPE } = ROW_TYPES;
const { bid: BID_TYPE, ask: ASK_TYPE, 'hidden-trade': HIDDEN_TRADE, 'whole-quote': WHOLE_TYPE } = ROW_TYPES;
const PRICES = [PRICE, BID, ASK];

/**
 * Turns rows into ticks, for files of every format. A reader puts each field's number into `values` by its
 * role, with `read` for any that it has only as text, and then calls `addRow`.
 */
export class Assembler {
  /** Some time so far has named an offset that differs from the first row's as summer time would. */
  hasSummerTimeChange = false;
  /** Those so far that held a trade and a quote. */
  doubleRows = 0;
  readonly values = new Float64Array(ROLES.length + 1);
  readonly builder: TickBuilder;
  readonly markets: Markets | undefined;
  private readonly hasQuotes: boolean;
  /** Room for one record, if the rows are bars. */
  private readonly bar: Float64Array | undefined;
  private readonly symbolParts: SymbolParts | undefined;
  private readonly zone: Zone;
  private readonly codes: Codes;
  private readonly wantedSymbols: ReadonlySet<string> | undefined;
  private readonly sizeMultiplier: number;
  /** Its times are left as wall times of the first day, for `completeWallTimes`. */
  private readonly isClockOnly: boolean;

  constructor(readonly dialect: Dialect) {
    const { filters, roles } = dialect;
    this.builder = new TickBuilder(dialect.sessionZone);
    this.markets = dialect.market === undefined ? undefined : new Markets(dialect.market, this.builder.symbols.names);
    this.zone = new Zone(dialect.zone);
    this.codes = new Codes(dialect);
    this.wantedSymbols = filters.symbols && new Set(filters.symbols);
    this.sizeMultiplier = roundDecimal(filters.quoteSizeMultiplier ?? 1);
    this.isClockOnly = (dialect.timeNeeds & NEEDS_DATE) !== 0;
    this.hasQuotes = roles.includes(ASK) || roles.includes(BID);
    this.bar = dialect.source.barTime && new Float64Array(BAR.WIDTH);
    this.symbolParts = roles.includes(SUFFIX) ? new SymbolParts() : undefined;
    // Roles that the file has no column for keep these values.
    this.values[DATE] = dialect.dateUs ?? Number.NaN;
    if (!roles.includes(SYMBOL)) this.values[SYMBOL] = this.read(SYMBOL, dialect.symbol as string);
    this.values[TYPE] = !this.hasQuotes ? TRADE : roles.includes(PRICE) ? TYPE_BY_CONTENT : QUOTE;
  }

  /**
   * A field's value. For a time it also sets `values[TIME_NEEDS]`. A number that was stored as one has a decimal point,
   * whatever the file's decimal mark.
   */
  read(role: number, field: string, isStoredNumber = false): number {
    const { dialect } = this;
    // Codes may be padded within quotes, and in JSON, Arrow and Parquet. A symbol there is kept as it was stored.
    const text = role === SYMBOL ? field : field.trim();
    const mark = isStoredNumber ? 'point' : dialect.decimalMark;
    switch (role) {
      case PRICE:
      case BID:
      case ASK:
      case OPEN:
      case HIGH:
      case LOW:
        return readNumber(text, mark, dialect.priceShift);
      case SIZE:
      case BID_SIZE:
      case ASK_SIZE:
        return readNumber(text, mark);
      case TIME: {
        if (dialect.hasOnlyDates) {
          this.values[TIME_NEEDS] = NEEDS_ZONE;
          return readDate(text, dialect.dateOrder);
        }
        const { timeUs, needs, aheadUs = Number.NaN } = readTime(text, dialect.dateOrder, dialect.timeFormat);
        const shiftUs = Math.abs(aheadUs - (dialect.firstOffsetUs ?? Number.NaN));
        this.hasSummerTimeChange ||= shiftUs > 0 && shiftUs <= US_PER_HOUR;
        this.values[TIME_NEEDS] = needs;
        return timeUs;
      }
      case DATE:
        return readDate(text, dialect.dateOrder);
      case SYMBOL:
        return this.symbolParts?.idOf(unescapeFormula(text)) ?? this.readSymbol(unescapeFormula(text));
      case SUFFIX:
        return (this.symbolParts as SymbolParts).idOf(BLANK.test(text) ? '' : text);
      case TYPE:
        return this.readType(text);
      case EXCHANGE: {
        // Pandas writes 2 as 2.0 if the column has a blank.
        const name = text.replace(/^(\d+)\.0+$/, '$1');
        return (dialect.filters.quoteExchange ?? name) === name ? exchangeCode(name) : FILTERED_OUT;
      }
      case SIDE:
        return Number(dialect.sideWords?.[sideWord(text)]) || 0;
      case CONDITION:
        return this.codes.readConditions(text);
      case CORRECTION:
        return Number(this.codes.isWithdrawn(text));
      case MARKET:
        return (this.markets as Markets).idOf(text);
      case TAPE:
        return Number(isTapeC(text));
      default:
        return Number(isFlagged(text));
    }
  }

  addRow(): void {
    const { values, builder, dialect } = this;
    const timeUs = values[TIME_NEEDS] === 0 && !this.isClockOnly ? values[TIME] : this.completeTimeUs();
    const symbolId = this.symbolParts ? this.joinedSymbolId(this.symbolParts) : values[SYMBOL];
    if (dialect.absentPrice)
      for (const role of PRICES) if (Math.abs(values[role]) >= dialect.absentPrice) values[role] = 0;
    const type = values[TYPE];
    const hasQuote = values[ASK] !== 0 || values[BID] !== 0;
    const isTrade =
      type === TYPE_BY_CONTENT
        ? !hasQuote || values[PRICE] !== 0 || (dialect.blankIsUnchanged && values[SIZE] !== 0)
        : type === TRADE || type === BUY_TYPE || type === SELL_TYPE || type === HIDDEN_TRADE;
    const pooling = symbolId !== FILTERED_OUT && this.markets?.add(symbolId, values[MARKET]);
    if (pooling) throw new FileError(pooling);
    if (type === OTHER_TYPE) builder.skip('other-type');
    else if (symbolId === FILTERED_OUT) builder.skip('other-symbol');
    else if (values[CORRECTION] !== 0 && (isTrade || !dialect.usCodes)) builder.skip('corrected');
    else if (values[SUSPICIOUS] !== 0) builder.skip('suspicious');
    else if (!isTrade) this.addQuote(symbolId, timeUs, type);
    else {
      const quote = hasQuote && (type === TYPE_BY_CONTENT ? 'after' : dialect.quoteWithTrade);
      if (quote === 'before') this.addQuote(symbolId, timeUs, QUOTE);
      this.addTrade(symbolId, timeUs, type);
      if (quote === 'after') this.addQuote(symbolId, timeUs, QUOTE);
      if (quote) this.doubleRows++;
    }
  }

  /** Counts a row that could not be read, if the options allow that. */
  skipsBadRow(error: unknown): boolean {
    const skips =
      Boolean(this.dialect.filters.skipBadRows) && error instanceof InputError && !(error instanceof FileError);
    if (skips) this.builder.skip('bad-row');
    return skips;
  }

  private completeTimeUs(): number {
    const needs = this.values[TIME_NEEDS];
    const timeUs = this.values[TIME] + (needs & NEEDS_DATE ? this.values[DATE] : 0);
    if (!isSupportedTime(timeUs))
      throw new FileError('the time has no date; give it with --date, as in --date 2026-01-15');
    const leftToOrder = this.isClockOnly ? this.dialect.timeNeeds : 0;
    if (leftToOrder & ~needs)
      throw new InputError("the time has a date or an offset, and the first rows' times do not");
    return needs & ~leftToOrder & NEEDS_ZONE ? this.zone.fromWallUs(timeUs) : timeUs;
  }

  private hasCondition(meaning: number): boolean {
    return (this.values[CONDITION] & (meaning << this.values[TAPE])) !== 0;
  }

  private addTrade(symbolId: number, timeUs: number, type: number): void {
    const { values, builder, dialect } = this;
    const side = type === BUY_TYPE ? BUY : type === SELL_TYPE ? SELL : type === HIDDEN_TRADE ? 0 : values[SIDE];
    const price = values[PRICE];
    const size = values[SIZE];
    if (this.hasCondition(SKIPS_TRADE)) builder.skip('sale-condition');
    else if (this.bar && !(Math.min(values[OPEN], values[HIGH], values[LOW], price) > 0)) builder.skip('no-price');
    else if (this.bar) this.addBar(symbolId, timeUs, this.bar);
    else if (dialect.sizes === 'signed')
      builder.addTrade(symbolId, timeUs, price, Math.abs(size), side || Math.sign(size));
    else if (dialect.blankIsUnchanged) builder.addTrade(symbolId, timeUs, price || UNCHANGED, size || UNCHANGED, side);
    else builder.addTrade(symbolId, timeUs, price, size, side);
  }

  /** `closingBars` gives it its length and its true time. */
  private addBar(symbolId: number, timeUs: number, bar: Float64Array): void {
    const { values, builder } = this;
    if (values[HIGH] < values[LOW]) throw new InputError(`the high ${values[HIGH]} is below the low ${values[LOW]}`);
    bar[BAR.open] = values[OPEN];
    bar[BAR.high] = values[HIGH];
    bar[BAR.low] = values[LOW];
    bar[BAR.volume] = Math.max(0, values[SIZE]);
    // A trade must have a size, and a bar need not.
    builder.addTrade(symbolId, timeUs, values[PRICE], bar[BAR.volume] || 1);
    builder.markBar(bar);
  }

  private addQuote(symbolId: number, timeUs: number, type: number): void {
    const { values, builder } = this;
    const exchange = values[EXCHANGE];
    if (exchange === FILTERED_OUT) builder.skip('other-exchange');
    else if (type === NO_QUOTE || values[CORRECTION] !== 0 || this.hasCondition(LEAVES_NO_QUOTE))
      builder.addNoQuote(symbolId, timeUs, exchange);
    else if (type === BID_TYPE || type === ASK_TYPE) {
      const [own, ownSize] = type === BID_TYPE ? [BID, BID_SIZE] : [ASK, ASK_SIZE];
      const [price, size] = [values[own] || values[PRICE], this.quoteSize(values[own] ? ownSize : SIZE, own)];
      if (type === BID_TYPE) builder.addQuote(symbolId, timeUs, price, size, 0, 0, exchange);
      else builder.addQuote(symbolId, timeUs, 0, 0, price, size, exchange);
    } else
      builder.addQuote(
        symbolId,
        timeUs,
        values[BID],
        this.quoteSize(BID_SIZE, BID),
        values[ASK],
        this.quoteSize(ASK_SIZE, ASK),
        exchange,
        this.dialect.hasWholeQuotes || type === WHOLE_TYPE,
      );
  }

  private quoteSize(role: number, priceRole: number): number {
    const size = this.dialect.lacksQuoteSizes && role !== SIZE ? Number(this.values[priceRole] > 0) : this.values[role];
    return this.sizeMultiplier === 1 ? size : this.multiplied(size);
  }

  /** A root and its suffix make one symbol, such as `BRK.A`. */
  private joinedSymbolId({ names, joinedIds }: SymbolParts): number {
    const [root, suffix] = [this.values[SYMBOL], this.values[SUFFIX]];
    joinedIds[root] ??= [];
    joinedIds[root][suffix] ??= this.readSymbol(
      suffix === 0 || names[root] === '' ? names[root] : `${names[root]}.${names[suffix]}`,
    );
    return joinedIds[root][suffix];
  }

  private multiplied(size: number): number {
    const product = size > 0 ? multiplyDecimals(size, this.sizeMultiplier) : 0;
    if (product < MAX_DECIMAL) return product;
    throw new InputError('the size times --quote-size-multiplier is past the limit of 1e30');
  }

  private readSymbol(name: string): number {
    if (name === '') throw new InputError('the symbol is blank');
    if (name.includes('\uFFFD'))
      throw new FileError(
        `the symbol ${quoted(name)} is not UTF-8; name the file's encoding, as in --encoding windows-1252`,
      );
    if (this.wantedSymbols?.has(name) === false) return FILTERED_OUT;
    try {
      return this.builder.symbols.idOf(name);
    } catch (error) {
      throw new FileError(clauseOf(error));
    }
  }

  private readType(text: string): number {
    const { types = USUAL_TYPES, hasOtherTypes } = this.dialect;
    const word = text.toLowerCase();
    const type = Object.hasOwn(types, word) ? ROW_TYPES[types[word]] : undefined;
    // A vendor's file of trades may keep the other events too, without their quotes.
    if (type !== undefined) return type === QUOTE && this.dialect.types && !this.hasQuotes ? OTHER_TYPE : type;
    if (hasOtherTypes) return OTHER_TYPE;
    if (!this.hasQuotes && !this.dialect.types && ORDER_TYPE.test(word)) return TRADE;
    const known = this.dialect.types ? Object.keys(types).join(', ') : 'trade, quote, whole-quote or no-quote';
    throw new AdvisedError(
      `${quoted(text)} is not a type of tick`,
      `write ${known}, or pass over the column with --columns type=`,
    );
  }
}

/** Numbers the roots and suffixes of symbols that stand in two columns. The blank is zero. */
class SymbolParts {
  readonly names = [''];
  /** By the root's number and then the suffix's. */
  readonly joinedIds: number[][] = [];
  private readonly ids = new Map([['', 0]]);

  idOf(name: string): number {
    if (!this.ids.has(name)) this.ids.set(name, this.names.push(name) - 1);
    return this.ids.get(name) as number;
  }
}

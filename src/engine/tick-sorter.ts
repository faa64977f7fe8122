import { addCounts } from '../market/counts.js';
import { POWERS_OF_TEN } from '../market/decimal.js';
import { borrowBuffer } from '../market/spare-buffers.js';
import { hashSymbol } from '../market/symbols.js';
import type { TickBatch } from '../market/ticks.js';
import { type Exported, Wasm } from '../market/wasm.js';
import { withRoom } from './scratch.js';
import type { Step } from './step.js';
import { TRADE_FIELDS } from './trade-ring.js';

/** A trade leaves the module with its symbol after its fields. */
const LISTED_FIELDS = TRADE_FIELDS + 1;

interface Module
  extends Record<
    'ROWS' | 'TRADES' | 'tradeCount' | 'otherQuotes' | 'noQuotes' | 'late' | 'crossed' | 'firstUs' | 'lastUs',
    Exported
  > {
  addSymbol(hash: number): void;
  beginBatch(): void;
  newTradesOf(symbolId: number): number;
  sort(length: number, tradesGiveRows: boolean): number;
}

/** A batch, sorted. */
export interface Sorted extends Pick<Step, 'rows' | 'counts' | 'sampled' | 'clockUs' | 'newTrades' | 'isUsable'> {
  /** The symbols with a trade or an offer. */
  readonly touchedIds: readonly number[];
  /** All the trades of the first touched symbol, then those of the second, and so on. */
  readonly trades: Float64Array;
}

/** Sorts ticks into rows and each symbol's trades, with wasm/tick-sorter.ts. All but the rows is reused for the next batch. */
export class TickSorter {
  private readonly wasm: Wasm<Module>;
  private symbolCount = 0;
  private rowClockUs = new Float64Array(0);
  private rowNewTrades = new Uint32Array(0);
  private rowIsUsable = new Uint32Array(0);
  private listedTrades = new Float64Array(0);
  private groupedTrades = new Float64Array(0);
  private nextPlaces = new Uint32Array(0);
  private found = nothingFound();

  /** `admitAsk` is told of an ask that is higher or finer than its symbol has had, and returns the scale that holds it. */
  constructor(
    private readonly tradesGiveRows: boolean,
    admitAsk: (symbolId: number, ask: number) => number,
  ) {
    this.wasm = new Wasm('tick-sorter', {
      admitAsk: (id, ask) => POWERS_OF_TEN[admitAsk(id, ask)],
      sample: (rowInTile) => this.found.sampled.push(this.found.rows + rowInTile),
      touch: (id, isNew) => {
        this.found.touchedIds.push(id);
        this.found.newSymbols += isNew;
      },
    });
  }

  /** In the latest batch; -1 if the symbol had no trade or offer in it. */
  newTradesOf(symbolId: number): number {
    return this.wasm.exports.newTradesOf(symbolId);
  }

  sort(ticks: TickBatch): Sorted {
    const { length, symbols, skipped } = ticks;
    for (; this.symbolCount < symbols.length; this.symbolCount++)
      this.wasm.exports.addSymbol(hashSymbol(symbols[this.symbolCount]));
    this.wasm.exports.beginBatch();
    this.found = nothingFound();
    this.rowClockUs = withRoom(this.rowClockUs, length);
    this.rowNewTrades = withRoom(this.rowNewTrades, length);
    this.rowIsUsable = withRoom(this.rowIsUsable, length);
    const buffer = borrowBuffer(36 * length);
    const doubles = [0, 1, 2, 3].map((column) => new Float64Array(buffer, 8 * column * length, length));
    const symbolId = new Uint32Array(buffer, 32 * length, length);
    const [doubleColumns, integerColumns] = [
      [...doubles, this.rowClockUs],
      [symbolId, this.rowNewTrades, this.rowIsUsable],
    ];
    this.wasm.forEachTile(ticks, (tileLength) => this.sortTile(tileLength, doubleColumns, integerColumns));

    const { rows, trades, otherQuotes, noQuotes, late, crossed, newSymbols, sampled, touchedIds } = this.found;
    const { firstUs, lastUs } = this.wasm.exports;
    const [timeUs, bid, ask, askSize, clockUs] = doubleColumns.map((column) => column.subarray(0, rows));
    return {
      rows: { length: rows, symbols, timeUs, bid, ask, askSize, symbolId: symbolId.subarray(0, rows) },
      counts: {
        trades,
        offers: length - trades - otherQuotes - noQuotes,
        otherQuotes,
        late,
        crossed,
        timeRangeUs: length > 0 ? [firstUs.value, lastUs.value] : undefined,
        newSymbols,
        skipped: noQuotes > 0 ? addCounts({ ...skipped }, { 'quote-condition': noQuotes }) : skipped,
      },
      isUsable: this.rowIsUsable.subarray(0, rows),
      sampled,
      clockUs,
      newTrades: this.rowNewTrades.subarray(0, rows),
      touchedIds,
      trades: this.groupTrades(),
    };
  }

  private sortTile(length: number, doubleColumns: Float64Array[], integerColumns: Uint32Array[]): void {
    const { found, wasm } = this;
    const { exports, tileLength } = wasm;
    const rows = exports.sort(length, this.tradesGiveRows);
    const { buffer } = wasm;
    let address = exports.ROWS.value;
    for (const column of doubleColumns) {
      column.set(new Float64Array(buffer, address, rows), found.rows);
      address += 8 * tileLength;
    }
    for (const column of integerColumns) {
      column.set(new Uint32Array(buffer, address, rows), found.rows);
      address += 4 * tileLength;
    }
    const trades = new Float64Array(buffer, exports.TRADES.value, LISTED_FIELDS * exports.tradeCount.value);
    this.listedTrades = withRoom(this.listedTrades, LISTED_FIELDS * found.trades + trades.length);
    this.listedTrades.set(trades, LISTED_FIELDS * found.trades);
    found.rows += rows;
    found.trades += exports.tradeCount.value;
    found.otherQuotes += exports.otherQuotes.value;
    found.noQuotes += exports.noQuotes.value;
    found.late += exports.late.value;
    found.crossed += exports.crossed.value;
  }

  /** A ring then takes all of its trades at once, which is several times faster than a trade for each ring in turn. */
  private groupTrades(): Float64Array {
    const { trades, touchedIds } = this.found;
    this.nextPlaces = withRoom(this.nextPlaces, this.symbolCount);
    this.groupedTrades = withRoom(this.groupedTrades, TRADE_FIELDS * trades);
    let place = 0;
    for (const id of touchedIds) {
      this.nextPlaces[id] = place;
      place += TRADE_FIELDS * this.newTradesOf(id);
    }
    scatter(this.listedTrades.subarray(0, LISTED_FIELDS * trades), this.nextPlaces, this.groupedTrades);
    return this.groupedTrades;
  }
}

function nothingFound() {
  return {
    rows: 0,
    trades: 0,
    otherQuotes: 0,
    noQuotes: 0,
    late: 0,
    crossed: 0,
    newSymbols: 0,
    sampled: [] as number[],
    touchedIds: [] as number[],
  };
}

function scatter(listed: Float64Array, nextPlaces: Uint32Array, grouped: Float64Array): void {
  for (let at = 0; at < listed.length; at += LISTED_FIELDS) {
    const clockUs = listed[at];
    const price = listed[at + 1];
    const size = listed[at + 2];
    const id = listed[at + 3] | 0;
    const place = nextPlaces[id];
    nextPlaces[id] = place + TRADE_FIELDS;
    grouped[place] = clockUs;
    grouped[place + 1] = price;
    grouped[place + 2] = size;
  }
}

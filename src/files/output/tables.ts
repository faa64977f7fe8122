import {
  BRANCH_EXP,
  BRANCH_ZERO,
  FLAGS,
  FLAGS_JSON,
  NO_ROW,
  ROW_SELECTIONS,
  type RowBatch,
  type RowSelection,
  type RowTicks,
  TRADE_ROW,
} from '../../market/rows.js';
import { SymbolTable } from '../../market/symbols.js';
import { exchangeName, type TickBatch, TRADE } from '../../market/ticks.js';
import { bufferOf } from '../../support/bytes.js';
import { borrowBuffer } from '../../support/spare-buffers.js';
import type { Schema, Table, TextValues } from './table.js';

const numbers = (...names: string[]): Schema => names.map((name) => ({ name, type: 'number' }));

export const ROW_SCHEMA: Schema = [
  { name: 'time', type: 'time' },
  { name: 'symbol', type: 'text' },
  { name: 'window', type: 'label' },
  ...numbers('vwap', 'bid', 'ask', 'ask_size', 'gap_bps', 'bargain_index'),
  { name: 'branch', type: 'label' },
  { name: 'flag', type: 'label', json: FLAGS_JSON.map((members) => members.slice('"flag":'.length)) },
];

const BRANCHES = ['0', 'exp', null];
const FLAG_TEXTS = [...FLAGS, ...FLAGS.map((kind) => (kind ? `${kind} partial` : 'partial'))];

type RowValues = Record<'timeUs' | 'vwap' | 'bid' | 'ask' | 'askSize' | 'gapBps' | 'bargainIndex', Float64Array> &
  Record<'symbolId' | 'windowId', Uint32Array> &
  Record<'branch' | 'flag', Uint8Array>;
type Rows = RowTicks & Pick<RowBatch, 'windows' | 'warmUp'>;

/**
 * It may share the batch's arrays. An encoder takes each id to keep its text, so where a file's batches can differ in
 * their windows, they share `labels`.
 */
export function rowTable(batch: Rows, selection: RowSelection, labels = new SymbolTable()): Table {
  const windowIds = batch.windows.map((columns) => labels.idOf(columns.window));
  const kept = batch.warmUp ? 0 : ROW_SELECTIONS[selection];
  const branches = batch.windows.map(({ branch }) => branch.subarray(0, batch.length));
  // Most batches have one window, and each of their ticks is an offer that gives a row.
  const isWhole = branches.length === 1 && keepsAll(bufferOf(branches[0]), kept & ROW_SELECTIONS.quotes);
  const rows = isWhole ? sharedRows(batch, windowIds[0]) : gatheredRows(batch, branches, kept, windowIds);
  const { timeUs, symbolId, windowId, vwap, bid, ask, askSize, gapBps, bargainIndex, branch, flag } = rows;
  const texts = (ids: TextValues['ids'], texts: TextValues['texts']): TextValues => ({ ids, texts });
  return {
    length: timeUs.length,
    columns: [
      ...[timeUs, texts(symbolId, batch.symbols), texts(windowId, labels.names)],
      ...[vwap, bid, ask, askSize, gapBps, bargainIndex, texts(branch, BRANCHES), texts(flag, FLAG_TEXTS)],
    ],
    memory: windowId,
  };
}

/** A Buffer's search is many times as fast as a loop. */
function keepsAll(branch: Buffer, kept: number): boolean {
  return [BRANCH_ZERO, BRANCH_EXP, TRADE_ROW, NO_ROW].every((value) => (kept >> value) & 1 || !branch.includes(value));
}

function sharedRows(batch: Rows, windowId: number): RowValues {
  const { length, timeUs, symbolId, ask, askSize, windows } = batch;
  const { vwap, gapBps, bargainIndex, branch, flag } = windows[0];
  const memory = borrowBuffer(12 * length);
  const given = batch.bid.subarray(0, length);
  // `indexOf` is three times as fast as `includes`.
  const bid = given.indexOf(0) >= 0 ? copyBids(given, new Float64Array(memory, 0, length)) : given;
  const shared = Object.entries({ timeUs, symbolId, ask, askSize, vwap, gapBps, bargainIndex, branch, flag });
  return {
    ...(Object.fromEntries(shared.map(([name, values]) => [name, values.subarray(0, length)])) as RowValues),
    bid,
    windowId: new Uint32Array(memory, 8 * length, length).fill(windowId),
  };
}

function gatheredRows(batch: Rows, branches: readonly Uint8Array[], kept: number, windowIds: number[]): RowValues {
  const placements = placeRows(branches, kept);
  const length = placements.reduce((sum, { rows }) => sum + rows.length, 0);
  const memory = borrowBuffer(66 * length);
  const doubles = (_: unknown, column: number): Float64Array => new Float64Array(memory, 8 * column * length, length);
  const [timeUs, vwap, bid, ask, askSize, gapBps, bargainIndex] = Array.from({ length: 7 }, doubles);
  const [symbolId, windowId] = [56, 60].map((before) => new Uint32Array(memory, before * length, length));
  const [branch, flag] = [64, 65].map((before) => new Uint8Array(memory, before * length, length));
  const all = { timeUs, symbolId, windowId, vwap, bid, ask, askSize, gapBps, bargainIndex, branch, flag };
  for (const [at, { ticks, rows }] of placements.entries()) {
    for (const name of ['timeUs', 'symbolId', 'bid', 'ask', 'askSize'] as const)
      scatter(batch[name], ticks, rows, all[name]);
    for (const name of ['vwap', 'gapBps', 'bargainIndex', 'branch', 'flag'] as const)
      scatter(batch.windows[at][name], ticks, rows, all[name]);
    fillRows(rows, windowIds[at], windowId);
  }
  copyBids(bid, bid);
  blankTrades(branch, ask, askSize, gapBps, bargainIndex);
  return all;
}

// Each loop over rows is a function that takes plain arrays, since batches differ in shape, and V8 would compile it
// again for each.

function countKept(branch: Uint8Array, kept: number): number {
  let count = 0;
  for (let tick = 0; tick < branch.length; tick++) count += (kept >> branch[tick]) & 1;
  return count;
}

/** By window, the ticks that give a row, and their rows. A tick's rows lie together. */
function placeRows(branches: readonly Uint8Array[], kept: number): { ticks: Int32Array; rows: Int32Array }[] {
  const nextRows = new Int32Array((branches[0]?.length ?? 0) + 1);
  for (const branch of branches)
    for (let tick = 0; tick < branch.length; tick++) nextRows[tick + 1] += (kept >> branch[tick]) & 1;
  for (let tick = 1; tick < nextRows.length; tick++) nextRows[tick] += nextRows[tick - 1];
  return branches.map((branch) => {
    const count = countKept(branch, kept);
    const [ticks, rows] = [new Int32Array(count), new Int32Array(count)];
    for (let tick = 0, at = 0; at < count; tick++) {
      if (!((kept >> branch[tick]) & 1)) continue;
      ticks[at] = tick;
      rows[at++] = nextRows[tick]++;
    }
    return { ticks, rows };
  });
}

type Numbers = Float64Array | Uint32Array | Uint8Array;

function scatter(values: Numbers, ticks: Int32Array, rows: Int32Array, into: Numbers): void {
  for (let at = 0; at < ticks.length; at++) into[rows[at]] = values[ticks[at]];
}

function fillRows(rows: Int32Array, value: number, into: Uint32Array): void {
  for (let at = 0; at < rows.length; at++) into[rows[at]] = value;
}

/** A missing bid is blank. */
function copyBids(bids: Float64Array, into: Float64Array): Float64Array {
  for (let row = 0; row < into.length; row++) into[row] = bids[row] === 0 ? Number.NaN : bids[row];
  return into;
}

/** So is all that a trade's row says of an offer. */
function blankTrades(branch: Uint8Array, ...ofOffers: Float64Array[]): void {
  for (let row = 0; row < branch.length; row++)
    if (branch[row] > BRANCH_EXP) for (let at = 0; at < ofOffers.length; at++) ofOffers[at][row] = Number.NaN;
}

/** The columns that only some files of ticks need. */
export interface TickExtras {
  readonly withExchange?: boolean;
  readonly withSide?: boolean;
  /** Text has no other place for it, and other programs drop a file's metadata when they write it again. */
  readonly sessionZone?: string;
}

export function tickSchema({ withExchange, withSide, sessionZone }: TickExtras = {}): Schema {
  return [
    { name: 'time', type: 'time' },
    { name: 'symbol', type: 'text' },
    { name: 'type', type: 'label' },
    ...numbers('price', 'size', 'bid', 'bid_size', 'ask', 'ask_size'),
    ...(withExchange ? [{ name: 'quote_exchange', type: 'label' } as const] : []),
    ...(withSide ? [{ name: 'side', type: 'label' } as const] : []),
    ...(sessionZone ? [{ name: 'session_zone', type: 'label' } as const] : []),
  ];
}

const TYPES = ['trade', 'quote', 'no-quote', 'whole-quote'];
const SIDES = ['sell', null, 'buy'];
const EXCHANGES = Array.from({ length: 228 }, (_, code) =>
  /^\w+$/.test(exchangeName(code)) ? exchangeName(code) : null,
);

export function tickTable(batch: TickBatch, { withExchange, withSide, sessionZone }: TickExtras): Table {
  const { length, kind } = batch;
  const where = (isTrade: boolean, values: Float64Array): Float64Array => {
    const kept = new Float64Array(length);
    for (let tick = 0; tick < length; tick++)
      kept[tick] = ((kind[tick] === TRADE) === isTrade && values[tick]) || Number.NaN;
    return kept;
  };
  const columns = [
    batch.timeUs,
    { ids: batch.symbolId, texts: batch.symbols },
    { ids: kind, texts: TYPES },
    ...[batch.price, batch.size].map((values) => where(true, values)),
    ...[batch.bid, batch.bidSize, batch.price, batch.size].map((values) => where(false, values)),
    ...(withExchange ? [{ ids: batch.exchange, texts: EXCHANGES }] : []),
    ...(withSide ? [{ ids: new Uint8Array(batch.side.map((side) => side + 1).buffer), texts: SIDES }] : []),
    ...(sessionZone ? [{ ids: new Uint8Array(length), texts: [sessionZone] }] : []),
  ];
  return { length, columns };
}

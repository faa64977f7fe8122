import { ByteBuilder } from '../files/output/byte-builder.js';
import { BRANCH_EXP, branchName, FLAGS_JSON, TRADE_ROW, type WindowColumns } from '../market/rows.js';
import type { RowColumns } from './history.js';

/** With the longest symbols, this many stay below the 1 MiB at which common client libraries refuse a frame. */
const FRAME_ROWS = 800;

const bytes = (text: string): Buffer => Buffer.from(text);
const [FIRST, NEXT] = ['[', ','].map((lead) => bytes(`${lead}{"type":"row","seq":`));
const [TIME, BID, NO_BID, END] = [',"time":"', ',"bid":', ',"bid":null', ']'].map(bytes);
const [ASK, ASK_SIZE, GAP, INDEX] = ['ask', 'askSize', 'gapBps', 'bargainIndex'].map((key) => bytes(`,"${key}":`));
const ZERO = bytes('0');
/** By branch, and then by flag. */
const ENDINGS = [0, BRANCH_EXP, TRADE_ROW].map((branch) => {
  const blanks = branch === TRADE_ROW ? ',"ask":null,"askSize":null,"gapBps":null,"bargainIndex":null' : '';
  return FLAGS_JSON.map((flag) => bytes(`${blanks},"branch":${JSON.stringify(branchName(branch))},${flag}}`));
});

const builder = new ByteBuilder();
/** For each table of symbols and each window: what stands between a row's time and its VWAP, by symbol. */
const middles = new WeakMap<readonly string[], Map<string, Buffer[]>>();

/** Writes the text of `rowJson` straight into frames, for clients that take a whole market. One at a time. */
export class RowWriter {
  private readonly frames: Buffer[] = [];
  private readonly middles: Buffer[][];
  private rowsInFrame = 0;

  constructor(private readonly rows: RowColumns) {
    const byWindow = middles.get(rows.symbols) ?? new Map<string, Buffer[]>();
    middles.set(rows.symbols, byWindow);
    this.middles = rows.windows.map(({ window }) => {
      const known = byWindow.get(window) ?? [];
      byWindow.set(window, known);
      for (const symbol of rows.symbols.slice(known.length))
        known.push(bytes(`","symbol":${JSON.stringify(symbol)},"window":"${window}","vwap":`));
      return known;
    });
  }

  add(tick: number, window: number, seq: number): void {
    const { rows } = this;
    const columns = rows.windows[window];
    builder.add(this.rowsInFrame === 0 ? FIRST : NEXT);
    builder.addNumber(seq);
    builder.add(TIME);
    builder.addTime(rows.timeUs[tick]);
    addField(this.middles[window][rows.symbolId[tick]], columns.vwap[tick]);
    if (rows.bid[tick] > 0) addField(BID, rows.bid[tick]);
    else builder.add(NO_BID);
    if (columns.branch[tick] !== TRADE_ROW) addOffer(rows, columns, tick);
    builder.add(ENDINGS[columns.branch[tick]][columns.flag[tick]]);
    if (++this.rowsInFrame === FRAME_ROWS) this.finish();
  }

  finish(): Buffer[] {
    if (this.rowsInFrame > 0) {
      builder.add(END);
      this.frames.push(builder.take());
    }
    this.rowsInFrame = 0;
    return this.frames;
  }
}

function addOffer(rows: RowColumns, columns: WindowColumns, tick: number): void {
  addField(ASK, rows.ask[tick]);
  addField(ASK_SIZE, rows.askSize[tick]);
  addField(GAP, columns.gapBps[tick]);
  addField(INDEX, columns.bargainIndex[tick]);
}

function addField(lead: Buffer, value: number): void {
  builder.add(lead);
  if (value === 0) builder.add(ZERO);
  else builder.addNumber(value);
}

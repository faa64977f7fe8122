// An hour's rows do not fit in memory, so both sides reduce them to blocks, and the blocks are compared.
import { lastValueFrom, tap } from 'rxjs';
import { indicators, readTicks } from '../../dist/index.js';
import { BRANCH_EXP, forEachRow } from '../../dist/market/rows.js';
import { hashSymbol } from '../../dist/market/symbols.js';
import { TRADE } from '../../dist/market/ticks.js';
import { parseInstantUs } from '../../dist/market/time.js';
import { bargainAlerts } from '../../dist/rules/alerts.js';
import { mixBits } from '../../dist/support/random.js';
import { tickNumberAt } from './venue.mjs';

const BLOCK_ROWS = 1000;
const TOLERANCE = 1e-12;
const exact = new Float64Array(7);
const words = new Int32Array(exact.buffer);

/** For each block of rows: a hash of their exact fields in order, and the sums of their floats. */
export class RowDigest {
  rows = 0;
  blocks = [];

  add(timeUs, symbol, window, bid, ask, askSize, isBargain, vwap, gapBps, bargainIndex) {
    if (this.rows++ % BLOCK_ROWS === 0) this.blocks.push({ timeUs, hash: 0, vwap: 0, gapBps: 0, bargainIndex: 0 });
    const block = this.blocks.at(-1);
    exact.set([timeUs, hashSymbol(symbol), hashSymbol(window), bid, ask, askSize, Number(isBargain)]);
    for (let at = 0; at < words.length; at++) block.hash = mixBits(block.hash + words[at]);
    block.vwap += vwap;
    block.gapBps += Math.abs(gapBps);
    // Else the largest index would hide all others.
    block.bargainIndex += Math.log1p(bargainIndex);
  }

  addMessage({ time, symbol, window, bid, ask, askSize, branch, vwap, gapBps, bargainIndex }) {
    const timeUs = parseInstantUs(time);
    this.add(timeUs, symbol, window, bid ?? 0, ask, askSize, branch === 'exp', vwap, gapBps, bargainIndex);
  }

  addRow({ timeUs, symbols, symbolId, bid, ask, askSize }, at, { window, branch, vwap, gapBps, bargainIndex }) {
    const [symbol, isBargain] = [symbols[symbolId[at]], branch[at] === BRANCH_EXP];
    this.add(
      timeUs[at],
      symbol,
      window,
      bid[at],
      ask[at],
      askSize[at],
      isBargain,
      vwap[at],
      gapBps[at],
      bargainIndex[at],
    );
  }

  requireSameAs(other) {
    if (this.rows !== other.rows)
      throw new Error(`${this.rows} rows were published, and the backtest has ${other.rows}.`);
    for (const [index, block] of this.blocks.entries()) {
      const theirs = other.blocks[index];
      const isClose = (name) => Math.abs(block[name] - theirs[name]) <= TOLERANCE * theirs[name];
      if (block.hash !== theirs.hash || !['vwap', 'gapBps', 'bargainIndex'].every(isClose))
        throw new Error(`Published ${JSON.stringify(block)}, and the backtest gives ${JSON.stringify(theirs)}.`);
    }
  }
}

/** Finds each process's rows among the backtest's. Only a kill may leave rows out, and only its last. */
class RowAudit {
  unseenRows = 0;
  /** The backtest's rows, for each process so far. */
  found = [];

  constructor(published) {
    this.published = published.filter(({ rows }) => rows > 0);
  }

  add(batch) {
    const { found, published } = this;
    forEachRow(batch, 'quotes', (at, columns) => {
      if (found.length === 0 || found.at(-1).rows === published[found.length - 1].rows) {
        if (found.length === published.length) throw new Error('The backtest has rows after the last one published.');
        if (batch.timeUs[at] !== published[found.length].blocks[0].timeUs) return this.unseenRows++;
        found.push(new RowDigest());
      }
      found.at(-1).addRow(batch, at, columns);
    });
  }

  finish() {
    for (const [index, digest] of this.published.entries()) digest.requireSameAs(this.found[index] ?? new RowDigest());
  }
}

const [MISSING, A_TRADE, A_QUOTE] = [0, 1, 2];

/** No tick may count twice, and a connection may lose only its last ones, of which trades may come again later. */
class TickAudit {
  ticks = 0;

  constructor(connections) {
    this.connections = connections;
    this.seen = new Uint8Array(connections.at(-1).end);
  }

  add({ length, timeUs, kind }) {
    for (let at = 0; at < length; at++) {
      const number = tickNumberAt(timeUs[at]);
      if (this.seen[number] !== MISSING) throw new Error(`Tick ${number} is in the journal twice, or was never sent.`);
      this.seen[number] = kind[at] === TRADE ? A_TRADE : A_QUOTE;
    }
    this.ticks += length;
  }

  finish() {
    for (const { first, end } of this.connections) {
      const sent = this.seen.subarray(first, end);
      const hole = sent.indexOf(MISSING);
      if (hole >= 0 && hole < sent.lastIndexOf(A_QUOTE)) throw new Error(`Tick ${first + hole} was lost.`);
    }
  }
}

/** Holds what left the server to the CPU engine's backtest of its journal, and the journal to what was sent. */
export async function audit(journal, { windows, rules }, { published, connections, alertIds }) {
  const [rows, ticks, expectedIds] = [new RowAudit(published), new TickAudit(connections), new Set()];
  const inspect = (batch) => {
    rows.add(batch);
    ticks.add(batch.ticks);
    for (const { id } of bargainAlerts(batch)) expectedIds.add(id);
  };
  await lastValueFrom(readTicks(journal).pipe(indicators({ engine: 'cpu', windows, rules }), tap(inspect)));
  rows.finish();
  ticks.finish();
  const delivered = new Set(alertIds);
  if (delivered.size !== expectedIds.size || alertIds.some((id) => !expectedIds.has(id)))
    throw new Error(`The webhook's ${delivered.size} alerts are not the backtest's ${expectedIds.size}.`);
  return { ticks: ticks.ticks, unseenRows: rows.unseenRows, alerts: delivered.size };
}

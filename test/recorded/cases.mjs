// The runs whose results are recorded in fixtures/recorded-results.json. They use the public library alone.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { lastValueFrom, map, tap } from 'rxjs';
import { Fingerprint } from './fingerprint.mjs';

const NO_ROW = 3;
const RULES = [
  { name: 'near', minGapBps: 1, cooldown: '5s' },
  { name: 'far', minGapBps: 4, minIndex: 2, window: '5s', maxTradeAge: '2s', allowPartial: true },
];
const USUAL = { windows: [4, 64, '5s', 'session'], rules: RULES };
const SHORT = { horizons: ['1s', '10s'] };

/** Every seventh tick is up to three seconds late, and quotes come from three exchanges. */
function disordered(batch) {
  const timeUs = batch.timeUs.map((time, tick) => (tick % 7 === 3 ? time - ((tick * 7919) % 3_000_000) : time));
  return { ...batch, timeUs, exchange: Uint8Array.from(timeUs, (_, tick) => 65 + (tick % 3)) };
}

export const CASES = {
  'forty symbols': {
    market: { symbols: 40, ticks: 60_000, seed: 1, reversion: 0.002 },
    options: { ...USUAL, ...SHORT },
  },
  'one busy symbol': {
    market: { symbols: 1, ticks: 50_000, seed: 2 },
    options: { ...USUAL, ...SHORT, rows: 'all', minTrades: 3, gapUnit: 'percent' },
  },
  'three days': {
    market: { symbols: 6, ticks: 30_000, seed: 3, ticksPerSecond: 0.1 },
    options: {
      windows: ['30m', 'session', 'since:2026-01-16T12:00:00Z'],
      session: '09:30 America/New_York',
      rules: [{ minGapBps: 2, maxTradeAge: '10m', hours: '09:30-16:00 America/New_York' }],
      horizons: ['5m', '2h'],
      maxQuoteAge: '10m',
    },
  },
  'late ticks and exchanges': {
    market: { symbols: 9, ticks: 40_000, seed: 4 },
    change: disordered,
    options: { ...USUAL, ...SHORT },
  },
  indicators: {
    market: { symbols: 5, ticks: 30_000, seed: 5 },
    options: {
      windows: [16],
      indicators: ['bars@1s', 'rsi:5@1s', 'vwap_bands'],
      rules: [{ minGapBps: 1, when: 'rsi < 50' }],
      ...SHORT,
    },
  },
  'IBM, with late ticks': { files: ['ibm-streams/TradesAndQuotes-late.csv.gz'], options: USUAL },
  TAQ: { files: ['taq/trades.csv.gz', 'taq/quotes.csv.gz'], options: USUAL },
  AIG: {
    files: ['lean/aig/20131007_trade.zip', 'lean/aig/20131007_quote.zip'],
    options: { windows: [64, '1m'], rules: [RULES[0]] },
  },
  Tardis: { files: ['tardis/trades.csv', 'tardis/quotes.csv'], options: { ...USUAL, ...SHORT, rows: 'all' } },
};

/** `engine` holds the options that choose one. */
export async function resultsOf(library, { market, change = (batch) => batch, files, options }, engine, dataFolder) {
  const { backtest, generateMarket, indicators, pulled, readTicks, sweep, toAlerts, valuesOf } = library;
  const ticks = () =>
    files
      ? readTicks(files.map((file) => join(dataFolder, file)))
      : pulled(() => generateMarket(market)).pipe(map(change));
  const input = () => (files ? files.map((file) => join(dataFolder, file)) : ticks());
  const print = new Fingerprint();
  const { horizons, maxQuoteAge, ...live } = { ...options, ...engine };

  // A device that fails would hand the run to the CPU engine, whose results are right.
  const checkEngine = (info) => assert.equal(info.engine, engine.engine ?? 'opencl');

  const addRows = (batch) => {
    checkEngine(batch.computedBy);
    const { symbolId, timeUs, bid, ask, askSize, windows } = batch;
    print.add('rows', { symbolId, timeUs, bid, ask, askSize });
    for (const { window, branch, flag, vwap, gapBps, bargainIndex } of windows) {
      const ofRows = (column) => column.filter((_, row) => branch[row] !== NO_ROW);
      print.add(`rows.${window}`, {
        branch,
        flag,
        vwap: ofRows(vwap),
        gapBps: ofRows(gapBps),
        index: ofRows(bargainIndex),
      });
    }
    for (const { indicator, time, symbol, values } of valuesOf(batch)) print.add(indicator, { time, symbol, values });
  };
  const addAlert = ({ id, vwap, bargainIndex }) => print.add('alerts', { id, vwap, bargainIndex });
  await lastValueFrom(ticks().pipe(indicators(live), tap(addRows), toAlerts(), tap(addAlert)), { defaultValue: 0 });

  const signals = [];
  const onSignal = ({ signal: { rule, window, vwap, gapBps, bargainIndex, isAlert }, ...scored }) =>
    signals.push({ ...scored, rule, window, vwap, gapBps, bargainIndex, isAlert });
  const summary = await backtest(input(), { ...options, ...engine, onSignal });
  checkEngine(summary);
  const keyOf = ({ timeUs, symbolId, rule, window, ask, askSize }) =>
    [timeUs, symbolId, rule, window, ask, askSize].join();
  print.add(
    'signals',
    signals.sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : Number(keyOf(a) > keyOf(b)))),
  );
  const { trades, quotes, otherQuotes, late, crossed, windows, rules, markouts } = summary;
  print.add('summary', {
    trades,
    quotes,
    otherQuotes,
    late,
    crossed,
    windows: Object.values(windows),
    markouts: Object.values(markouts),
  });
  for (const { symbols, markouts, ...counts } of Object.values(rules))
    print.add('rules', { ...counts, symbols: Object.entries(symbols).sort(), markouts: Object.values(markouts) });

  const swept = {
    windows: options.windows,
    session: options.session,
    thresholds: [0.5, 1, 2, 4, 8],
    horizons,
    maxQuoteAge,
  };
  const { cells, split, verdict, ...info } = await sweep(input(), { ...swept, ...engine });
  checkEngine(info);
  print.add('sweep', {
    cells: cells.map((cell) => ({ ...cell, markouts: Object.values(cell.markouts) })),
    split,
    verdict,
  });
  return print.toJSON();
}

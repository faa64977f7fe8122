import { expect } from 'vitest';
import { readTicks } from '../../src/index.js';
import { bargainAlerts } from '../../src/rules/alerts.js';
import { fedServer, feedClient } from './feed-client.js';
import { scratchFile, scratchFolder } from './files.js';
import { at, offer, run, toCsv, trade } from './ticks.js';

/** A trade at 100, an offer far below it, and one that ends the episode. */
export const bargainAt = (seconds, symbol = 'X') =>
  [trade(100, 1), offer(50, 1), offer(200, 1)].map((tick) => ({ ...tick, symbol, time: at(seconds) }));

/** A file with a trade at 100 for each `[symbol, seconds]`. */
export const tradeFile = (...trades) =>
  scratchFile('trades.csv', toCsv(trades.map(([symbol, seconds]) => trade(100, 1, { symbol, time: at(seconds) }))));

const secondsOf = ({ time }) => Math.floor((Date.parse(time) - Date.parse(at(0))) / 1000);
/** Rows or alerts as `X 120`, by symbol and whole seconds, each once. */
export const labelsOf = (list) => [...new Set(list.map((item) => `${item.symbol} ${secondsOf(item)}`))];

/**
 * One run of `serve`, for which `script` plays the venue. It checks that the backtest of the journal ends in the same
 * rows and alerts.
 */
export async function liveRun({ journal = scratchFolder(), windows = ['session'], rule, ...options }, script) {
  const rules = [{ hours: 'all', cooldown: '1s', ...rule }];
  const server = await fedServer({ symbols: ['*'], journal, windows, rules, ...options });
  const client = await feedClient(server.url, { channels: ['rows', 'alerts'], since: 'oldest' });
  const { venue } = server;
  const drop = () =>
    Promise.all([venue.connection(venue.connections.length), venue.connections.at(-1).socket.terminate()]);
  await venue.connection();
  await (Array.isArray(script) ? server.send(...script) : script({ ...server, client, drop }));
  await server.stop();
  await client.closed;
  const [rows, alerts] = ['row', 'alert'].map((name) => client.of(name).map(({ type, seq, ...fields }) => fields));
  const again = await run(readTicks(journal), { engine: 'cpu', windows, rules, onNotice() {} });
  const last = (list, count) => list.slice(list.length - count);
  expect(last(again.rows, rows.length)).toEqual(rows);
  expect(last(again.batches.flatMap(bargainAlerts), alerts.length)).toEqual(alerts);
  const skipped = {};
  for (const [reason, count] of again.batches.flatMap(({ counts }) => Object.entries(counts.skipped)))
    skipped[reason] = (skipped[reason] ?? 0) + count;
  return {
    rows,
    skipped,
    log: server.log.join('\n'),
    gaps: client.of('gap'),
    alerts: labelsOf(alerts),
    partial: labelsOf(rows.filter(({ partial }) => partial)),
  };
}

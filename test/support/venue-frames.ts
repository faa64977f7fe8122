import { onTestFinished, vi } from 'vitest';
import { at } from './ticks.js';

// Frames as the venues send them. Times are seconds, as for `at`.

export const binanceTrade = (symbol, id, price, seconds) => ({
  e: 'trade',
  s: symbol,
  t: id,
  p: String(price),
  q: '1',
  T: Date.parse(at(seconds)),
});
export const binanceOffer = (symbol, ask) => ({ s: symbol, b: '1', B: '1', a: String(ask), A: '1' });

/** For each venue that sends snapshots. A trade is `[id, price, seconds]`, of the symbol X. */
export const SNAPSHOT_VENUES = {
  kraken: {
    trades: (type, ...trades) => ({
      channel: 'trade',
      type,
      data: trades.map(([id, price, seconds]) => ({
        symbol: 'X',
        trade_id: id,
        price,
        qty: 1,
        timestamp: at(seconds),
      })),
    }),
    offer: (ask, seconds) => ({ channel: 'ticker', data: [{ symbol: 'X', ask, ask_qty: 1, timestamp: at(seconds) }] }),
  },
  coinbase: {
    trades: (type, ...trades) => ({
      channel: 'market_trades',
      events: [
        {
          type,
          trades: trades
            .map(([id, price, seconds]) => ({ product_id: 'X', trade_id: `${id}`, price, size: 1, time: at(seconds) }))
            .reverse(),
        },
      ],
    }),
    offer: (ask, seconds) => ({
      channel: 'ticker',
      timestamp: at(seconds),
      events: [{ tickers: [{ product_id: 'X', best_ask: ask, best_ask_quantity: 1 }] }],
    }),
  },
};

/** Returns a function that lets so many seconds pass at once on this process's steady clock. */
export function steadyClock() {
  const now = performance.now.bind(performance);
  let passedMs = 0;
  const spy = vi.spyOn(performance, 'now').mockImplementation(() => now() + passedMs);
  onTestFinished(() => spy.mockRestore());
  return (seconds) => {
    passedMs += 1000 * seconds;
  };
}

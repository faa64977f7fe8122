// DuckDB's side: node duckdb.mjs FILE WINDOWS
import { DuckDBInstance, version } from '@duckdb/node-api';

const [file, windowList] = process.argv.slice(2);
const windows = windowList.split(',').map(Number);
const database = await (await DuckDBInstance.create()).connect();

const COLUMNS =
  "{time: 'TIMESTAMP', symbol: 'VARCHAR', type: 'VARCHAR', price: 'DOUBLE', size: 'DOUBLE', bid: 'DOUBLE', bid_size: 'DOUBLE', ask: 'DOUBLE', ask_size: 'DOUBLE'}";
const source = file.endsWith('.csv')
  ? `read_csv($file, auto_detect = false, header = true, columns = ${COLUMNS})`
  : 'read_parquet($file)';
await database.run(
  `CREATE TABLE ticks AS SELECT symbol, type = 'trade' AS is_trade, price, size, ask, ask_size FROM ${source}`,
  { file },
);

// VWAPs are taken over the trades alone and joined to the quotes. With one window a frame is fastest, and with
// several, differences of running totals.
const vwaps =
  windows.length === 1
    ? windows.map(
        (w) =>
          `sum(price * size) OVER (s ROWS ${w - 1} PRECEDING) / sum(size) OVER (s ROWS ${w - 1} PRECEDING) AS vwap_${w}`,
      )
    : windows.map(
        (w) => `(notional - lag(notional, ${w}, 0) OVER s) / (volume - lag(volume, ${w}, 0) OVER s) AS vwap_${w}`,
      );
const totals = windows.length === 1 ? '' : ', sum(price * size) OVER r AS notional, sum(size) OVER r AS volume';
const joined = `
  totals AS (SELECT rowid AS pos, * ${totals} FROM ticks WHERE is_trade WINDOW r AS (PARTITION BY symbol ORDER BY rowid ROWS UNBOUNDED PRECEDING)),
  vwaps AS (SELECT pos, symbol, ${vwaps} FROM totals WINDOW s AS (PARTITION BY symbol ORDER BY pos)),
  offers AS (SELECT rowid AS pos, * FROM ticks WHERE ask_size > 0),
  joined AS (SELECT q.*, t.* EXCLUDE (pos, symbol) FROM offers q ASOF JOIN vwaps t ON q.symbol = t.symbol AND q.pos > t.pos)`;

const sums = windows.map(
  (w) =>
    `count(vwap_${w}), count_if(vwap_${w} > ask), sum(vwap_${w}), sum(CASE WHEN vwap_${w} > ask THEN ask_size * exp(vwap_${w} - ask) END)`,
);
const values = (await database.runAndReadAll(`WITH ${joined} SELECT ${sums} FROM joined`)).getRowsJS()[0].map(Number);
const entries = windows.map((w, index) => {
  const [rows, bargains, vwapSum, indexSum] = values.slice(4 * index);
  return [w, { rows, bargains, vwapSum, indexSum }];
});
console.log(JSON.stringify({ version: version(), windows: Object.fromEntries(entries) }));

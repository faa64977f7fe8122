import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { DuckDBInstance } from '@duckdb/node-api';
import polars from 'nodejs-polars';

export const EXTENSIONS = ['csv', 'ndjson', 'txt', 'csv.gz', 'ndjson.gz', 'txt.gz', 'arrow', 'parquet'];

let duckdb;

/** The records of an output, by readers that are not ours. It throws for a file that is not whole. */
export async function recordsIn(path) {
  if (path.endsWith('.arrow')) return polars.readIPC(readFileSync(path)).toRecords();
  if (path.endsWith('.parquet')) {
    duckdb ??= await (await DuckDBInstance.create()).connect();
    return (await duckdb.runAndReadAll(`FROM '${path}'`)).getRowObjectsJson();
  }
  const lines = String(path.endsWith('.gz') ? gunzipSync(readFileSync(path)) : readFileSync(path)).split('\n');
  if (lines.pop() !== '') throw new Error(`${path} ends in half a line`);
  if (path.includes('.ndjson')) return lines.map((line) => JSON.parse(line));
  const [names, ...rows] = lines.map((line) => line.split(/,| +/));
  return rows.map((cells) => Object.fromEntries(names.map((name, index) => [name, cells[index]])));
}

/** What names a row or a value: its symbol, its window or indicator, and its number to the digits that a table keeps. */
export const keyOf = ({ symbol, window, indicator, vwap, value }) =>
  `${symbol} ${window ?? indicator} ${Number(Number(vwap ?? value).toPrecision(10))}`;

export const keysIn = async (path) => (await recordsIn(path)).map(keyOf);
export const vwapsIn = async (path) => (await recordsIn(path)).map(({ vwap }) => Number(vwap));

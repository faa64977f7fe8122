// yfinance's tables have two levels of column names, the field and the ticker, in either order.

import { InputError } from '../../support/errors.js';

interface FlatHeader {
  readonly names: string[];
  readonly symbol: string;
}

const TITLES = ['price', 'ticker'];
const FIELD = /^(?:open|high|low|close|adj close|volume)$/i;
const PAIR = /^\('(.+)', '(.+)'\)$/;

/**
 * In a CSV, each level is a line, with its title in the column of times. A third line names that column. `nextLine`
 * reads on, past any blank lines.
 */
export function yfinanceHeader(
  first: readonly string[],
  nextLine: () => readonly string[],
  label: string,
): FlatHeader | undefined {
  const titleAt = first.findIndex((name) => TITLES.includes(name.toLowerCase()));
  if (titleAt < 0) return undefined;
  const [second, third] = [nextLine(), nextLine()];
  const titles = [first, second].map((line) => line[titleAt]?.toLowerCase());
  const hasValues = first.some((name, at) => third[at] && (FIELD.test(name) || FIELD.test(second[at])));
  if (!TITLES.every((title) => titles.includes(title)) || !third[titleAt] || hasValues) return undefined;
  return flatten(
    first.map((name, at) => (at === titleAt ? [third[at]] : [name, second[at]].filter(Boolean))),
    label,
  );
}

/** In Arrow and Parquet, a column's name is a pair as Python prints it. */
export function yfinanceColumns(names: readonly string[], label: string): FlatHeader | undefined {
  return flatten(
    names.map((name) => PAIR.exec(name)?.slice(1) ?? [name]),
    label,
  );
}

function flatten(columns: readonly (readonly string[])[], label: string): FlatHeader | undefined {
  const pairs = columns.filter(({ length }) => length === 2);
  const level = pairs.map((pair) => pair.findIndex((name) => /^close$/i.test(name))).find((at) => at >= 0);
  if (level === undefined) return undefined;
  // A column that the user has added may have anything in the ticker's place.
  const [symbol, other] = new Set(pairs.filter((pair) => FIELD.test(pair[level])).map((pair) => pair[1 - level]));
  if (other !== undefined)
    throw new InputError(`${label} has several tickers side by side; in pandas, save frame.stack('Ticker') instead.`);
  return { names: columns.map((column) => column[level] ?? column[0] ?? ''), symbol };
}

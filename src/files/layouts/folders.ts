import { unescape as percentDecoded } from 'node:querystring';
import { exchangeCode } from '../../market/ticks.js';
import { DATE, SYMBOL } from './layout.js';
import { usualRole } from './mapping.js';

/** What a file's folders say in place of columns. */
export interface FolderFacts {
  symbol?: string;
  date?: string;
  market?: string;
}

const NULL_PARTITION = '__HIVE_DEFAULT_PARTITION__';

/** Spark, Arrow and DuckDB move a partition's columns into folder names, such as `symbol=BTC%2FUSD`. */
export function readFolders(path: string): FolderFacts {
  const facts: FolderFacts = {};
  for (const [, key, escaped] of path.matchAll(/(?<=^|[/\\])(\w+)=([^/\\]+)(?=[/\\])/g)) {
    const value = percentDecoded(escaped);
    if (value === NULL_PARTITION) continue;
    if (usualRole(key) === SYMBOL) facts.symbol = value;
    else if (usualRole(key) === DATE && /^\d{4}-?\d\d-?\d\d$/.test(value)) facts.date = value;
    // The exchanges that have a letter or a number share one tape.
    else if (/^(?:exchange|market|venue)$/i.test(key) && exchangeCode(value) === 0) facts.market = value;
  }
  return facts;
}

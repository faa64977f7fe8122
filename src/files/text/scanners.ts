import { FastCsvScanner } from './fast-csv-scanner.js';
import { JsonScanner } from './json-scanner.js';
import type { LineScanner } from './line-scanner.js';
import type { TextDialect } from './text-dialect.js';

export function createScanner(dialect: TextDialect): LineScanner {
  return dialect.separator === undefined ? new JsonScanner(dialect) : new FastCsvScanner(dialect);
}

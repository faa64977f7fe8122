import { InputError, quoted } from '../../support/errors.js';
import { isRecord } from '../../support/json.js';
import { HEAD_BYTES } from '../byte-source.js';
import { columnAdvice, kindOf, kindsOf } from '../layouts/advice.js';
import { type Dialect, makeDialect } from '../layouts/dialect.js';
import { isDecimalRole, UNUSED } from '../layouts/layout.js';
import { findLookAlike, type Mapping, mapByPosition, mapHeaderless, mapHeaders } from '../layouts/mapping.js';
import { yfinanceHeader } from '../layouts/yfinance.js';
import type { FieldOptions } from '../options.js';
import { isIgnorable, LINE_TOO_LONG, MAX_LINE_BYTES, parseJsonLine, splitFields } from './fields.js';

export interface TextDialect extends Dialect {
  /** Undefined for JSON Lines. */
  readonly separator: string | undefined;
  readonly newline: '\n' | '\r';
  /** What comes before the first row: titles and the header. */
  readonly leadingLines: number;
  readonly leadingBytes: number;
  /** On average, in the first lines. */
  readonly bytesPerLine: number;
}

const SEPARATORS = [',', ';', '\t', '|'];
const MAX_TITLE_LINES = 100;
const BYTE_ORDER_MARK = '\uFEFF';
const JSON_TICK_KEYS = ['time', 'symbol', 'type', 'price', 'size', 'bid', 'bidSize', 'ask', 'askSize', 'side'];

/** Works out a text file's layout from its first bytes. */
export function findTextDialect(head: Buffer, label: string, options: FieldOptions): TextDialect {
  if (head.includes(0)) {
    throw new InputError(
      `${label} is not UTF-8 text: if it is UTF-16, give --encoding utf-16, and if it is a tar, bz2 or other such archive, unpack it.`,
    );
  }
  const text = head.toString();
  const newline = text.includes('\n') || !text.includes('\r') ? '\n' : '\r';
  const lines = text.replace(BYTE_ORDER_MARK, '').split(newline);
  const tooLong = lines.findIndex((line) => line.length > MAX_LINE_BYTES);
  const first = lines.find((line) => !isIgnorable(line));
  if (first?.trimStart().match(/^\[\s*(?:\{|$)/)) {
    throw new InputError(`${label} is one JSON array; write it as JSON Lines, with one object a line.`);
  }
  if (tooLong >= 0) throw new InputError(`${label}, line ${tooLong + 1}: ${LINE_TOO_LONG}.`);
  if (head.length === HEAD_BYTES) lines.pop();
  if (lines.every((line) => line.trim() === '')) throw new InputError(`${label} is empty.`);

  const found = first?.trimStart().startsWith('{')
    ? jsonDialect(lines, label, options)
    : delimitedDialect(lines, label, options);
  let leadingBytes = text.startsWith(BYTE_ORDER_MARK) ? Buffer.byteLength(BYTE_ORDER_MARK) : 0;
  for (let line = 0; line < found.leadingLines; line++)
    leadingBytes = head.indexOf(newline, leadingBytes) + 1 || head.length;
  return { ...found, newline, leadingBytes, bytesPerLine: head.length / lines.length };
}

type DetectedDialect = Omit<TextDialect, 'newline' | 'leadingBytes' | 'bytesPerLine'>;

function delimitedDialect(lines: readonly string[], label: string, options: FieldOptions): DetectedDialect {
  const byPosition = mapByPosition(options);
  for (const [index, line] of lines.slice(0, MAX_TITLE_LINES).entries()) {
    const [separator, fields] = splitBySeparators(line);
    let lastRead = index;
    const nextLine = (): string[] => {
      while (++lastRead < lines.length) {
        const next = trySplit(lines[lastRead], separator);
        if (next.some(Boolean)) return next;
      }
      return [];
    };
    const flat = yfinanceHeader(fields, nextLine, label);
    if (flat) {
      // Blank lines stand for all but its last, so that the rows keep their numbers.
      const header = [...Array(lastRead).fill(''), flat.names.join(separator)];
      const symbol = options.symbol ?? flat.symbol;
      return delimitedDialect([...header, ...lines.slice(header.length)], label, { ...options, symbol });
    }
    const found = (mapping: Mapping): DetectedDialect => {
      let leadingLines = index + Number(mapping.headers !== undefined);
      // A damaged first row must be reported, not skipped as a title.
      const isLikeRow = (other: readonly string[]): boolean =>
        other.length === fields.length && other.some((field) => ['number', 'time'].includes(kindOf([field])));
      while (!mapping.headers && leadingLines > 0 && isLikeRow(trySplit(lines[leadingLines - 1], separator)))
        leadingLines--;
      const rows = lines.slice(leadingLines).filter((row) => !isIgnorable(row));
      const roles = Array.from(
        { length: Math.max(fields.length, mapping.roles.length) },
        (_, at) => mapping.roles[at] ?? UNUSED,
      );
      const sample = rows.map((row) => trySplit(row, separator));
      return {
        ...makeDialect({ ...mapping, roles }, { label, sample, separator }, options),
        separator,
        leadingLines,
      };
    };
    if (byPosition) {
      // Titles and headers have no digits where the prices are.
      const isRow = fields.some(
        (field, column) => isDecimalRole(byPosition.roles[column]) && /^\W*\d[\d\W]*(?:e\W?\d+)?$/i.test(field),
      );
      if (isRow && !isIgnorable(line)) return found(byPosition);
      continue;
    }
    const byHeader = mapHeaders(fields, label, options);
    // A comment may list the columns just above the header.
    if (byHeader && !(isIgnorable(line) && mapHeaders(splitBySeparators(lines[index + 1] ?? '')[1], label, options))) {
      return found(byHeader);
    }
    const headerless = options.columns || isIgnorable(line) ? undefined : mapHeaderless(fields, label, options);
    if (headerless) return found(headerless);
  }
  const start = quoted((lines.find((line) => !isIgnorable(line)) ?? lines[0]).trim());
  const given = options.columns ? `--columns ${options.columns}` : options.layout && `--layout ${options.layout}`;
  if (given) throw new InputError(`${label} does not fit ${given}; it starts with ${start}.`);
  const lookAlike = findLookAlike({}, label, options);
  if (lookAlike) throw new InputError(`${label} ${lookAlike}.`);
  const rows = lines
    .slice(0, MAX_TITLE_LINES)
    .filter((line) => !isIgnorable(line))
    .map((line) => splitBySeparators(line)[1]);
  // Titles have fewer fields.
  const width = Math.max(0, ...rows.map(({ length }) => length));
  const table = rows.filter(({ length }) => length === width);
  const [headers = []] = table[0]?.every((field) => ['text', 'other'].includes(kindOf([field])))
    ? table.splice(0, 1)
    : [];
  const problem =
    headers.length > 0
      ? 'has no header with known names'
      : `starts with ${start}, and has no header that names its columns`;
  throw new InputError(`${label} ${problem}; ${columnAdvice(headers, kindsOf(table, width))}.`);
}

/** By the separator that gives the most fields. Decimal commas never outnumber the semicolons between them. */
function splitBySeparators(line: string): [separator: string, fields: string[]] {
  const splits = SEPARATORS.map((separator): [string, string[]] => [separator, trySplit(line, separator)]);
  const others = splits.slice(1).filter(([, fields]) => fields.length > 2);
  return (others.length > 0 ? others : splits).reduce((best, split) =>
    split[1].length > best[1].length ? split : best,
  );
}

function trySplit(line: string, separator: string): string[] {
  try {
    return splitFields(line, separator);
  } catch {
    // The scanner reports it, with its line.
    return [];
  }
}

function jsonDialect(lines: readonly string[], label: string, options: FieldOptions): DetectedDialect {
  const records = lines.flatMap((line) => {
    try {
      return [parseJsonLine(line)].filter(isRecord);
    } catch {
      return [];
    }
  });
  const keys = new Set(records.flatMap(Object.keys));
  // Trades and quotes have different keys, and one kind may come only later.
  const isOwn = keys.has('type') && [...keys].every((key) => JSON_TICK_KEYS.includes(key));
  const headers = [...(isOwn ? new Set([...keys, ...JSON_TICK_KEYS.slice(3)]) : keys)];
  const mapping = mapHeaders(headers, label, options);
  const sample = records.map((record) => headers.map((key) => sampleText(record[key])));
  if (!mapping) {
    const advice = columnAdvice(headers, kindsOf(sample, headers.length));
    throw new InputError(`${label} has no JSON object a line with usual keys; ${advice}.`);
  }
  const dialect = makeDialect(mapping, { label, sample }, options);
  return {
    ...dialect,
    source:
      isOwn && !keys.has('side') && mapping.layout.name === 'tickwright'
        ? { ...dialect.source, hasSides: false }
        : dialect.source,
    separator: undefined,
    leadingLines: 0,
  };
}

/** A JSON number loses its fraction, whose point says nothing of the decimal mark in the file's strings. */
function sampleText(value: unknown): string {
  if (typeof value === 'number') return Number.isInteger(value) ? String(value) : value.toExponential(0);
  return typeof value === 'string' ? value : '';
}

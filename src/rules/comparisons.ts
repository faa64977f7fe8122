import { parseNumber } from '../market/decimal.js';
import { InputError, quoted } from '../support/errors.js';

export const OPERATORS = {
  '<': (left: number, right: number) => left < right,
  '<=': (left: number, right: number) => left <= right,
  '>': (left: number, right: number) => left > right,
  '>=': (left: number, right: number) => left >= right,
} as const;

const MAX_COMPARISONS = 16;

/** `NAME[.OUTPUT][@OVER]`: an indicator's value, or a field of the tick. */
export interface Reference {
  readonly text: string;
  readonly name: string;
  readonly output: string | undefined;
  readonly over: string | undefined;
}

export interface Comparison {
  readonly text: string;
  readonly operator: keyof typeof OPERATORS;
  readonly sides: readonly (number | Reference)[];
}

export function parseComparisons(given: string | readonly string[]): Comparison[] {
  const texts = [given].flat();
  if (texts.length <= MAX_COMPARISONS) return texts.map((text) => parseComparison(text.trim()));
  throw new InputError(`A rule takes up to ${MAX_COMPARISONS} --when conditions, not ${texts.length}.`);
}

function parseComparison(text: string): Comparison {
  const [left, operator, right = '', ...rest] = text.split(/([<>]=?)/);
  const [first, second] = [left, right].map((side) => parseSide(side.trim()));
  if (first !== undefined && second !== undefined && rest.length === 0)
    return { text, operator: operator as Comparison['operator'], sides: [first, second] };
  throw new InputError(
    `--when compares two values with <, <=, > or >=, as in "rsi < 30" or "ask < bollinger.lower", not ${quoted(text)}.`,
  );
}

function parseSide(text: string): number | Reference | undefined {
  if (!Number.isNaN(parseNumber(text))) return parseNumber(text);
  const match = /^([A-Za-z]\w*)(?:\.(\w+))?(?:@(\S+))?$/.exec(text);
  return match ? { text, name: match[1], output: match[2], over: match[3] } : undefined;
}

import { InputError, quoted } from './errors.js';
import { isRecord } from './json.js';
import { nearestName } from './nearest.js';

export { InputError };

/** A type as it can be checked at run time, for callers that have no compiler. Ranges are left to whoever uses the value. */
export interface Shape<T> {
  /** Completes "must be…". */
  readonly wanted: string;
  readonly fits: (value: unknown) => boolean;
  /** Checks the items or fields of a value that fits. */
  readonly checkParts?: (value: never, owner: string, path: string) => void;
  /** Never set. It makes the compiler refuse a shape that is narrower than the type it stands for. */
  readonly covers?: (value: T) => void;
}

/** A shape for each of an interface's fields. One that is missing, or left over, does not compile. */
export type Fields<T> = { readonly [Name in keyof Required<T>]: Shape<Exclude<T[Name], undefined>> };

export const text: Shape<string> = { wanted: 'text', fits: (value) => typeof value === 'string' };
export const boolean: Shape<boolean> = { wanted: 'true or false', fits: (value) => typeof value === 'boolean' };
export const number: Shape<number> = {
  wanted: 'a number',
  fits: (value) => typeof value === 'number' && !Number.isNaN(value),
};
export const callback: Shape<(...args: never[]) => unknown> = {
  wanted: 'a function',
  fits: (value) => typeof value === 'function',
};

export function oneOf<const T extends string>(choices: readonly T[]): Shape<T> {
  return { wanted: `one of ${choices.join(', ')}`, fits: (value) => choices.includes(value as T) };
}

/** An object that is known by its members, whatever its class. */
export function objectWith(wanted: string, ...members: string[]): Shape<object> {
  return { wanted, fits: (value) => isRecord(value) && members.every((member) => member in value) };
}

export function either<A, B>(first: Shape<A>, second: Shape<B>): Shape<A | B> {
  return {
    wanted: `${first.wanted} or ${second.wanted}`,
    fits: (value) => first.fits(value) || second.fits(value),
    checkParts: (value, owner, path) => (first.fits(value) ? first : second).checkParts?.(value, owner, path),
  };
}

export function listOf<T>(item: Shape<T>): Shape<readonly T[]> {
  return {
    wanted: 'a list',
    fits: Array.isArray,
    checkParts(items: unknown[], owner, path) {
      for (const [index, value] of items.entries()) checkShape(value, item, owner, `${path}[${index}]`);
    },
  };
}

/** An object whose keys the user chooses. */
export function mapOf<T>(item: Shape<T>): Shape<Readonly<Record<string, T>>> {
  return {
    wanted: 'an object',
    fits: isPlainObject,
    checkParts(given: object, owner, path) {
      for (const [key, value] of Object.entries(given)) checkShape(value, item, owner, fieldPath(path, key));
    },
  };
}

/** An object with no other fields than these. One that is `undefined` counts as absent. */
export function record<T>(fields: Fields<T>, ...required: (keyof T & string)[]): Shape<T> {
  const shapes: Record<string, Shape<never>> = fields;
  return {
    wanted: 'an object',
    fits: isPlainObject,
    checkParts(given: Record<string, unknown>, owner, path) {
      for (const name in given) {
        if (!Object.hasOwn(shapes, name))
          throw unknownOption(name, Object.keys(shapes), path ? `${owner}: ${path}` : owner);
        if (given[name] !== undefined) checkShape(given[name], shapes[name], owner, fieldPath(path, name));
      }
      const missing = required.find((name) => given[name] === undefined);
      if (missing) throw new InputError(`${owner} needs ${fieldPath(path, missing)}: ${shapes[missing].wanted}.`);
    },
  };
}

/** `owner` is the function that was given the value, and `path` the value's name there: by default, its options. */
export function checkShape(value: unknown, shape: Shape<never>, owner: string, path = ''): void {
  if (!shape.fits(value))
    throw new InputError(`${owner}: ${path || 'the options'} must be ${shape.wanted}, not ${describe(value)}.`);
  shape.checkParts?.(value as never, owner, path);
}

function unknownOption(name: string, known: readonly string[], place: string): InputError {
  const nearest = nearestName(name, known);
  const advice = nearest ? `perhaps you meant ${nearest}` : `it takes ${known.join(', ') || 'none'}`;
  return new InputError(`${place} has no option ${quoted(name)}; ${advice}.`);
}

const fieldPath = (path: string, name: string): string => (path ? `${path}.${name}` : name);
const tagOf = (value: unknown): string => Object.prototype.toString.call(value).slice('[object '.length, -1);

/** A Map or a promise has no fields, so it would pass for no options at all. */
const isPlainObject = (value: unknown): boolean => ['Object', 'Module'].includes(tagOf(value));

/** A misplaced value may be a token or a URL with one in it, so only what is short and plain is repeated. */
function describe(value: unknown): string {
  if (typeof value === 'string') return /^[\w .,*<>=-]{0,15}$/.test(value) ? quoted(value) : 'this text';
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'function') return 'a function';
  if (Array.isArray(value)) return 'a list';
  if (isRecord(value)) return isPlainObject(value) ? 'an object' : `a ${tagOf(value)}`;
  return String(value);
}

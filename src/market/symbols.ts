import { count } from '../support/counts.js';
import { InputError, quoted } from '../support/errors.js';

export const MAX_SYMBOL_LENGTH = 128;
export const MAX_SYMBOLS = 250_000;

/** Numbers symbols from zero, in order of appearance. It only grows, so an id never changes its meaning. */
export class SymbolTable {
  readonly names: string[] = [];
  private readonly ids = new Map<string, number>();

  idOf(name: string): number {
    return this.ids.get(name) ?? this.add(name);
  }

  private add(name: string): number {
    if (name.length > MAX_SYMBOL_LENGTH) {
      throw new InputError(`The symbol ${quoted(name)} is longer than the limit of ${MAX_SYMBOL_LENGTH} characters.`);
    }
    if (this.names.length === MAX_SYMBOLS) {
      throw new InputError(
        `There are more symbols than the limit of ${count(MAX_SYMBOLS)}; check which column holds the symbol, or split the input.`,
      );
    }
    this.ids.set(name, this.names.length);
    return this.names.push(name) - 1;
  }
}

/** FNV-1a. It depends on the name alone, so it is the same in every run. */
export function hashSymbol(name: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < name.length; index++) hash = Math.imul(hash ^ name.charCodeAt(index), 0x01000193);
  return hash >>> 0;
}

/** Text that is safe to print to a terminal: control characters become escapes. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`);
}

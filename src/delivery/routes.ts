import type { Rule } from '../rules/rules.js';
import { InputError, quoted } from '../support/errors.js';
import type { DestinationOptions } from './destination.js';
import { BUILT_IN_DESTINATIONS } from './destinations.js';

/** The names of each rule's destinations, by the rule's name. */
export function routesOf(
  rules: readonly Rule[],
  destinations: readonly DestinationOptions[],
): Map<string, readonly string[]> {
  const names = [...BUILT_IN_DESTINATIONS, ...destinations.map(({ name }) => name)];
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated) throw new InputError(`There is already a destination named ${quoted(repeated)}; choose another name.`);
  for (const { name, to = [] } of rules) {
    const unknown = to.find((destination) => !names.includes(destination));
    if (unknown)
      throw new InputError(`The rule ${quoted(name)} names ${quoted(unknown)}, which is none of ${names.join(', ')}.`);
  }
  return new Map(rules.map(({ name, to }) => [name, to ?? names]));
}

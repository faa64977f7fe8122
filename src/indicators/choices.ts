import { parseNumber } from '../market/decimal.js';
import { InputError, quoted } from '../support/errors.js';
import { isRecord } from '../support/json.js';
import { accepts, checkDefinition, INDICATOR_NAME } from './define.js';
import type { Indicator, Parameter } from './definition.js';
import { loadModule } from './load-module.js';
import type { IndicatorChoice } from './options.js';
import { type ExactIndicator, STANDARD_SET } from './standard.js';

export type ParameterValues = Readonly<Record<string, number | boolean>>;

/** A definition with everything that its user chose. */
export interface Chosen<Definition = Indicator | ExactIndicator> {
  readonly definition: Definition;
  readonly name: string;
  readonly parameters: ParameterValues;
  readonly over: string | undefined;
}

/** `[NAME=]INDICATOR[:PARAMETERS][@OVER]`. A path may hold any of these marks, so it ends at its extension. */
const CHOICE = /^(?:(\w+)=)?(.+\.[cm]?[jt]s|[\w-]+)(?::([^@]*))?(?:@(.+))?$/;

export async function resolveChoice(choice: IndicatorChoice): Promise<Chosen> {
  if (typeof choice === 'string') return parseChoice(choice);
  if (!isRecord(choice) || !('use' in choice)) return resolveChoice({ use: choice as Indicator });
  const { use, as, parameters = {}, over } = choice;
  if (typeof use !== 'string') checkDefinition(use);
  const definition = typeof use === 'string' ? await findDefinition(use) : use;
  return bind(definition, as, Object.entries(parameters), over === undefined ? undefined : String(over));
}

async function parseChoice(text: string): Promise<Chosen> {
  const match = CHOICE.exec(text.trim());
  if (!match) {
    throw new InputError(
      `${quoted(text)} is not an indicator; give a name or a .js file, as in rsi, fast=ema:12@5m or ./mine.js:length=50.`,
    );
  }
  const [, name, target, settings, over] = match;
  const definition = await findDefinition(target);
  const inOrder = Object.keys(definition.parameters ?? {});
  const given = (settings ? settings.split(',') : []).map((setting, position): [string, unknown] => {
    const [, key = inOrder[position] ?? setting, value] = /^(?:([^=]*)=)?(.*)$/s.exec(setting) as RegExpExecArray;
    return [key.trim(), parseValue(value.trim())];
  });
  return bind(definition, name, given, over?.trim());
}

function parseValue(text: string): unknown {
  if (text === 'true' || text === 'false') return text === 'true';
  return Number.isNaN(parseNumber(text)) ? text : parseNumber(text);
}

async function findDefinition(target: string): Promise<Indicator | ExactIndicator> {
  if (/\.[cm]?[jt]s$/.test(target)) return loadModule(target);
  const found = STANDARD_SET.find(({ name }) => name === target.toLowerCase().replaceAll('-', '_'));
  if (found) return found;
  const names = STANDARD_SET.map(({ name }) => name).join(', ');
  throw new InputError(`There is no indicator ${quoted(target)}; use ${names}, or the path of a .js file.`);
}

function bind(
  definition: Indicator | ExactIndicator,
  name = definition.name,
  given: readonly [string, unknown][],
  over: string | undefined,
): Chosen {
  if (!INDICATOR_NAME.test(name))
    throw new InputError(`An indicator's name is a letter and up to 39 letters, digits or _, not ${quoted(name)}.`);
  const declared = definition.parameters ?? {};
  const parameters = Object.fromEntries(Object.entries(declared).map(([key, parameter]) => [key, parameter.default]));
  for (const [key, value] of given) {
    if (!Object.hasOwn(declared, key)) {
      const known = Object.keys(declared).join(', ') || 'none';
      throw new InputError(`${definition.name} has no parameter ${quoted(key)}; it takes ${known}.`);
    }
    if (!accepts(declared[key], value))
      throw new InputError(`The ${key} of ${name} must be ${describe(declared[key])}, not ${quoted(String(value))}.`);
    parameters[key] = value as number | boolean;
  }
  return { definition, name, parameters: Object.freeze(parameters), over };
}

function describe(parameter: Parameter): string {
  if (parameter.type === 'boolean') return 'true or false';
  const { type, min, max } = parameter;
  const bounds = [min === undefined ? [] : `at least ${min}`, max === undefined ? [] : `at most ${max}`].flat();
  return `${type === 'integer' ? 'a whole number' : 'a number'}${bounds.length > 0 ? ` of ${bounds.join(' and ')}` : ''}`;
}

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseDecimal } from '../../src/market/decimal.js';
import { decimalField, timeField } from '../../src/market/tick-objects.js';
import { parseJsonExactly } from '../../src/support/json.js';

test('the quick way to read a decimal agrees with the general one', () => {
  fc.assert(
    fc.property(fc.stringMatching(/^\d{1,18}(\.\d{0,16})?$/), (text) => decimalField(text, 'x') === parseDecimal(text)),
    { numRuns: 5000 },
  );
  for (const text of ['.', '1.2.3', '0x10', ' 1', 'Infinity']) expect(() => decimalField(text, 'x')).toThrow('decimal');
});

test('a time means the same as a number and as text', () => {
  for (const count of [
    1e11 - 1,
    1e11,
    1735689599999,
    1735689599999.5,
    7.2e12 - 1,
    7.2e12,
    1735689600,
    1735689600000000,
  ])
    expect(attempt(count)).toBe(attempt(String(count)));
  expect(timeField(1735689599999)).toBe(1735689599999000);
});

function attempt(time) {
  try {
    return timeField(time);
  } catch {
    return 'refused';
  }
}

test('a long number keeps its digits wherever it stands in a frame', () => {
  for (let length = 0; length < 40; length++) {
    const before = '1 '.repeat(length).slice(length);
    expect(parseJsonExactly(`["${before}",9007199254740993]`)).toEqual([before, '9007199254740993']);
    expect(parseJsonExactly(`["${before}",900719925474099]`)).toEqual([before, 900719925474099]);
  }
});

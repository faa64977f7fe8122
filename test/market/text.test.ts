import { expect, test } from 'vitest';
import { parseDecimal, parseNumber } from '../../src/market/decimal.js';
import { parseInstantUs } from '../../src/market/time.js';
import { parseJsonExactly } from '../../src/support/json.js';

test('numbers are plain decimals', () => {
  expect(['5', '5.', '.5', '-1.5E+2'].map(parseNumber)).toEqual([5, 5, 0.5, -150]);
  for (const text of ['', '.', 'e5', '0x10', 'Infinity', '1.2.3']) expect(parseNumber(text), text).toBeNaN();
});

// A pattern that backtracks would need hours for each.
test('long text that ends badly is refused', () => {
  expect(parseDecimal(`${'1'.repeat(4e6)}x`)).toBeNaN();
  expect(() => parseJsonExactly(`[1234567890123456789,"${'\\"'.repeat(1e6)}`)).toThrow(SyntaxError);
});

test('the first time that is read is not taken from an empty cache', () => {
  expect(parseInstantUs('-026-01-15T14:30:00.5Z')).toBeNaN();
});

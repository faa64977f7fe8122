import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import * as library from '../../src/index.js';
import { fixture, realData, testWithRealData } from '../support/files.js';
import { ENGINES } from '../support/ticks.js';
import { CASES, resultsOf } from './cases.mjs';
import { differences, Fingerprint } from './fingerprint.mjs';

const RECORDED = JSON.parse(readFileSync(fixture('recorded-results.json'), 'utf8'));

describe.each(ENGINES)('the recorded results hold on %s', (engine) => {
  for (const [name, one] of Object.entries(CASES)) {
    (one.files ? testWithRealData : test)(name, async () => {
      const found = await resultsOf(library, one, { engine, onNotice() {} }, realData(''));
      expect(differences(found, RECORDED[name])).toEqual([]);
    });
  }
});

test('a fingerprint tells a wrong value, another order and a lost field from a difference in the last bit', () => {
  const against = (...all) =>
    differences(
      ...all.map((values) => {
        const print = new Fingerprint();
        print.add('rows', values);
        return print.toJSON();
      }),
    ).length;
  const right = { vwap: [10.5, 20.25, 30], branch: [0, 1, 1] };
  expect(against({ ...right, vwap: [10.5, 20.25 * (1 + 2 ** -52), 30] }, right)).toBe(0);
  expect(against({ ...right, vwap: [10.5, 20.250001, 30] }, right)).toBe(1);
  expect(against({ vwap: [20.25, 10.5, 30], branch: [1, 0, 1] }, right)).toBe(2);
  expect(against({ vwap: right.vwap }, right)).toBe(1);
});

import { join } from 'node:path';
import { expect, test } from 'vitest';
import { backtest, readTicks } from '../../src/index.js';
import { tickwright } from '../support/command.js';
import { scratchFile, scratchFolder } from '../support/files.js';
import { run } from '../support/ticks.js';

/** The last trade comes after midnight in New York, but not at the first row's offset. */
const acrossTheChange = (winterRows) =>
  scratchFile(
    'spring.csv',
    `time,symbol,price,size\n${'2026-03-06T10:00:00-05:00,A,1,1\n'.repeat(winterRows)}2026-03-09T23:30:00-04:00,A,100,1\n2026-03-10T00:30:00-04:00,A,110,1\n`,
  );
const ASKS_FOR_ZONE = /offset from UTC changes in (.*spring\.csv|the input).*--timezone/;

test.each([1, 600_000])('a session asks for the zone of a file whose offset changes after %i rows', async (rows) => {
  const path = acrossTheChange(rows);
  await expect(backtest(path, { windows: ['session'] })).rejects.toThrow(ASKS_FOR_ZONE);
  expect((await backtest(path, { windows: [4] })).trades).toBe(rows + 2);
});

test('so do bands over a session, a merge and convert, and with the zone the session is right', async () => {
  const path = acrossTheChange(1);
  const other = scratchFile('other.csv', 'time,symbol,price,size\n2026-03-06T10:00:00-05:00,B,1,1\n');
  await expect(backtest(path, { indicators: ['vwap_bands@session'] })).rejects.toThrow(ASKS_FOR_ZONE);
  await expect(backtest([path, other], { windows: ['session'] })).rejects.toThrow(ASKS_FOR_ZONE);
  const inSummer = scratchFile('summer.csv', 'time,symbol,price,size\n2026-03-10T00:30:00-04:00,B,1,1\n');
  await expect(backtest([other, inSummer], { windows: ['session'] })).rejects.toThrow(ASKS_FOR_ZONE);
  const converted = await tickwright(['convert', path, '--out', join(scratchFolder(), 'spring.arrow')]);
  expect(converted).toMatchObject({ status: 2, stderr: expect.stringMatching(ASKS_FOR_ZONE) });
  const { rows } = await run(readTicks(path, { timezone: 'America/New_York' }), {
    windows: ['session'],
    rows: 'trades',
  });
  expect(rows.at(-1).vwap).toBe(110);
});

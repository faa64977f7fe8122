import { expect, onTestFinished, test, vi } from 'vitest';
import { Intake } from '../../src/feeds/intake.js';
import { alpaca } from '../../src/feeds/venues/alpaca.js';
import { SymbolTable } from '../../src/market/symbols.js';
import { seededRandom } from '../../src/support/random.js';
import { decoded } from '../support/scripted-venue.js';

const NUMBERS = ['0', '7', '83.48', '0.000000000001', '999999999999999', '99999999999999'];
const ODD_NUMBERS = ['-1', '1e3', '7.400000000000001', '0.0000000000005', '9007199254740993', '"8.5"', 'null', '[]'];
const TIMES = ['15:00:00Z', '15:00:00.2Z', '15:00:59.123456789Z', '15:01:00.000001Z', '16:00:01.5+01:00'];
/** For each key, its usual values and some others. */
const VALUES = {
  T: [
    ['"t"', '"q"'],
    ['"x"', '"b"', '"tq"', '7'],
  ],
  S: [
    ['"A"', '"BRK.B"', '"ABCDEFGH"', '"ABCDEFGHI"', '"é"'],
    ['""', '"a\\"b"', '5', `"${'L'.repeat(200)}"`],
  ],
  t: [
    TIMES.map((time) => `"2026-01-15T${time}"`),
    ['"soon"', '1768489200', '"1768489200000"', '"2199-01-01T00:00:00Z"', 'null'],
  ],
  c: [
    ['[]', '["@"]', '[" ","I"]', '["@","M"]', '["B"]', '["F"]'],
    ['["MM"]', '"M"', 'null', '["\\u004d"]'],
  ],
  x: [
    ['"V"', '"D"'],
    ['"é"', '""', '4'],
  ],
  z: [
    ['"C"', '"A"'],
    ['{"T":"t"}', '"}"'],
  ],
  ...Object.fromEntries(['i', 'p', 's', 'bp', 'bs', 'ap', 'as'].map((key) => [key, [NUMBERS, ODD_NUMBERS]])),
};

test('the scanner gives the ticks and the counts that JSON.parse gives', async () => {
  // A quote with no time would otherwise depend on how fast this runs.
  const clock = vi.spyOn(performance, 'now').mockReturnValue(performance.now());
  onTestFinished(() => clock.mockRestore());
  const random = seededRandom(7);
  const pick = (list) => list[Math.floor(random() * list.length)];
  const message = () =>
    Object.entries(VALUES)
      .filter(() => random() > 0.01)
      .map(([key, [usual, odd]]) => [random(), `"${key}":${pick(random() > 0.02 ? usual : odd)}`])
      .sort((a, b) => a[0] - b[0])
      .map(([, field]) => field);
  const frames = Array.from({ length: 3000 }, () => `[{${message()}},{${message()}},{${message()}}]`);
  const scanned = await decoded('alpaca', frames);
  // A leading space is unusual enough.
  const parsed = await decoded(
    'alpaca',
    frames.map((frame) => ` ${frame}`),
  );
  expect(scanned.ticks).toEqual(parsed.ticks);
  expect(scanned.skipped).toEqual(parsed.skipped);
  const scanner = alpaca.scanner(new Intake({ zone: 'UTC', symbols: new SymbolTable() }));
  expect(frames.filter((frame) => scanner.scan(Buffer.from(frame)) === undefined).length).toBeGreaterThan(1000);
});

test('a frame that is cut anywhere gives no tick but the whole ones, and is counted', async () => {
  const tick = '{"T":"t","S":"ABCDE","x":"V","p":83.48,"c":["@"],"t":"2026-01-15T15:00:00.25Z","s":125}';
  const frame = `[${tick},${tick}]`;
  const cuts = Array.from({ length: frame.length }, (_, length) => frame.slice(0, length))
    .flatMap((cut) => [cut, `${cut}]`])
    .filter((text) => !/^\[(?:.*\})?\]$/.test(text));
  const { ticks, skipped } = await decoded('alpaca', cuts);
  expect(new Set(ticks.map(({ price, size }) => price * size))).toEqual(new Set([83.48 * 125]));
  expect(skipped).toEqual({ 'bad-row': cuts.length });
});

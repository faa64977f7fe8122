import { constants, crc32, deflateRawSync, gzipSync } from 'node:zlib';
import { test } from 'vitest';
import { expectCappedRefusal, onRequest } from '../support/capped.js';
import { fixture, scratchFile } from '../support/files.js';

const HEAD = 'time,symbol,price,size\n1735689600,X,1,1\n';
const PIECE_BYTES = 1 << 20;
/** Three times the cap on memory. */
const BOMB_PIECES = 3072;

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const backtest = (path, ...flags) => ['backtest', path, '--engine', 'cpu', ...flags];
const ofFile = (content, ...flags) => backtest(scratchFile('ticks', content), ...flags);
const withFlags = (...flags) => backtest(fixture('ticks.csv'), ...flags);
const withConfig = (text) => withFlags('--config', scratchFile('config.yaml', text));
const sweep = (...flags) => ['sweep', fixture('ticks.csv'), '--engine', 'cpu', ...flags];

function gzipBomb(head, filler) {
  const piece = gzipSync(Buffer.alloc(PIECE_BYTES, filler));
  return Buffer.concat([gzipSync(Buffer.from(head, 'latin1')), ...Array(BOMB_PIECES).fill(piece)]);
}

/** A zip of one file, whose index may understate its size. */
function zipBomb(head, filler, statedBytes = head.length + BOMB_PIECES * PIECE_BYTES) {
  const part = (bytes) => deflateRawSync(bytes, { finishFlush: constants.Z_FULL_FLUSH });
  const piece = part(Buffer.alloc(PIECE_BYTES, filler));
  const body = Buffer.concat([part(Buffer.from(head)), ...Array(BOMB_PIECES).fill(piece), deflateRawSync('')]);
  const [u16, u32] = [Uint16Array, Uint32Array].map(
    (type) =>
      (...values) =>
        Buffer.from(type.from(values).buffer),
  );
  const entry = Buffer.concat([u16(20, 0, 8, 0, 0), u32(crc32(head), body.length, statedBytes), u16(1, 0)]);
  const local = Buffer.concat([u32(0x04034b50), entry, Buffer.from('t'), body]);
  const index = Buffer.concat([u32(0x02014b50), u16(20), entry, u16(0, 0, 0), u32(0, 0), Buffer.from('t')]);
  return Buffer.concat([local, index, u32(0x06054b50), u16(0, 0, 1, 1), u32(index.length, local.length), u16(0)]);
}

const tenOf = (name) => `[${Array(10).fill(name)}]`;
const ALIASES = ['a0: &a0 x', ...many(12, (level) => `a${level + 1}: &a${level + 1} ${tenOf(`*a${level}`)}`)];

const refuses = (_, makeArgs, cause, caps) => expectCappedRefusal(makeArgs(), cause, caps);

test.each([
  ['a gzip of one endless line', () => ofFile(gzipBomb(HEAD, 'x'), '--skip-bad-rows'), /line 3: .*65,536 bytes/],
  ['a zip of one endless line', () => ofFile(zipBomb(HEAD, 'x')), /line 3: .*65,536 bytes/],
  ['a zip that understates its size', () => ofFile(zipBomb(HEAD, '\n', 1000)), /cut short or damaged/],
  ['a window of 1,048,577', () => withFlags('--window', 1_048_577), /1,?048,?576/],
  [
    '65 windows',
    () =>
      withFlags(
        '--window',
        many(65, (index) => index + 1),
      ),
    /\b64\b/,
  ],
  [
    '17 horizons',
    () =>
      withFlags(
        '--horizon',
        many(17, (index) => `${index + 1}s`),
      ),
    /\b16\b/,
  ],
  [
    'history past its memory',
    () => ofFile(HEAD + '1735689600,X,1,1\n'.repeat(60_000), '--window', '1h', '--max-history-mb', 1),
    /--max-history-mb/,
  ],
  [
    // These trades would fit in doubles, but their totals pass 53 bits.
    'history in big integers past its memory',
    () =>
      ofFile(HEAD + '1735689600,X,61234.56,1.23456789\n'.repeat(400_000), '--window', '24h', '--max-history-mb', 26),
    /--max-history-mb/,
  ],
  ['a configuration that multiplies its aliases', () => withConfig(ALIASES.join('\n')), /alias/i],
])('%s is refused within the caps', refuses);

onRequest.each([
  ['a file without end', () => backtest('/dev/zero'), /not UTF-8 text/],
  ['a gzip of zeros', () => ofFile(gzipBomb('', 0)), /not UTF-8 text/],
  ['a gzip in a gzip', () => ofFile(gzipSync(gzipBomb(HEAD, 'x'))), /not UTF-8 text/],
  ['a zip in a gzip', () => ofFile(gzipSync(zipBomb(HEAD, 'x'))), /is a zip/],
  ['an Arrow stream that promises 2 GiB', () => ofFile(Buffer.from('fffffffff8ffff7f00000000', 'hex')), /as Arrow/],
  [
    'a Parquet index that promises 2 GiB',
    () => ofFile(Buffer.from('PAR1\0\0\0\0\xff\xff\xff\x7fPAR1', 'latin1')),
    /as Parquet/,
  ],
  ['a line of 65,537 bytes', () => ofFile(`${HEAD}${'x'.repeat(65_537)}\n`), /line 3: .*65,536 bytes/],
  ['a header after line 100', () => ofFile('title\n'.repeat(100) + HEAD), /no header/],
  ['a symbol of 129 characters', () => ofFile(`${HEAD}1735689600,${'X'.repeat(129)},1,1\n`), /limit of 128/],
  ['250,001 symbols', () => ofFile(HEAD + many(250_000, (id) => `1735689600,S${id},1,1\n`).join('')), /250,000/],
  ['a price of 1e30', () => ofFile(`${HEAD}1735689600,X,1e30,1\n`), /limit of 1e30/],
  [
    'a price of 65,000 digits',
    () => ofFile(`${HEAD}1735689600,X,${'1'.repeat(65_000)}x,1\n`),
    /line 3.*price/,
    { cpuSeconds: 4 },
  ],
  ['a time of 65,000 digits', () => ofFile(`${HEAD}${'1'.repeat(65_000)}x,X,1,1\n`), /line 3.*time/, { cpuSeconds: 4 }],
  ['a configuration of 4 MiB and more', () => withConfig(`#${'x'.repeat(4 << 20)}`), /4 MiB/],
  ['a configuration nested without end', () => withConfig(`window: ${'['.repeat(100_000)}`), /YAML/],
  ['257 rules', () => withConfig(`rules: [${many(257, (index) => `{name: r${index}}`)}]`), /256/],
  [
    '17 comparisons',
    () => withFlags('--indicator', 'rsi', ...many(17, (index) => ['--when', `rsi < ${index}`]).flat()),
    /\b16\b/,
  ],
  ['65 indicators', () => withFlags(...many(65, (index) => ['--indicator', `s${index}=sma:2`]).flat()), /\b64\b/],
  ["an indicator's window of 65,537", () => withFlags('--indicator', 'sma:65537'), /65,?536/],
  ['a bar of 367 days', () => withFlags('--indicator', 'bars@367d'), /366|year/],
  ['65 threads', () => withFlags('--threads', 65), /0 to 64/],
  [
    '251 thresholds',
    () =>
      sweep(
        '--thresholds',
        many(251, (index) => index + 1),
      ),
    /250/,
  ],
  [
    '65 windows in a sweep',
    () =>
      sweep(
        '--window',
        many(65, (index) => index + 1),
      ),
    /\b64\b/,
  ],
  ['a market of 250,001 symbols', () => ['generate', '--out', '-', '--symbols', 250_001], /250,?000/],
])('%s is refused within the caps', refuses);

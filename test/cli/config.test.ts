import { describe, expect, test } from 'vitest';
import { createProgram } from '../../dist/cli/program.js';
import { generateMarket } from '../../dist/index.js';
import { writeTicks } from '../../src/files/write-ticks.js';
import { fixture, scratchFile } from '../support/files.js';
import { runInProcess } from '../support/in-process.js';

const run = (line, text) =>
  runInProcess(createProgram(), `tickwright ${line} --config ${scratchFile('config.yaml', text)}`, process.cwd());
const backtest = (text) => run(`backtest ${fixture('ticks.csv')} --engine cpu --json`, text);

describe('a configuration file', () => {
  test.each([
    ['carriage returns', '# mine\rwindow: 2\r'],
    ['both line ends', '# mine\r\nwindow:\r\n  - 2\r\n'],
    ["Unicode's line separators", '# mine\u2028window: 2\u0085'],
    ['a byte order mark', '\uFEFFwindow: 2\nmin-trades: 1\n'],
    ['a comment in Latin-1', Buffer.from('# café\nwindow: 2\n', 'latin1')],
    ['empty documents around it', '---\n# none\n---\nwindow: 2\n---\n'],
    ["YAML's own tags", 'window: !!int 2\n'],
  ])('is read with %s', async (_, text) => {
    expect(Object.keys(JSON.parse((await backtest(text)).stdout).windows)).toEqual(['2']);
  });

  test.each([
    ['window: 2\n---\nwindow: 3\n', 'line 2: a second YAML document'],
    [Buffer.from('\uFEFFwindow: 2\n', 'utf16le'), 'save it as UTF-8'],
    [Buffer.from('window: 2\nsymbols: [NESTLÉ]\n', 'latin1'), 'line 2: this is not UTF-8'],
    ['window: 2\nwindows: [3]\n', 'both window and windows'],
    ['rules: [{ min-gap-bps: 1, minGapBps: 2 }]', 'rule 1 has both min-gap-bps and minGapBps'],
    ['window: 2\nwindow: 3\n', 'keys must be unique'],
    ['symbols: null', 'line 1: null would be read as text'],
    ['window: 2\njournal: ~', 'line 2: ~ would be read as text'],
    ['symbols: !env SYMBOLS', 'the tag "!env"'],
    ['to: [terminal]', 'destinations go in the to of each rule'],
    ['rules: [{ name: quiet, on: stale, hours: all }]', '"quiet" is on: stale, to which hours does not apply'],
    ['rules: [{ on: indicator, when: price > 1, min-gap-bps: 4 }]', 'min-gap-bps does not apply'],
  ])('is refused for %s', async (text, cause) => {
    await expect(backtest(text)).rejects.toMatchObject({ name: 'InputError', message: expect.stringContaining(cause) });
  });

  test('is not dropped for a second one', async () => {
    await expect(run('backtest --config other.yaml', '')).rejects.toThrow('Give it once');
  });

  test('gives its files to a check of an indicator', async () => {
    await expect(run('indicators check sma', 'files: absent.csv')).rejects.toThrow('absent.csv');
  });
});

describe("a sweep with a configuration's rules", () => {
  async function sweeper() {
    const path = scratchFile('market.csv', '');
    const batches = [...generateMarket({ symbols: 3, ticks: 6000, seed: 1, ticksPerSecond: 10 })];
    await writeTicks(batches, path);
    const resultOf = async (command, text) => {
      const { stdout, stderr } = await run(`${command} ${path} --engine cpu --json`, text);
      return { ...JSON.parse(stdout), stderr };
    };
    return { symbols: batches[0].symbols, resultOf };
  }

  test('counts the signals that a backtest of the same file has', async () => {
    const { symbols, resultOf } = await sweeper();
    const keys = [
      `symbols: [${symbols[0]}]`,
      'max-trade-age: 1s',
      'hours: 14:31-14:38 UTC',
      'min-index: 150',
      'allow-partial: true',
    ];
    const counts = new Set();
    for (let count = 0; count <= keys.length; count++) {
      const rule = ['window: 64', 'min-gap-bps: 1', ...keys.slice(0, count)].join(', ');
      const text = `window: [4, 64]\nrules:\n  - { ${rule} }\n  - { name: silent, on: stale }\n`;
      const { cells, stderr } = await resultOf('sweep --thresholds 1', text);
      const { signals } = await resultOf('backtest', text);
      expect(cells).toMatchObject([{ window: '64', signals }]);
      expect(stderr).toContain("own thresholds in place of the file's min-gap-bps");
      counts.add(signals);
    }
    expect(counts.size).toBeGreaterThanOrEqual(keys.length);
  });

  test('takes the windows of rules that differ in no more, unless a flag gives others', async () => {
    const { resultOf } = await sweeper();
    const text = 'rules:\n  a: { window: 8, min-gap-bps: 3 }\n  b: { window: 16, cooldown: 1h }\n';
    const windowsOf = async (command) => (await resultOf(command, text)).cells.map(({ window }) => window);
    expect(await windowsOf('sweep --thresholds 1')).toEqual(['8', '16']);
    expect(await windowsOf('sweep --thresholds 1 --window 2')).toEqual(['2']);
  });

  test.each([
    ['indicator: rsi\nwhen: rsi < 30', 'cannot apply the when of'],
    ['indicator: rsi\nrules: [{ name: deep, when: rsi < 30 }]', 'cannot apply the when of the rule "deep"'],
    ['rules: [{ on: indicator, when: price > 1 }]', 'is on: indicator'],
    ['rules:\n  a: { hours: all }\n  b: { max-trade-age: 1s }', 'the rule "a" differs from the rule "b"'],
    ['symbols: A\nrules: [{ symbols: B }]', 'None of the symbols'],
  ])('refuses %j', async (text, cause) => {
    await expect(run(`sweep ${fixture('ticks.csv')}`, text)).rejects.toMatchObject({
      name: 'InputError',
      message: expect.stringContaining(cause),
    });
  });
});

import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { backtest, readTicks } from '../../src/index.js';
import { tickwright } from '../support/command.js';
import { fixture, scratchFile, scratchFolder } from '../support/files.js';
import { read, readText } from '../support/reading.js';
import { at, batched, collect, offer, run, ticksOf, trade } from '../support/ticks.js';

const quiet = { onNotice() {} };
const lines = (header, rows) => `${[header, ...rows].filter(Boolean).join('\n')}\n`;

/** Each takes a code and the row's number, which is its size. */
const TRADE_FILES = {
  taq: ['t.csv', 'DT,SYMBOL,COND,SIZE,PRICE,CORR', (code, row) => `${at(0)},X,${code},${row},10,0`],
  wrds: ['t.csv', 'DATE,TIME_M,SYM_ROOT,TR_SCOND,SIZE,PRICE', (code, row) => `20260115,10:00:00,X,${code},${row},10`],
  dailyTaq: [
    'TRADE_20260115',
    'Time|Exchange|Symbol|Sale Condition|Trade Volume|Trade Price|Trade Correction Indicator|Source of Trade',
    ([code, correction = '00', source = 'C'], row) => `100000000000000|N|X|${code}|${row}|10|${correction}|${source}`,
  ],
  massive: ['t.csv', 'ticker,conditions,sip_timestamp,price,size', (code, row) => `X,"${code}",1768489200,10,${row}`],
  lean: ['20260115_x_Trade_Tick.csv', '', (code, row) => `36000000,100000,${row},P,${code},0`],
  other: ['t.csv', 'time,symbol,price,size,condition', (code, row) => `${at(0)},X,10,${row},${code}`],
};

async function keptOf(layout, codes, options) {
  const [name, header, rowOf] = TRADE_FILES[layout];
  const rows = codes.map((code, index) => rowOf(code, index + 1));
  const { ticks } = await readText(lines(header, rows), { ...quiet, ...options }, name);
  return ticks.map(({ size }) => codes[size - 1]);
}

const hex = (...bits) => bits.map((bit) => (2 ** bit).toString(16));
const ORDINARY_LETTERS = ['', '@', 'F I', 'FTI', 'O', '5', '6', 'X', 'L', 'NA'];
const OFF_MARKET_LETTERS = [...'MQ9BW4PZUGCNRHV7', '@4 I', 'TB', '47'];

describe('trades', () => {
  test.each([
    ['taq', ORDINARY_LETTERS, OFF_MARKET_LETTERS],
    ['wrds', ORDINARY_LETTERS, OFF_MARKET_LETTERS],
    ['massive', ['', '0', '4', '12,37', '14,41'], [15, 16, 38, 2, 10, 22, 32, 33, 13, 5, 7, 20, 29, 21, 52, '37,53']],
    ['lean', ['', '1', '20002020', ...hex(5, 10, 13, 31)], ['20100200', ...hex(1, 2, 3, 9, 14, 20, 22, 24, 25, 26)]],
    ['other', ['N', 'NORM', 'MKT', 'REG', 'Z', '29'], ['M', 'Q', '9', 'F Q']],
  ])("of %s count only at the market's price", async (layout, kept, skipped) => {
    expect(await keptOf(layout, [...skipped, ...kept])).toEqual(kept);
  });

  test("M,Q,9 keeps all that a vendor's VWAP has", async () => {
    const options = { excludeConditions: ['M', 'Q', '9'] };
    expect(await keptOf('taq', ['M', '4 B', 'Z'], options)).toEqual(['4 B', 'Z']);
    expect(await keptOf('massive', ['15', '2'], options)).toEqual(['2']);
    expect(await keptOf('lean', hex(24, 20, 26), options)).toEqual(hex(20));
  });

  test('B is a bunched trade on tape C, and an average price elsewhere', async () => {
    const bunched = ['@B', '00', 'N'];
    expect(await keptOf('dailyTaq', [['B'], bunched, ['@W', '00', 'N']])).toEqual([bunched]);
  });

  test("TAQ's corrected trade is kept, and its old values, cancels and errors are not", async () => {
    const codes = ['00', '01', '07', '08', '10', '11', '12'].map((correction) => ['@', correction]);
    expect(await keptOf('dailyTaq', codes)).toEqual(codes.slice(0, 2));
  });

  test.each([
    [['@', '@', '@', '@', 'Z'], []],
    [['@', '@', '@', 'Z'], [expect.stringMatching(/^1 of 4 trades \(25%\).*--exclude-conditions/)]],
  ])('skipping over a fifth of %j gives a notice', async (codes, expected) => {
    const notices = [];
    await keptOf('taq', codes, { onNotice: (notice) => notices.push(notice) });
    expect(notices).toEqual(expected);
  });

  test('--exclude-conditions says when it has nothing to work on', async () => {
    const notices = [];
    await read(fixture('ticks.csv'), { excludeConditions: ['Z'], onNotice: (notice) => notices.push(notice) });
    expect(notices).toEqual([expect.stringContaining('no file has sale conditions')]);
  });
});

const DAILY_QUOTES =
  'Time|Exchange|Symbol|Bid_Price|Bid_Size|Offer_Price|Offer_Size|Quote_Condition|Quote_Cancel_Correction|Source_Of_Quote';

describe('quotes that nobody can trade on leave no quote', () => {
  test.each([
    [
      'BBO_20260115',
      DAILY_QUOTES,
      (code) => `100000000000000|N|X|9|1|10|1|${code}`,
      [...[...'ROABHWYUF'].map((code) => `${code}||C`), 'R|A|N', '||'],
      [...[...'CLNZIX4'].map((code) => `${code}||C`), 'U||N', 'F||N', 'R|B|C', 'R|C|C'],
    ],
    [
      'wrds.csv',
      'DATE,TIME_M,SYM_ROOT,BEST_BID,BEST_BIDSIZ,BEST_ASK,BEST_ASKSIZ,QU_COND,QU_CANCEL,QU_SOURCE',
      (code) => `20260115,10:00:00,X,9,1,10,1,${code}`,
      ['R,,C', 'U,,C', 'R,NA,N'],
      ['C,,C', 'U,,N', 'R,B,C'],
    ],
    [
      'massive.csv',
      'ticker,sip_timestamp,bid_price,bid_size,ask_price,ask_size,conditions',
      (code) => `X,1768489200,9,1,10,1,"${code}"`,
      ['', 0, '1,81', 5, 13],
      [14, 15, 17, 20, 32, 43, '1,80', 84],
    ],
    [
      '20260115_x_Quote_Tick.csv',
      '',
      (code) => `36000000,0,0,100000,1,P,${code},0`,
      hex(0, 1, 11),
      hex(2, 3, 4, 5, 6, 7, 8, 9, 10),
    ],
  ])('in %s', async (name, header, rowOf, firm, others) => {
    const { ticks, skipped } = await readText(lines(header, [...firm, ...others].map(rowOf)), {}, name);
    expect(ticks.map(({ type }) => type)).toEqual([...firm.map(() => 'quote'), ...others.map(() => 'no-quote')]);
    expect(skipped).toEqual({});
  });

  test('as plain objects', async () => {
    const ticks = [trade(10, 1), { time: at(1), symbol: 'X', type: 'no-quote' }];
    expect(ticksOf(await collect(batched(ticks)))).toEqual(ticks);
    const { rows } = await run([offer(11, 1, { bid: 8, bidSize: 1 }), ...ticks, offer(9, 1, { time: at(2) })]);
    expect(rows).toMatchObject([{ ask: 9, bid: null }]);
  });

  test.each(['csv', 'ndjson', 'arrow', 'parquet'])('in files merged and converted to %s', async (extension) => {
    const cwd = scratchFolder();
    const [, header, rowOf] = TRADE_FILES.dailyTaq;
    const quotes = ['100001000000000|N|X|8|1|9|1|L||C', '100002000000000|P|X|8|1|9.5|1|R||C'];
    const files = [
      scratchFile('TRADE_20260115', lines(header, [rowOf(['@'], 1)]), cwd),
      scratchFile('BBO_20260115', lines(DAILY_QUOTES, quotes), cwd),
    ];
    const out = join(cwd, `day.${extension}`);
    const { stderr } = await tickwright(['convert', ...files, '--out', out]);
    expect(stderr).toMatch(/Wrote 3 ticks .*; 1 of them no-quote/);

    const [batch] = await collect(readTicks(out));
    expect(ticksOf([batch])).toEqual((await read(files)).ticks);
    expect([batch.zone, String.fromCharCode(...batch.exchange.subarray(1))]).toEqual(['America/New_York', 'NP']);
    expect(await backtest(out, { engine: 'cpu', ...quiet })).toMatchObject({
      skipped: { 'quote-condition': 1 },
      windows: { 4: { rows: 1, bargains: 1 } },
    });
  });
});

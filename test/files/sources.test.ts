import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createProgram } from '../../src/cli/program.js';
import { ByteSource } from '../../src/files/byte-source.js';
import { inspectFiles } from '../../src/files/inspect.js';
import { writeTicks } from '../../src/files/write-ticks.js';
import { unzstd } from '../../src/files/zstd.js';
import { readTicks } from '../../src/index.js';
import { decodeBatch, encodeBatch } from '../../src/market/batch-codec.js';
import { exchangeName } from '../../src/market/ticks.js';
import { bytesOf } from '../../src/support/bytes.js';
import { unpackWhole } from '../../src/support/codecs.js';
import { WorkerThread } from '../../src/support/worker.js';
import { fixture, realData, scratchFile, scratchFolder, testWithRealData } from '../support/files.js';
import { runInProcess } from '../support/in-process.js';
import { read, readText } from '../support/reading.js';
import { at, batched, collect, expectClose, offer, run, ticksOf, trade } from '../support/ticks.js';

const QUIET = { symbol: 'X', onNotice() {} };

const table = (header, rows) => `time,${header}\n${rows.map((row) => `${at(0)},${row}\n`).join('')}`;
const ticksIn = async (content, options, name) => (await readText(content, { ...QUIET, ...options }, name)).ticks;
const bid = (price, size) => offer(null, null, { bid: price, bidSize: size });
const quote = (bid, bidSize, ask, askSize) => offer(ask, askSize, { bid, bidSize });

test("an exchange's number may have a point, as pandas writes it", async () => {
  const content = table('bid,bid_size,ask,ask_size,quote_exchange', ['9,1,10,1,2.0', '9,1,11,1,12.0']);
  const [{ exchange }] = await collect(readTicks(scratchFile('quotes.csv', content), QUIET));
  expect([...exchange.subarray(0, 2)].map(exchangeName)).toEqual(['2', '12']);
  expect(await ticksIn(content, { quoteExchange: '12' })).toMatchObject([{ ask: 11 }]);
});

describe("the aggressor's side", () => {
  test.each([
    ['side', ['Buy', 'SELL', 'unknown'], {}, ['buy', 'sell', undefined]],
    ['Taker Side', ['B', 'S'], {}, ['buy', 'sell']],
    ['side', ['1', '-1', '0'], {}, ['buy', 'sell', undefined]],
    ['isBuyerMaker', ['False', 'True', '0', '1'], {}, ['buy', 'sell', 'buy', 'sell']],
    ['maker_side', ['buy', 'sell'], {}, ['sell', 'buy']],
    ['type', ['buy', 'sell'], {}, ['buy', 'sell']],
    ['side', ['bid', 'ask'], {}, [undefined, undefined]],
    ['side', ['1', '0'], {}, [undefined, undefined]],
    ['side', ['B', 'A'], { columns: 'side=side' }, ['buy', 'sell']],
  ])('of a column %s with %j', async (header, words, options, sides) => {
    const ticks = await ticksIn(
      table(
        `price,size,${header}`,
        words.map((word) => `10,1,${word}`),
      ),
      options,
    );
    expect(ticks.map(({ side }) => side)).toEqual(sides);
  });

  const TICKS = [trade(10, 1, { side: 'buy' }), bid(9, 2), trade(10, 2, { side: 'sell' }), trade(10, 3)];

  test.each(['csv', 'jsonl', 'arrow', 'parquet'])('is kept in our own %s, as is a bid with no ask', async (format) => {
    const path = join(scratchFolder(), `ticks.${format}`);
    await writeTicks(await collect(batched(TICKS)), path);
    expect((await read(path)).ticks).toEqual(TICKS);
  });

  test('is kept in a stored batch, beside the ids', async () => {
    const [batch] = await collect(batched(TICKS));
    const stored = decodeBatch(encodeBatch({ ...batch, tradeId: Float64Array.of(1, 2, 3, 4) }, 0));
    expect([ticksOf([{ ...stored, symbols: ['X'] }]), [...stored.tradeId]]).toEqual([TICKS, [1, 2, 3, 4]]);
  });

  test('is kept by a merge and a conversion that start with quotes', async () => {
    const cwd = scratchFolder();
    scratchFile('quotes.csv', `time,bid,bid_size\n${at(-1)},9,2\n`, cwd);
    scratchFile('trades.csv', table('price,size,side', ['10,1,buy']), cwd);
    await runInProcess(createProgram(), 'tickwright convert quotes.csv trades.csv --symbol X --out all.csv', cwd);
    expect((await read(join(cwd, 'all.csv'))).ticks).toEqual([{ ...bid(9, 2), time: at(-1) }, TICKS[0]]);
  });
});

test.each([
  [
    'a trade and a quote',
    'last,last_size,bid,bid_size,ask,ask_size',
    ['10,1,9,2,11,3', ',,9,4,,'],
    {},
    [trade(10, 1), quote(9, 2, 11, 3), bid(9, 4)],
  ],
  [
    'one side',
    'type,price,volume',
    ['TRADE,10,1', 'BID,9,2', 'BEST_ASK,11,3'],
    {},
    [trade(10, 1), bid(9, 2), offer(11, 3, { bid: null, bidSize: null })],
  ],
  ['no quote sizes', 'bid,ask', ['9,11', '8,'], {}, [quote(9, 1, 11, 1), bid(8, 1)]],
  [
    "a book's levels",
    'BidPrice2,BidPrice1,BidVolume1,AskPrice1,AskVolume1,AskPrice10',
    ['8,9,2,11,3,20'],
    {},
    [quote(9, 2, 11, 3)],
  ],
  ["an order's type", 'type,price,amount', ['limit,10,1', ',10,2'], {}, [trade(10, 1), trade(10, 2)]],
  [
    'signed sizes',
    'price,amount',
    ['10,1', '10,-3'],
    { sizes: 'signed' },
    [trade(10, 1, { side: 'buy' }), trade(10, 3, { side: 'sell' })],
  ],
  ['the last trade', 'last,size', ['10,1', '10,1', '11,1'], { sizes: 'last' }, [trade(10, 1), trade(11, 1)]],
  [
    'a running total',
    'last,cum_volume',
    ['10,1000000', '11,1000000.1', '11,1000000.1'],
    {},
    [trade(10, 1e6), trade(11, 0.1)],
  ],
  [
    'a stale total, and a new one',
    'last,volume',
    ['10,100', '10,99', '10,101', '10,5'],
    { sizes: 'total' },
    [100, 1, 5].map((size) => trade(10, size)),
  ],
])('rows with %s', async (_, header, rows, options, ticks) => {
  expect(await ticksIn(table(header, rows), options)).toEqual(ticks);
});

test("MetaTrader's blanks are unchanged, in UTF-16 too", async () => {
  const rows = ['\t\t10\t2\t56', '\t\t\t3\t80', '\t\t11\t\t8', '9\t\t\t\t2'].map(
    (row) => `2026.01.15\t15:00:00.000\t${row}\r\n`,
  );
  const text = `<DATE>\t<TIME>\t<BID>\t<ASK>\t<LAST>\t<VOLUME>\t<FLAGS>\r\n${rows.join('')}`;
  const ticks = [trade(10, 2, { side: 'buy' }), trade(10, 3, { side: 'sell' }), trade(11, 3), bid(9, 1)];
  expect(await ticksIn(text)).toEqual(ticks);
  expect(await ticksIn(Buffer.from(`\uFEFF${text}`, 'utf16le'))).toEqual(ticks);
  expect(await ticksIn(Buffer.from(text, 'utf16le'), { encoding: 'utf-16' })).toEqual(ticks);
});

test.each([
  ['Gmt time', '15.01.2026 15:00:00.000'],
  ['Date and Time', at(0)],
  ['TradeTime', at(0)],
  ['', at(0)],
  ['created_time/成交时间', '1768489200000'],
])('the time may be headed %j', async (header, time) => {
  expect(await ticksIn(`${header},price,size\n${time},10,1\n`)).toEqual([trade(10, 1)]);
});

test("a symbol column that was added to a vendor's file is read", async () => {
  const content = 'id,price,qty,time,is_buyer_maker,symbol\n1,10,1,1768489200000,true,Y\n';
  expect((await readText(content, {}, 'X-trades-2026-01.csv')).ticks).toEqual([
    trade(10, 1, { symbol: 'Y', side: 'sell' }),
  ]);
});

test("Python's NaN in JSON is a blank", async () => {
  const line = `{"time":"${at(0)}","symbol":"NaN","type":"trade","price":10,"size":1,"ask":NaN,"ask_size":NaN}`;
  expect(await ticksIn(line)).toEqual([trade(10, 1, { symbol: 'NaN' })]);
});

test.each([
  ['no header, and a spoilt first row', '1768489200,about 10,1\n1768489200,10,1\n', 'line 1, column 2'],
  ["a spreadsheet's error as a time", `${table('price,size', ['10,1'])}#VALUE!,10,1\n`, 'line 3, column 1'],
  ['dates alone', 'Date,Price,Volume\n01/15/2026,10,1\n', 'no time of day'],
  ['an index that counts rows', ',price,size\n0,10,1\n1,10,1\n', 'no column for the time'],
  ['an ask size by another name', table('bid,ask,AskLots', ['9,11,2']), /no column for the ask_size.*"AskLots"/],
  ['snapshots of the last trade', table('last,size,ask,ask_size', Array(20).fill('10,1,11,2')), '--sizes last'],
  [
    'a total that keeps falling',
    table(
      'last,total_volume',
      [5, 1, 7, 2, 9, 3, 4].map((size) => `10,${size}`),
    ),
    '--sizes each',
  ],
  ['several instruments under --symbol', table('instrument_id,price,size', ['1,10,1', '2,99,1']), 'two instruments'],
  ["quotes that look like Kraken's trades", '1768489200,1.2001,1.2002\n', '--columns time,bid,ask'],
])('a file with %s is refused', async (_, content, cause) => {
  await expect(ticksIn(content, {}, 'EURUSD.csv')).rejects.toThrow(cause);
});

test.each([`Wann,Was,Kurs,Stück\n${at(0)},X,10,1\n`, `${at(0)},X,10,1\n`, `time,symbol,price,n\n${at(0)},X,10,1\n`])(
  'a refusal of columns has a --columns that works: %j',
  async (content) => {
    const { message } = await readText(content).catch((error) => error);
    expect((await readText(content, { columns: /--columns (\S+)\.$/.exec(message)[1] })).ticks).toEqual([trade(10, 1)]);
  },
);

describe('LOBSTER', () => {
  function files(messages, book) {
    const folder = scratchFolder();
    scratchFile('X_2026-01-15_34200000_57600000_message_2.csv', `${messages.join('\n')}\n`, folder);
    scratchFile('X_2026-01-15_34200000_57600000_orderbook_2.csv.gz', gzipSync(book.join('\r\n')), folder);
    return folder;
  }
  const MESSAGES = ['36000,4,1,5,100000,1,null', '36000,5,0,6,100000,1,null', '36000,7,0,0,-1,-1,null'];
  const BOOK = [
    '110000,3,90000,2,120000,1,80000,1',
    '9999999999,0,90000,2,9999999999,0,80000,1',
    '110000,3,90000,2,1,1,1,1',
  ];

  test("each message has its book's line as the quote", async () => {
    expect((await read(files(MESSAGES, BOOK))).ticks).toEqual([
      ...[trade(10, 5, { side: 'sell' }), quote(9, 2, 11, 3), trade(10, 6), { ...bid(9, 2), type: 'whole-quote' }],
      { time: at(0), symbol: 'X', type: 'no-quote' },
    ]);
  });

  test('files that do not match are refused', async () => {
    await expect(read(files(MESSAGES, BOOK.slice(1)))).rejects.toThrow('fewer lines');
    await expect(read(files(MESSAGES.slice(1), BOOK))).rejects.toThrow('more lines');
    await expect(read(fixture('layouts/ACME_2026-01-15_34200000_57600000_orderbook_1.csv'))).rejects.toThrow(
      'message file',
    );
  });
});

test('zstd is unpacked, in any number of frames, and damage to it is found', async () => {
  const packed = readFileSync(fixture('ticks.csv.zst'));
  expect((await readText(packed)).ticks).toEqual((await read(fixture('ticks.csv'))).ticks);
  expect((await read(fixture('frames.csv.zst'))).ticks).toHaveLength(20_005);
  for (let at = 4; at < packed.length; at += 7)
    await expect(readText(packed.subarray(0, at))).rejects.toThrow('cut short');
  packed[packed.length - 1] ^= 1;
  await expect(readText(packed)).rejects.toThrow('checksum');
});

describe('a zstd frame', () => {
  /** With a window of 2 to this power, and one block that is stored as it is. */
  function frameOf(windowBits, text) {
    const header = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, (windowBits - 10) << 3, 0, 0, 0]);
    header.writeUIntLE(8 * text.length + 1, 6, 3);
    return Buffer.concat([header, Buffer.from(text)]);
  }
  const TEXT = `time,symbol,price,size\n${at(1)},A,10,1\n${at(2)},A,11,1\n`;

  test('that is followed by other bytes is refused at their line', async () => {
    await expect(readText(Buffer.concat([frameOf(20, TEXT), Buffer.from('other bytes')]))).rejects.toThrow('line 4,');
  });

  test('of a large file is unpacked by a thread, with the same ticks, progress and refusal', async () => {
    const lines = (frame) => `${at(frame)},A,${10 + frame},${'0'.repeat(100)}1\n`.repeat(800);
    const frames = ['time,symbol,price,size\n', ...Array.from({ length: 280 }, (_, frame) => lines(frame))];
    const packed = Buffer.concat(frames.map((text) => frameOf(20, text)));
    const call = vi.spyOn(WorkerThread.prototype, 'call');
    onTestFinished(() => call.mockRestore());
    async function readWith(threads, bytes) {
      const found = { prices: [], readBytes: 0 };
      const onProgress = (readBytes) => Object.assign(found, { readBytes });
      await readTicks(scratchFile('large.csv.zst', bytes), { threads, onProgress })
        .forEach(({ price, length }) => {
          found.prices.push(price.slice(0, length));
        })
        .catch((error) => Object.assign(found, { error: error.message.replace(/.*large/, '') }));
      return { ...found, prices: Buffer.concat(found.prices.map(bytesOf)).toString('base64') };
    }
    const expected = [await readWith(0, packed), await readWith(0, packed.subarray(0, 5e6))];
    expect(expected).toMatchObject([{ readBytes: packed.length }, { error: expect.stringContaining('cut short') }]);
    expect(call).not.toHaveBeenCalled();
    expect([await readWith(1, packed), await readWith(1, packed.subarray(0, 5e6))]).toEqual(expected);
    expect(call.mock.calls.some(([ask]) => String(ask).includes('fill'))).toBe(true);
  });

  test('is refused if its window is over the limit', async () => {
    await expect(readText(frameOf(28, TEXT))).rejects.toThrow('over the limit of 128 MiB');
  });

  test('of the largest window is unpacked beside many others', async () => {
    const sourceOf = (number) => ByteSource.ofStream(Readable.from([frameOf(27, `file ${number}`)]));
    const [streams, texts] = [[], []];
    for (let number = 0; number < 40; number++) {
      streams.push(unzstd(await sourceOf(number)));
      texts.push(String(Buffer.from((await streams[number].next()).value)));
    }
    expect(texts).toEqual(streams.map((_, number) => `file ${number}`));
    for (const stream of streams) expect((await stream.next()).done).toBe(true);
  });

  test('of a known length is refused if it has another', () => {
    expect(String(Buffer.from(unpackWhole('zstd', frameOf(20, 'tick'), 4)))).toBe('tick');
    for (const length of [-1, 3, 5, 2 ** 40]) expect(() => unpackWhole('zstd', frameOf(20, 'tick'), length)).toThrow();
    expect(String(Buffer.from(unpackWhole('zstd', frameOf(20, 'ticks'), 5)))).toBe('ticks');
  });
});

describe('two files that need different options', () => {
  function folder() {
    const cwd = scratchFolder();
    scratchFile('a.csv', '2026-01-15 10:00:00,10,1\n', cwd);
    scratchFile('b.csv', `time,last,volume\n${at(1)},20,5\n${at(2)},20,7\n`, cwd);
    return cwd;
  }
  const A = { columns: 'time,price,size', timezone: 'America/New_York', symbol: 'A' };
  const TICKS = [trade(10, 1, { symbol: 'A' }), trade(20, 5, { time: at(1) }), trade(20, 2, { time: at(2) })];

  test("take them in the library's list", async () => {
    const cwd = folder();
    const files = [{ path: join(cwd, 'a.csv'), ...A }, join(cwd, 'b.csv')];
    expect((await read(files, { ...QUIET, sizes: 'total' })).ticks).toEqual(TICKS);
    expect(() => readTicks([{ path: 'a.csv', zone: 'UTC' }])).toThrow('has no option "zone"');
  });

  test.each(['', './a.csv b.csv'])('take them in YAML, with the files named as %j', async (named) => {
    const cwd = folder();
    scratchFile(
      'run.yaml',
      JSON.stringify({
        files: [
          { path: 'a.csv', ...A },
          { path: 'b.csv', sizes: 'total', symbol: 'X' },
        ],
      }),
      cwd,
    );
    await runInProcess(createProgram(), `tickwright convert ${named} --config run.yaml --out all.csv`, cwd);
    expect((await read(join(cwd, 'all.csv'))).ticks).toEqual(TICKS);
    const overwriting = runInProcess(createProgram(), 'tickwright convert --config run.yaml --out a.csv', cwd);
    await expect(overwriting).rejects.toThrow('is an input too');
  });
});

describe('inspect', () => {
  test('shows the roles, the zone and the first ticks', async () => {
    const inspect = async (flags) =>
      (await runInProcess(createProgram(), `tickwright inspect taq-*.csv ${flags}`, fixture('layouts'))).stdout;
    expect(await inspect('')).toMatch(
      /Layout taq-quotes, zone America\/New_York.*OFR +ask +10\.4.*ACME +trade +10\.5 × 200/s,
    );
    expect(JSON.parse(await inspect('--json'))).toMatchObject({
      files: [
        { quotes: 1 },
        {
          trades: 1,
          isWhole: true,
          firstTicks: [{ price: 10.5 }],
          columns: expect.arrayContaining([expect.objectContaining({ name: 'PRICE', role: 'price' })]),
        },
      ],
      warnings: [],
    });
  });

  test('says what looks wrong, and goes on after a file that is refused', async () => {
    const odd =
      'time,symbol,price,size,side\n2026-01-15 10:00:00,X,10,1,bid\n2026-01-15 10:00:01,X,1000,1,ask\n2026-01-15 10:00:02,X,10,,ask\n';
    const { files } = await inspectFiles([scratchFile('bad.csv', 'a,b\n1,2\n'), scratchFile('odd.csv', odd)]);
    expect(files[0].error).toContain('its columns are "a", "b"');
    expect(files[1].warnings).toEqual(
      ['--timezone', 'side column', 'leaps from 10 to 1000', 'no-size'].map((part) => expect.stringContaining(part)),
    );
  });
});

for (const [file, options, count, vwapSum] of [
  ['dolphindb/snapshots.csv.gz', {}, 4743, 8091246.013466437],
  ['lean/gc', {}, 40_045, 52869405.78136761],
  ['freqtrade', {}, 12_477, 18.4334625021853],
])
  testWithRealData(`${file} gives its rows`, async () => {
    const { rows: all } = await run(readTicks(realData(file), options), { windows: [4], engine: 'cpu', rows: 'all' });
    const rows = all.some(({ ask }) => ask) ? all.filter(({ ask }) => ask) : all;
    expect(rows).toHaveLength(count);
    expectClose(
      rows.reduce((sum, { vwap }) => sum + vwap, 0),
      vwapSum,
      1e-9,
    );
  });

import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { useBrowser } from '../support/browser.js';
import { start, startServer } from '../support/command.js';
import { at, offer, trade } from '../support/ticks.js';

const open = useBrowser();
const MARKUP = '<b>x</b>';
const pair = (symbol, price, ask) => [trade(price, 7, { symbol }), offer(ask, 5, { symbol })];
const TICKS = [
  ...pair('ACME', 50, 50.5),
  ...pair(MARKUP, 100, 99),
  ...pair('BTC/USD', 200, 199.5),
  ...pair('TIE', 10.04, 10.04),
];

/** A server whose json feed gets `ticks` on each connection, and whatever `send` is given. */
async function startDashboard(ticks, flags = [], options = {}) {
  const source = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  source.on('connection', (socket) => socket.send(JSON.stringify(ticks)));
  await once(source, 'listening');
  onTestFinished(() => source.close());
  const args = [
    'serve',
    '--feed',
    'json',
    '--url',
    `ws://127.0.0.1:${source.address().port}`,
    ...(flags.includes('--window') ? [] : ['--window', '1,2']),
    ...flags,
  ];
  const server = await startServer(args, options);
  const send = (more) => [...source.clients].map((socket) => socket.send(JSON.stringify(more)));
  return { server, args, send, url: server.url.replace('ws', 'http').replace('feed', '') };
}

const column = (page, position) => () => page.locator(`#board tbody td:nth-child(${position})`).allTextContents();
const textOf = (page, selector) => () => page.locator(selector).textContent();

test('the board sorts and searches, a symbol stays text, and all assets come from the server', async () => {
  const { url } = await startDashboard(TICKS);
  const { page, requests } = await open(url);
  const symbols = column(page, 1);
  await expect.poll(symbols).toEqual([MARKUP, 'BTC/USD', 'TIE', 'ACME']);
  expect(await column(page, 7)()).toEqual(['13.59-exp', '8.24-exp', '0.00-0', '0.00-0']);
  await expect.poll(textOf(page, '#alerts')).toContain(`${MARKUP}101.0 bps`);
  await expect.poll(textOf(page, '#chart-title')).toBe(MARKUP);
  expect(await page.locator('b').count()).toBe(0);

  await page.getByRole('button', { name: 'Ask', exact: true }).click();
  await expect.poll(symbols).toEqual(['BTC/USD', MARKUP, 'ACME', 'TIE']);
  await page.getByLabel('Bargains only').check();
  await expect.poll(symbols).toEqual(['BTC/USD', MARKUP]);
  await page.getByLabel('Search symbols').fill('btc');
  await expect.poll(symbols).toEqual(['BTC/USD']);
  expect(requests.filter((request) => !request.startsWith(url))).toEqual([]);
});

test('it works by keyboard, follows new rows, and draws the chosen symbol', async () => {
  const { url, send } = await startDashboard(TICKS);
  const { page } = await open(url);
  await expect.poll(column(page, 1)).toHaveLength(4);
  await page.keyboard.press('/');
  await page.keyboard.type('c/u');
  await page.keyboard.press('Enter');
  await expect.poll(textOf(page, '#chart-title')).toBe('BTC/USD');
  await page.getByLabel('Search symbols').fill('');
  await page.locator('#board').press('End');
  await expect.poll(textOf(page, '#chart-title')).toBe('ACME');

  send([trade(52, 7, { symbol: 'ACME', time: at(1) }), offer(50.75, 1, { symbol: 'ACME', time: at(2) })]);
  await expect.poll(textOf(page, '#chart-detail')).toContain('VWAP 52.0000 · 1 bargain in the last 2 rows');
  await page.getByLabel('Window').selectOption('2');
  await expect.poll(textOf(page, '#chart-detail')).toContain('VWAP 51.0000');
  const hasBargainMark = () =>
    page.locator('#chart canvas').evaluate((canvas) => {
      const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
      return data.some((red, at) => at % 4 === 0 && red === 0x0c && data[at + 1] === 0x7a && data[at + 2] === 0x43);
    });
  await expect.poll(hasBargainMark).toBe(true);
});

test('a divergence shows both values', async () => {
  const { url, send } = await startDashboard(TICKS.slice(0, 2), ['--kernel', 'float', '--check', 'all']);
  const { page } = await open(url);
  await expect.poll(column(page, 1)).toEqual(['ACME']);
  send(pair('TIE', 10.04, 10.04));
  await expect.poll(textOf(page, '#divergences')).toMatch(/TIEbranchdevice 5\.000000-exp.*CPU 0\.000000-0/);
  await expect.poll(textOf(page, '#health')).toContain('OpenCL');
});

test('partial rows stand out, with the remedy, until their window is whole', async () => {
  const { url, send } = await startDashboard(TICKS, ['--window', '5m']);
  const { page } = await open(url);
  const inItalics = () =>
    page
      .locator('#board tbody td:first-child')
      .evaluateAll((cells) =>
        cells.filter((cell) => getComputedStyle(cell).fontStyle === 'italic').map((cell) => cell.textContent),
      );
  const notice = page.getByText(/partial.*--warm-up/s).and(page.getByRole('status'));
  await expect.poll(inItalics).toEqual([MARKUP, 'BTC/USD', 'TIE', 'ACME']);
  expect(await notice.isVisible()).toBe(true);
  await expect.poll(textOf(page, '#chart-detail')).toContain('VWAP 100.0000 (partial)');
  expect(await textOf(page, '#alerts')()).not.toContain('bps');

  const later = TICKS.map((tick) => ({ ...tick, time: at(250) }));
  send(later.slice(0, 6));
  await expect.poll(inItalics).toEqual(['TIE']);
  send(later.slice(6));
  await expect.poll(() => notice.isVisible()).toBe(false);
  await expect.poll(textOf(page, '#alerts')).toContain(`${MARKUP}101.0 bps`);
});

test('it says when it is disconnected or stale, and reconnects by itself', async () => {
  const { url, server, args } = await startDashboard(TICKS);
  const { page } = await open(url);
  await expect.poll(textOf(page, '#state')).toBe('Live');
  await server.stop('SIGKILL');
  await expect.poll(textOf(page, '#banner')).toContain('Disconnected');

  await page.evaluate(() => {
    window.banners = [];
    new MutationObserver(() => window.banners.push(document.getElementById('banner').textContent)).observe(
      document.getElementById('banner'),
      { childList: true },
    );
  });
  start([...args, '--port', new URL(url).port, '--stale-after', '3s']);
  await expect.poll(textOf(page, '#state')).toBe('Live');
  await expect.poll(() => page.evaluate(() => window.banners.join())).toContain('no tick for');
  await expect.poll(column(page, 1)).toHaveLength(4);
});

test('with 640 symbols only the rows in view are in the page, and all can be reached', async () => {
  const { url } = await startDashboard(
    Array.from({ length: 640 }, (_, id) => pair(`S${id}`, 100, 90 + id / 100)).flat(),
  );
  const { page } = await open(url);
  await expect.poll(textOf(page, '#board-count')).toBe('640 symbols');
  expect((await column(page, 1)()).length).toBeLessThan(50);
  await page.locator('#board').press('End');
  await expect
    .poll(() => page.locator('#board tbody tr[aria-rowindex]').last().getAttribute('aria-rowindex'))
    .toBe('641');
});

test('the theme follows the system, and a choice is kept', async () => {
  const { url } = await startDashboard(TICKS, [], { env: { TICKWRIGHT_TOKEN: 'a token' } });
  const { page } = await open(`${url}#token=a%20token`, { colorScheme: 'dark' });
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  await expect.poll(textOf(page, '#state')).toBe('Live');
  expect(await background()).toBe('rgb(13, 17, 23)');
  await page.getByRole('button', { name: 'Light theme' }).click();
  const opening = page.waitForEvent('websocket');
  await page.reload();
  await expect.poll(background).toBe('rgb(238, 241, 245)');
  expect((await opening).url()).not.toContain('token');
});

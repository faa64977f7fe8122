import { createHmac } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { MAX_PARCELS_IN_MEMORY } from '../../src/delivery/backlog.js';
import { CHATS, chatText } from '../../src/delivery/chats.js';
import { Dispatcher } from '../../src/delivery/dispatcher.js';
import { resolveRules } from '../../src/rules/rules.js';
import { jsonLines, scratchFolder } from '../support/files.js';
import { at } from '../support/ticks.js';
import { startWebhook } from '../support/webhook.js';

const alertOf = (id, more = {}) => ({
  kind: 'bargain',
  id: `${id}`,
  rule: 'default',
  time: at(0),
  symbol: 'ACME',
  window: '4',
  ask: 100,
  askSize: 300,
  vwap: 100.12,
  gapBps: 12,
  bargainIndex: 338.249,
  late: false,
  ...more,
});

beforeEach(() => {
  vi.stubEnv('TICKWRIGHT_WEBHOOK_SECRET', 'signing-key');
  vi.stubEnv('TELEGRAM_BOT_TOKEN', '12:bot-token');
});

function dispatch(destinations, times = {}, rules = [{}]) {
  const notices = [];
  const named = destinations.map((destination) => ({ name: destination.type, chatId: '-100', ...destination }));
  const dispatcher = new Dispatcher(resolveRules(rules), named, (notice) => notices.push(notice), {
    firstRetryMs: 5,
    ...times,
  });
  onTestFinished(() => dispatcher.close());
  const send = (...alerts) => {
    for (const alert of alerts) dispatcher.send(dispatcher.pack(alert));
  };
  return { dispatcher, notices, send };
}

test('a plain webhook gets the alert as JSON, signed', async () => {
  const hook = await startWebhook();
  dispatch([{ type: 'webhook', url: hook.url }]).send(alertOf(1));
  const [{ body, raw, headers }] = await hook.received(1);
  expect(body).toEqual(alertOf(1));
  const signature = createHmac('sha256', 'signing-key')
    .update(`${headers['x-tickwright-timestamp']}.${raw}`)
    .digest('hex');
  expect(headers).toMatchObject({ 'x-tickwright-id': '1', 'x-tickwright-signature': `sha256=${signature}` });
});

test('after a 500, a timeout and a redirect it is sent again, in order, and marked late', async () => {
  const elsewhere = await startWebhook();
  const hook = await startWebhook(
    (count) => [[500], undefined, [307, { location: elsewhere.url }], [200], [200]][count],
  );
  const { send, notices } = dispatch([{ type: 'webhook', url: `${hook.url}/private-path` }], {
    timeoutMs: 1500,
    lateAfterMs: 1400,
  });
  send(alertOf(1), alertOf(2));
  const requests = await hook.received(5);
  expect(requests.map(({ body }) => body.id).join('')).toBe('11112');
  expect([requests[0].body.late, requests[3].body.late]).toEqual([false, true]);
  expect(notices.map((notice) => /\((.*)\)/.exec(notice)[1])).toEqual(['HTTP 500', 'no answer in time', 'HTTP 307']);
  expect(notices.join()).not.toContain('private-path');
  expect(elsewhere.requests).toEqual([]);
});

test('Discord is asked for the API whose waits are in seconds, and to confirm the message', async () => {
  const hook = await startWebhook();
  dispatch([{ type: 'discord', url: `${hook.url}/api/webhooks/1/key?thread_id=2` }]).send(alertOf(1));
  expect((await hook.received(1))[0]).toMatchObject({
    path: '/api/v10/webhooks/1/key?thread_id=2&wait=true',
    headers: { 'user-agent': expect.stringMatching(/^DiscordBot \(.+, .+\)$/) },
  });
});

test.each([
  ['slack', { 'retry-after': '1' }, undefined, 1000],
  ['discord', {}, { retry_after: 0.3, global: false }, 300],
  ['telegram', {}, { ok: false, error_code: 429, parameters: { retry_after: 1 } }, 1000],
])('a 429 from %s is not tried again before its time', async (type, headers, body, waitMs) => {
  const hook = await startWebhook((count) => (count === 0 ? [429, headers, body] : [200]));
  dispatch([{ type, url: hook.url }]).send(alertOf(1));
  const [first, second] = await hook.received(2);
  expect(second.raw).toBe(first.raw);
  expect(second.atMs - first.atMs).toBeGreaterThan(waitMs - 5);
});

test('content that is refused does not block what follows', async () => {
  const hook = await startWebhook((count) => [count === 0 ? 400 : 200]);
  const { send, notices } = dispatch([{ type: 'webhook', url: hook.url }]);
  send(alertOf(1), alertOf(2));
  expect((await hook.received(2)).map(({ body }) => body.id)).toEqual(['1', '2']);
  expect(notices).toEqual([expect.stringContaining('refused the alert 1')]);
});

test('a dead destination holds up no other, and loses alerts only where the disk cannot take them', async () => {
  const dead = await startWebhook(() => undefined);
  const path = join(scratchFolder(), 'alerts.jsonl');
  const rules = [{}, { name: 'quiet', to: ['file'] }];
  vi.stubEnv('TMPDIR', join(scratchFolder(), 'absent'));
  onTestFinished(() => vi.unstubAllEnvs());
  const { dispatcher, send, notices } = dispatch(
    [
      { type: 'webhook', url: dead.url },
      { type: 'file', path },
    ],
    {},
    rules,
  );
  send(...Array.from({ length: MAX_PARCELS_IN_MEMORY }, (_, id) => alertOf(id)));
  await expect.poll(() => dispatcher.senders[1].backlog).toBe(0);
  send(alertOf('extra'), alertOf('own', { rule: 'quiet' }));
  await expect.poll(() => dispatcher.senders[1].counts.delivered).toBe(MAX_PARCELS_IN_MEMORY + 2);
  expect(jsonLines(readFileSync(path, 'utf8')).at(-1).id).toBe('own');
  expect(dispatcher.senders[0]).toMatchObject({ backlog: MAX_PARCELS_IN_MEMORY, counts: { dropped: 1 } });
  expect(notices).toEqual([expect.stringContaining('newer ones are dropped')]);
});

describe('chats', () => {
  test('past ten alerts in the period, the rest come as one digest', async () => {
    vi.spyOn(CHATS.discord, 'pauseMs', 'get').mockReturnValueOnce(0);
    const hook = await startWebhook();
    dispatch([{ type: 'discord', url: hook.url }], { digestMs: 3000 }).send(
      ...Array.from({ length: 60 }, (_, id) => alertOf(id, { symbol: `S${id}`, gapBps: id })),
    );
    const texts = (await hook.received(11)).map(({ body }) => body.content);
    expect(
      texts
        .slice(0, 10)
        .map((text) => /S\d+/.exec(text)[0])
        .join(),
    ).toBe('S0,S1,S2,S3,S4,S5,S6,S7,S8,S9');
    expect(texts[10]).toMatch(/Digest of 50 alerts.*\nS59 [\s\S]*and \d+ more/);
    expect(texts[10].length).toBeLessThanOrEqual(2000);
  });

  test('a symbol stays text', async () => {
    const hook = await startWebhook();
    const symbol = '<!channel>@everyone```*&';
    dispatch(['slack', 'discord', 'telegram'].map((type) => ({ type, url: `${hook.url}/${type}` }))).send(
      alertOf(1, { symbol }),
    );
    const [discord, slack, telegram] = (await hook.received(3)).toSorted((a, b) => a.path.localeCompare(b.path));
    expect(slack.body).toMatchObject({
      mrkdwn: false,
      parse: 'none',
      unfurl_links: false,
      unfurl_media: false,
      text: expect.stringMatching(
        /^&lt;!channel&gt;@everyone```\*&amp; ask 100 × 300 is 12\.0 bps below VWAP 100\.12 of window 4, index 338\.249000-exp/,
      ),
    });
    expect(discord.body).toMatchObject({
      allowed_mentions: { parse: [] },
      content: expect.stringMatching(/^```\n[^`]+\n```$/),
    });
    expect(telegram.path).toBe('/telegram/bot12:bot-token/sendMessage');
    expect(telegram.body).toEqual({
      chat_id: '-100',
      text: expect.stringContaining(symbol),
      entities: [{ type: 'pre', offset: 0, length: telegram.body.text.length }],
    });
  });

  test.each([
    ['telegram', { description: 'Bad Request: chat not found' }, 'HTTP 400, Bad Request: chat not found); trying', 1],
    ['telegram', { description: 'Bad Request: message is too long' }, 'message is too long); it is not sent', 0],
    ['telegram', { description: 'No bot12:bot-token' }, '(HTTP 400); it is not sent', 0],
    ['discord', { message: 'Webhooks posted to forum channels must have a thread_name' }, 'name); trying', 1],
  ])('a 400 from %s with %j is explained, and kept only if the chat is at fault', async (type, reply, said, kept) => {
    const hook = await startWebhook((count) => (count === 0 ? [400, {}, reply] : [200]));
    const { send, notices, dispatcher } = dispatch([{ type, url: hook.url }]);
    send(alertOf(1));
    await expect.poll(() => dispatcher.senders[0].backlog).toBe(0);
    expect(dispatcher.senders[0].counts).toMatchObject({ delivered: kept, dropped: 1 - kept });
    expect(notices).toEqual([expect.stringContaining(said)]);
  });

  test('a Telegram group that becomes a supergroup is followed', async () => {
    const moved = { parameters: { migrate_to_chat_id: -1001234567890 } };
    const hook = await startWebhook((count) => (count === 0 ? [400, {}, moved] : [200]));
    const { send, notices } = dispatch([{ type: 'telegram', url: hook.url }]);
    send(alertOf(1));
    expect((await hook.received(2)).map(({ body }) => body.chat_id)).toEqual(['-100', '-1001234567890']);
    expect(notices).toEqual([expect.stringContaining('chat-id is -1001234567890')]);
  });

  test('a Discord webhook that is deleted is not asked again, and its alerts wait', async () => {
    const hook = await startWebhook(() => [404, {}, { message: 'Unknown Webhook', code: 10015 }]);
    const { send, notices, dispatcher } = dispatch([{ type: 'discord', url: hook.url }]);
    send(alertOf(1));
    await expect.poll(() => notices[2]).toContain('Unknown Webhook; restart with a new URL');
    expect([hook.requests.length, dispatcher.senders[0].backlog]).toEqual([1, 1]);
  });

  test('a cut leaves no half of a character', () => {
    expect(chatText([alertOf(1, { symbol: '😀😀' })], 3)).toBe('😀\uFFFD');
  });

  test('a digest keeps within the limit, and accounts for every alert', () => {
    const text = chatText(
      Array.from({ length: 500 }, (_, id) => alertOf(id)),
      4096,
    );
    expect(text.length).toBeLessThanOrEqual(4096);
    expect(text.split('\n').length - 2 + Number(/and (\d+) more$/.exec(text)[1])).toBe(500);
  });
});

test.each([
  [[{ type: 'slack' }], [{}], 'SLACK_WEBHOOK_URL'],
  [[{ type: 'webhook', url: 'ftp://127.0.0.1' }], [{}], 'http or https'],
  [[{ type: 'file', name: 'feed', path: 'x' }], [{}], 'already a destination named "feed"'],
  [[], [{ to: ['phone'] }], '"phone", which is none of terminal, feed'],
])('a mistake in the set-up is named: %j', (destinations, rules, message) => {
  expect(() => dispatch(destinations, {}, rules)).toThrow(message);
});

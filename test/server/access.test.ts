import { once } from 'node:events';
import { get } from 'node:http';
import { expect, test } from 'vitest';
import { fedServer, feedClient } from '../support/feed-client.js';

async function statusOf(url, headers) {
  const [response] = await once(get(url, { headers, agent: false }), 'response');
  return response.resume().statusCode;
}

test('it listens on loopback, and another address needs a token', async () => {
  expect(new URL((await fedServer()).url).hostname).toBe('127.0.0.1');
  await expect(fedServer({ host: '0.0.0.0' })).rejects.toThrow('TICKWRIGHT_TOKEN');
});

test('a page of another site is refused, unless it is allowed', async () => {
  const { url, dashboardUrl } = await fedServer({ allowOrigin: ['https://desk.example'] });
  for (const origin of ['https://other.example', 'null', 'http://127.0.0.1:1'])
    await expect(feedClient(url, {}, { origin })).rejects.toThrow('403');
  for (const origin of ['https://desk.example', new URL(dashboardUrl).origin])
    expect((await feedClient(url, {}, { origin })).of('subscribed')).toHaveLength(1);
});

test('a foreign host name is refused, unless it is allowed', async () => {
  const { url, dashboardUrl } = await fedServer({ allowHost: ['desk.example'] });
  const hosts = ['other.example', '127.0.0.1.other.example', 'desk.example:80', 'localhost'];
  expect(await Promise.all(hosts.map((host) => statusOf(dashboardUrl, { host })))).toEqual([403, 403, 200, 200]);
  await expect(feedClient(url, {}, { headers: { host: 'other.example' } })).rejects.toThrow('403');
});

test('an allowed site or host may be given as a browser shows it, and what could never match is refused', async () => {
  const typed = ['https://Desk.example:443/board/'];
  const { url } = await fedServer({ allowOrigin: typed, allowHost: [...typed, 'proxy.example:8443'] });
  for (const host of ['desk.example', 'proxy.example:8443']) {
    const client = await feedClient(url, {}, { origin: 'https://desk.example', headers: { host } });
    expect(client.of('subscribed')).toHaveLength(1);
  }
  for (const origin of ['localhost:3000', '*', 'https://*.example'])
    await expect(fedServer({ allowOrigin: [origin] })).rejects.toThrow(`as in http://localhost:3000, not "${origin}"`);
  await expect(fedServer({ allowHost: ['*.example'] })).rejects.toThrow('--allow-host takes a name');
});

test('a token guards the feed and the metrics, and reaches no log', async () => {
  const server = await fedServer({ token: 'sesame' });
  const headers = { authorization: 'Bearer sesame' };
  for (const query of ['', '?token=wrong']) await expect(feedClient(server.url + query)).rejects.toThrow('401');
  await feedClient(`${server.url}?token=sesame`, {});
  await feedClient(server.url, {}, { headers });
  const offering = (token) => feedClient(server.url, {}, ['tickwright', `token.${Buffer.from(token).toString('hex')}`]);
  expect((await offering('sesame')).socket.protocol).toBe('tickwright');
  await expect(offering('wrong')).rejects.toThrow('401');
  expect(await statusOf(`${server.dashboardUrl}metrics`)).toBe(401);
  expect(await statusOf(`${server.dashboardUrl}metrics`, headers)).toBe(200);
  await expect.poll(() => statusOf(`${server.dashboardUrl}healthz`)).toBe(200);
  expect(await statusOf(`${server.dashboardUrl}package.json`)).toBe(404);
  expect(server.log.join()).not.toContain('sesame');
});

test('clients, frame size and message rate are limited', async () => {
  const { url } = await fedServer({ maxClients: 2 });
  const [large, chatty] = [await feedClient(url), await feedClient(url)];
  await expect(feedClient(url)).rejects.toThrow('503');
  large.socket.send('x'.repeat(300_000));
  expect(await large.closed).toBe(1009);
  for (let request = 0; request < 500; request++) chatty.socket.send('{"action":"subscribe"}');
  expect(await chatty.closed).toBe(1008);
  expect(chatty.of('error')).toMatchObject([{ message: expect.stringContaining('20 messages a second') }]);
});

test('a port that is in use is a clear error', async () => {
  const port = Number(new URL((await fedServer()).url).port);
  await expect(fedServer({ port })).rejects.toThrow(`Port ${port} is in use`);
});

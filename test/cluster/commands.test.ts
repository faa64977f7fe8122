import { execFileSync } from 'node:child_process';
import { delimiter, dirname, join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { findNatsServer } from '../../scripts/programs.mjs';
import { natsServer, openBroker } from '../support/cluster.js';
import { start, tickwright } from '../support/command.js';
import { feedClient } from '../support/feed-client.js';
import { scratchFile, scratchFolder } from '../support/files.js';
import { scriptedVenue } from '../support/scripted-venue.js';

afterEach(() => vi.unstubAllEnvs());

test('one command starts a local cluster, and a signal ends all of it', async () => {
  vi.stubEnv('PATH', `${dirname(findNatsServer())}${delimiter}${process.env.PATH}`);
  const cluster = start(['cluster', '--port', 0, '--engine', 'cpu', '--partition-count', 2, '--window', 8]);
  const [, natsUrl, address] = await cluster.printed(/NATS at (\S+)\. Open http:(\S+) /);
  const client = await feedClient(`ws:${address}feed`, {});
  expect((await client.got('row'))[0].window).toBe('8');
  expect((await cluster.stop('SIGINT')).status).toBe(0);
  await expect(openBroker(natsUrl)).rejects.toThrow('Cannot connect');
});

test("a local cluster does not print a key in its venue's address", async () => {
  vi.stubEnv('PATH', `${dirname(findNatsServer())}${delimiter}${process.env.PATH}`);
  const { url } = await scriptedVenue();
  const cluster = start([
    'cluster',
    '--port',
    0,
    '--workers',
    1,
    '--partition-count',
    1,
    '--engine',
    'cpu',
    '--feed',
    'json',
    '--url',
    `${url}/?key=sesame`,
  ]);
  await cluster.printed(/NATS at \S+ Open/);
  const { stderr } = await cluster.stop('SIGINT');
  expect(stderr).toContain(`--url ${url}`);
  expect(stderr).not.toContain('sesame');
});

test('a member that waits for the others can be stopped', async () => {
  const gateway = start(['gateway', '--nats', (await natsServer()).url, '--port', 0]);
  await gateway.printed(/Waiting for the cluster's first ingest/);
  expect((await gateway.stop()).status).toBe(0);
});

test.each([
  [['serve', '--feed', 'nats'], 'Give --nats'],
  [['serve', '--feed', 'nats', '--journal', 'ticks'], '--journal is not for a worker'],
  [['cluster', '--nats-server', 'missing'], 'Cannot find nats-server'],
])('%j is bad usage', async (args, words) => {
  expect(await tickwright(args)).toMatchObject({ status: 2, stderr: expect.stringContaining(words) });
});

test.each([
  [['--auth', 'sesame'], { NATS_TOKEN: 'sesame' }],
  [['--user', 'desk', '--pass', 'sesame'], { NATS_USER: 'desk', NATS_PASSWORD: 'sesame' }],
])('a broker with %j takes its login from the environment', async (args, env) => {
  const { url } = await natsServer(...args);
  await expect(openBroker(url)).rejects.toThrow('refused us; check NATS_TOKEN');
  await expect(openBroker(url.replace('//', '//desk:sesame@'))).rejects.toThrow(/^(?!.*sesame).*environment/);
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  expect((await (await openBroker(url)).manager.getAccountInfo()).streams).toBe(0);
});

test("a credentials file signs the broker's challenge", async () => {
  const { nkeys } = await import('@nats-io/transport-node');
  const [operator, system, account, user] = ['Operator', 'Account', 'Account', 'User'].map((kind) =>
    nkeys[`create${kind}`](),
  );
  const encoded = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
  function jwt(issuer, subject, nats) {
    const claims = { iss: issuer.getPublicKey(), sub: subject.getPublicKey(), nats: { version: 2, ...nats } };
    const text = `${encoded({ typ: 'JWT', alg: 'ed25519-nkey' })}.${encoded(claims)}`;
    return `${text}.${Buffer.from(issuer.sign(Buffer.from(text))).toString('base64url')}`;
  }
  const unlimited = { subs: -1, data: -1, payload: -1 };
  const limits = { ...unlimited, conn: -1, imports: -1, exports: -1, wildcards: true };
  const config = `operator: ${jwt(operator, operator, { type: 'operator' })}
    system_account: ${system.getPublicKey()}
    resolver: MEMORY
    resolver_preload: {
      ${system.getPublicKey()}: ${jwt(operator, system, { type: 'account', limits })}
      ${account.getPublicKey()}: ${jwt(operator, account, { type: 'account', limits: { ...limits, disk_storage: -1 } })}
    }`;
  const block = (name, text) => `-----BEGIN ${name}-----\n${text}\n------END ${name}------\n\n`;
  const creds =
    block('NATS USER JWT', jwt(account, user, { type: 'user', ...unlimited })) +
    block('USER NKEY SEED', Buffer.from(user.getSeed()));
  const { url } = await natsServer('-c', scratchFile('nats.conf', config));
  await expect(openBroker(url)).rejects.toThrow('refused us');
  const broker = await openBroker(url, { natsCreds: scratchFile('user.creds', creds) });
  expect((await broker.manager.getAccountInfo()).streams).toBe(0);
});

test("TLS checks the broker's certificate, shows ours, and never falls back to plain text", async () => {
  const [cert, key] = ['cert.pem', 'key.pem'].map((name) => join(scratchFolder(), name));
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=localhost';
  const names = ['-addext', 'subjectAltName=DNS:localhost,IP:127.0.0.1'];
  execFileSync('openssl', [...request.split(' '), ...names, '-out', cert, '-keyout', key], { stdio: 'ignore' });
  const { url } = await natsServer('--tlsverify', '--tlscert', cert, '--tlskey', key, '--tlscacert', cert);
  const ours = { natsCert: cert, natsKey: key };
  expect((await (await openBroker(url, { natsCa: cert, ...ours })).manager.getAccountInfo()).streams).toBe(0);
  await expect(openBroker(url, ours)).rejects.toThrow('certificate');
  await expect(openBroker(url, { natsCa: cert })).rejects.toThrow('Cannot connect');
  await expect(openBroker((await natsServer()).url.replace('nats:', 'tls:'))).rejects.toThrow('Cannot connect');
});

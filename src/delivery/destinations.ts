import { createHmac } from 'node:crypto';
import { appendFile } from 'node:fs/promises';
import { InputError, quoted } from '../support/errors.js';
import { reasonOf } from '../support/system-errors.js';
import { chatDestination } from './chat-destination.js';
import { CHATS } from './chats.js';
import { DeliveryError, type Destination, type DestinationOptions } from './destination.js';
import { post } from './post.js';

/** These two always exist, and take alerts at once. */
export const BUILT_IN_DESTINATIONS = ['terminal', 'feed'];
const TELEGRAM_API = 'https://api.telegram.org';

export function createDestination(options: DestinationOptions): Destination {
  const { name, type } = options;
  if (type === 'file') return fileDestination(options);
  if (type === 'webhook') return signedWebhook(options);
  return chatDestination(name, CHATS[type], chatAddress(options), options.chatId);
}

function chatAddress(options: DestinationOptions): string {
  const { name, type } = options;
  if (type === 'telegram') {
    const api = urlOf({ ...options, url: options.url ?? TELEGRAM_API }).replace(/\/$/, '');
    const token = secret(options, options.tokenEnv ?? 'TELEGRAM_BOT_TOKEN');
    if (!options.chatId) throw new InputError(`The destination ${quoted(name)} needs a chat-id.`);
    return `${api}/bot${token}/sendMessage`;
  }
  const url = urlOf({ urlEnv: options.url ? undefined : `${type.toUpperCase()}_WEBHOOK_URL`, ...options });
  return type === 'discord' ? discordAddress(url) : url;
}

/**
 * The URL that Discord hands out names no version, and so gets an old API, whose `retry_after` is in milliseconds.
 * Without `wait`, Discord reports success even for a message that it did not save.
 */
function discordAddress(text: string): string {
  const url = new URL(text);
  url.pathname = url.pathname.replace(/^\/api\/(?:v\d+\/)?webhooks\//, '/api/v10/webhooks/');
  url.searchParams.set('wait', 'true');
  return url.href;
}

/** The signature covers the time too, so that a receiver can refuse a request that is played again. */
function signedWebhook(options: DestinationOptions): Destination {
  const url = urlOf(options);
  const key = secret(options, options.secretEnv ?? 'TICKWRIGHT_WEBHOOK_SECRET');
  return {
    name: options.name,
    isChat: false,
    maxAlerts: 1,
    pauseMs: 0,
    send([alert], signal) {
      const body = JSON.stringify(alert);
      const timestamp = String(Math.floor(Date.now() / 1000));
      return post(url, body, signal, {
        'x-tickwright-id': alert.id,
        'x-tickwright-timestamp': timestamp,
        'x-tickwright-signature': `sha256=${createHmac('sha256', key).update(`${timestamp}.${body}`).digest('hex')}`,
      });
    },
  };
}

function fileDestination({ name, path }: DestinationOptions): Destination {
  if (!path) throw new InputError(`The destination ${quoted(name)} needs a path.`);
  return {
    name,
    isChat: false,
    maxAlerts: 1000,
    pauseMs: 0,
    send: (alerts) =>
      appendFile(path, alerts.map((alert) => `${JSON.stringify(alert)}\n`).join('')).catch((error) => {
        throw new DeliveryError(reasonOf(error));
      }),
  };
}

function secret({ name }: DestinationOptions, variable: string): string {
  const value = process.env[variable]?.trim();
  if (value) return value;
  throw new InputError(`The destination ${quoted(name)} needs the environment variable ${variable}, which is not set.`);
}

/** A webhook's URL is often its key, so no message repeats it. */
function urlOf(options: DestinationOptions): string {
  const text = options.urlEnv ? secret(options, options.urlEnv) : (options.url ?? '');
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return text;
  throw new InputError(
    `The destination ${quoted(options.name)} needs a url or url-env: http or https, with no password in it.`,
  );
}

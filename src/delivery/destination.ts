import type { Alert } from '../market/signal.js';

export const DESTINATION_TYPES = ['webhook', 'slack', 'discord', 'telegram', 'file'] as const;

/** A destination as the user configures it. Secrets are named, and come from the environment. */
export interface DestinationOptions {
  readonly name: string;
  readonly type: (typeof DESTINATION_TYPES)[number];
  readonly url?: string;
  readonly urlEnv?: string;
  /** Holds the key that signs a plain webhook's requests. */
  readonly secretEnv?: string;
  /** Holds a Telegram bot's token. */
  readonly tokenEnv?: string;
  readonly chatId?: string;
  readonly path?: string;
}

export interface Destination {
  readonly name: string;
  /** People read it, so it gets a digest in place of a flood. */
  readonly isChat: boolean;
  /** The most alerts that one `send` takes. */
  readonly maxAlerts: number;
  /** The least time between two sends. */
  readonly pauseMs: number;
  /** Rejects with a `DeliveryError`. */
  send(alerts: readonly Alert[], signal: AbortSignal): Promise<void>;
}

/** Its message holds no URL and no key. */
export class DeliveryError extends Error {
  constructor(
    message: string,
    /** The destination will never take this content, so trying again would only block what follows. */
    readonly isPermanent = false,
    readonly retryAfterMs = 0,
  ) {
    super(message);
  }
}

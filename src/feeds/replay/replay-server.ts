import { once } from 'node:events';
import { createServer } from 'node:http';
import { type WebSocket, WebSocketServer } from 'ws';
import type { TickBatch } from '../../market/ticks.js';
import { isRecord } from '../../support/json.js';
import { LOOPBACK, listen } from '../listen.js';
import { FROM_START, REPLAY_HEADER } from '../venue.js';
import type { FeedName } from '../venues/index.js';
import { Playback } from './playback.js';
import { SPEAKERS } from './speakers.js';

export interface ReplayOptions {
  readonly protocol: FeedName;
  readonly port: number;
  /** Times the market's own pace; `Infinity` is as fast as the client reads. */
  readonly speed: number;
  /** Called anew for each subscription. */
  ticks(): AsyncIterator<TickBatch> | Iterator<TickBatch>;
  /** The ticks begin after their input's start, so a client lacks what came before them. */
  readonly isCut?: boolean;
  onEnd?(sentTicks: number): void;
  onError(error: unknown): void;
}

const NORMAL_CLOSURE = 1000;
const MAX_INTERRUPTED = 16;

/**
 * Serves ticks on loopback as a venue would. A client that drops and subscribes to the same symbols again goes
 * on from where it was; after a clean goodbye, the next one starts from the beginning.
 */
export class ReplayServer {
  url = '';
  private readonly http = createServer((_, response) =>
    response.writeHead(426).end('This port takes WebSocket connections.\n'),
  );
  private readonly sockets = new WebSocketServer({ noServer: true, maxPayload: 1 << 20 });
  private readonly interrupted = new Map<string, Playback>();

  private constructor(private readonly options: ReplayOptions) {
    this.sockets.on('headers', (headers) =>
      headers.push(`${REPLAY_HEADER}: ${this.startsAnew && !options.isCut ? FROM_START : 'midway'}`),
    );
    this.http.on('upgrade', (request, socket, head) => {
      // Any page in a browser on this machine could otherwise read the files.
      if (request.headers.origin && !/^https?:\/\/(?:localhost|127\.0\.0\.1)(?::\d+)?$/.test(request.headers.origin))
        socket.destroy();
      else this.sockets.handleUpgrade(request, socket, head, (client) => this.greet(client));
    });
  }

  static async start(options: ReplayOptions): Promise<ReplayServer> {
    const server = new ReplayServer(options);
    server.url = `ws://${await listen(server.http, options.port, LOOPBACK)}`;
    return server;
  }

  async close(): Promise<void> {
    const closed = [...this.sockets.clients].map((client) => once(client, 'close'));
    for (const client of this.sockets.clients) client.terminate();
    this.http.close();
    await Promise.allSettled(closed);
    await Promise.all([...this.interrupted.values()].map((playback) => playback.close()));
  }

  /** A handshake comes before the symbols, so while any playback waits, a new client may be its owner. */
  private get startsAnew(): boolean {
    return this.interrupted.size === 0;
  }

  private greet(socket: WebSocket): void {
    const { startsAnew } = this;
    const speaker = SPEAKERS[this.options.protocol]();
    const symbols = new Set<string>();
    let starting: NodeJS.Timeout | undefined;
    let hasStarted = false;
    const closed = new Promise<number>((resolve) => socket.on('close', resolve));
    void closed.then(() => clearTimeout(starting));
    socket.on('error', () => {});
    socket.on('message', (frame) => {
      const answer = speaker.answer(parseRequest(String(frame)));
      for (const reply of answer.replies) socket.send(JSON.stringify(reply));
      if (!answer.symbols || hasStarted) return;
      for (const symbol of answer.symbols) symbols.add(symbol);
      clearTimeout(starting);
      starting = setTimeout(() => {
        hasStarted = true;
        this.play(symbols, startsAnew, (playback) => playback.play(socket, speaker), closed).catch(
          this.options.onError,
        );
      }, speaker.settleMs);
    });
    if (speaker.greeting) socket.send(JSON.stringify(speaker.greeting));
  }

  private async play(
    symbols: ReadonlySet<string>,
    startsAnew: boolean,
    send: (playback: Playback) => Promise<boolean>,
    closed: Promise<number>,
  ): Promise<void> {
    const { protocol, speed, ticks, onEnd } = this.options;
    const wants = (symbol: string): boolean =>
      symbols.has('*') || symbols.has(protocol === 'binance' ? symbol.toLowerCase() : symbol);
    const key = JSON.stringify([...symbols].sort());
    const resumed = startsAnew ? undefined : this.interrupted.get(key);
    const playback = resumed ?? new Playback(ticks(), wants, speed);
    if (resumed) this.interrupted.delete(key);
    const sentBefore = playback.sentTicks;
    if ((await send(playback)) && (sentBefore === 0 || playback.sentTicks > sentBefore)) onEnd?.(playback.sentTicks);
    const isOver = (await closed) === NORMAL_CLOSURE || !this.http.listening;
    if (isOver || this.interrupted.has(key) || this.interrupted.size >= MAX_INTERRUPTED) await playback.close();
    else this.interrupted.set(key, playback);
  }
}

function parseRequest(text: string): Record<string, unknown> {
  try {
    return [JSON.parse(text)].find(isRecord) ?? {};
  } catch {
    return {};
  }
}

import type { FeedMessage, FeedRequest } from '../client/protocol.js';

/** The status comes every second, so this much silence means that the link is dead. */
const SILENCE_MS = 6000;
const LONGEST_RETRY_MS = 5000;

/** A token after `#` is sent to no server, and it goes to the feed as a subprotocol, so no address in a log holds it. */
function openSocket(): WebSocket {
  const url = new URL('feed', location.href.replace(/^http/, 'ws'));
  const token = /[#&]token=([^&]*)/.exec(location.hash)?.[1];
  if (!token) return new WebSocket(url);
  const bytes = new TextEncoder().encode(decodeURIComponent(token));
  const hex = Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');
  // The server answers with the first.
  return new WebSocket(url, ['tickwright', `token.${hex}`]);
}

/** Keeps a subscription open, and returns what ends it. After a drop it subscribes afresh. */
export function openLink(
  request: Omit<FeedRequest, 'action'>,
  receive: (message: FeedMessage) => void,
  onLost = (): void => {},
): () => void {
  let socket: WebSocket;
  let timer: number;
  let failures = 0;

  function close(): void {
    clearTimeout(timer);
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
  }

  function reopen(): void {
    close();
    timer = setTimeout(open, Math.min(LONGEST_RETRY_MS, 250 * 2 ** failures++));
    onLost();
  }

  function expectMessage(): void {
    clearTimeout(timer);
    timer = setTimeout(reopen, SILENCE_MS);
  }

  function open(): void {
    socket = openSocket();
    expectMessage();
    socket.onopen = () =>
      socket.send(
        JSON.stringify({ action: 'subscribe', ...request, channels: [...(request.channels ?? []), 'status'] }),
      );
    socket.onclose = reopen;
    socket.onmessage = ({ data }) => {
      failures = 0;
      expectMessage();
      for (const message of JSON.parse(data)) receive(message);
    };
  }

  open();
  return close;
}

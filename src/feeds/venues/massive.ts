import { massiveIdsLeaveNoQuote } from '../../market/conditions.js';
import { NEW_YORK } from '../../market/zone.js';
import { quoted } from '../../support/errors.js';
import { tradeIdOf } from '../intake.js';
import { chunked, type Link, type Venue } from '../venue.js';

const SYMBOLS_PER_MESSAGE = 500;
/** Another program holds the account's one connection; coming back at once would only take turns with it. */
const CONNECTION_LIMIT_PAUSE_MS = 30_000;
const PLAN_ADVICE =
  'check your plan and its agreements; one with delayed data needs --url wss://delayed.massive.com/stocks';

/** Massive, formerly Polygon.io. */
export const massive: Venue = {
  zone: NEW_YORK,
  defaultUrl: 'wss://socket.massive.com/stocks',
  keyVariables: [['MASSIVE_API_KEY', 'POLYGON_API_KEY']],
  hasWildcard: true,
  start(link) {
    const { intake } = link;
    const readStatus = statusReader(link);
    link.send({ action: 'auth', params: link.keys[0] });
    return (message) => {
      const { ev: type, sym: symbol, t: time } = message;
      if (type === 'Q') {
        if (massiveIdsLeaveNoQuote(Array.isArray(message.c) ? message.c : [message.c])) intake.noQuote(symbol, time);
        else intake.quote(symbol, time, message.bp, message.bs, message.ap, message.as);
      } else if (type === 'T') {
        if (Array.isArray(message.c) && intake.conditions.excludesMassiveIds(message.c)) intake.skip('sale-condition');
        // `s` drops fractions of a share.
        else intake.trade(symbol, time, message.p, message.ds ?? message.s, tradeIdOf(message.q ?? message.i));
      } else if (type === 'status') readStatus(message.status, String(message.message));
    };
  },
};

function statusReader(link: Link): (status: unknown, text: string) => void {
  let refusals = 0;

  /** A plan may have trades and no quotes, and each channel of each symbol is refused by itself. */
  function refused(reason: string): void {
    if (++refusals === 2 * link.symbols.length) link.giveUp(`${reason}; ${PLAN_ADVICE}`);
    else if (refusals === 1) link.notice(`${reason}; your plan may lack trades or quotes, and rows need both`);
  }

  return (status, text) => {
    const reason = quoted(text);
    if (status === 'auth_success') {
      for (const some of chunked(link.symbols, SYMBOLS_PER_MESSAGE)) {
        link.send({ action: 'subscribe', params: some.map((symbol) => `T.${symbol},Q.${symbol}`).join(',') });
      }
    } else if (status === 'success') link.subscribed();
    else if (status === 'auth_failed')
      link.giveUp(`${reason}; check MASSIVE_API_KEY, and that your plan includes streaming`);
    else if (status === 'max_connections' || status === 'disconnected')
      link.reconnect(reason, CONNECTION_LIMIT_PAUSE_MS);
    else if (status === 'auth_timeout') link.reconnect(reason);
    else if (/access.*real-time/.test(text)) link.giveUp(`${reason}; ${PLAN_ADVICE}`);
    else if (text === 'not authorized') refused(reason);
    else if (status !== 'connected') link.notice(reason);
  };
}

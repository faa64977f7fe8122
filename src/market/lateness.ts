import { US_PER_SECOND } from './time.js';

// A symbol's clock is the latest time of its trades and offers.

/** A quote that is more than this behind its symbol's clock gives no signal, and does not become the quote in force. */
export const OLD_QUOTE_US = 5 * US_PER_SECOND;
/** A source skips a tick that is more than this behind its symbol's clock. */
export const TOO_LATE_US = 60 * US_PER_SECOND;

import { mixBits } from '../support/random.js';

const REMEMBERED_TRADES = 4096;
const fields = new Float64Array(4);
const words = new Int32Array(fields.buffer);

/** 53 bits that stand for a trade's id, time, price and size. */
function fingerprintOf(id: number, timeUs: number, price: number, size: number): number {
  fields[0] = id;
  fields[1] = timeUs;
  fields[2] = price;
  fields[3] = size;
  let [low, high] = [0, 1];
  for (let at = 0; at < words.length; at++) {
    low = mixBits(low ^ words[at]);
    high = mixBits(high + Math.imul(words[at], 0x9e3779b1));
  }
  return (high >>> 11) * 2 ** 32 + low;
}

/** One symbol's latest trades, to tell a repeat from a look-alike. */
export class TradeMemory {
  /** The highest id so far. */
  lastId = Number.NaN;
  latestUs = Number.NEGATIVE_INFINITY;
  /** A ring of pairs: a fingerprint, and the latest time up to and including that trade. */
  private ring = new Float64Array(2 * 16);
  private count = 0;

  /** Remembers the trade, unless it is a repeat. */
  isRepeat(id: number, timeUs: number, price: number, size: number): boolean {
    const fingerprint = fingerprintOf(id, timeUs, price, size);
    // A repeat has its original's time, so the search ends where all is older. Usually that is at once.
    for (let trade = this.count - 1; trade >= 0 && trade >= this.count - REMEMBERED_TRADES; trade--) {
      const slot = 2 * (trade % REMEMBERED_TRADES);
      if (this.ring[slot + 1] < timeUs) break;
      if (this.ring[slot] === fingerprint) return true;
    }
    const slot = 2 * (this.count++ % REMEMBERED_TRADES);
    if (slot === this.ring.length) {
      const longer = new Float64Array(4 * slot);
      longer.set(this.ring);
      this.ring = longer;
    }
    // Where time moves on and the id does not, the venue has begun to count anew.
    if (!(id <= this.lastId) || timeUs > this.latestUs) this.lastId = id;
    this.latestUs = Math.max(this.latestUs, timeUs);
    this.ring[slot] = fingerprint;
    this.ring[slot + 1] = this.latestUs;
    return false;
  }
}

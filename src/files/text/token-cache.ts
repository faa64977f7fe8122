const PACKED_BYTES = 8;
const SLOT_WORDS = 3;
/** Above the limit on symbols. A column with more values than this is simply not cached further. */
const MAX_ENTRIES = 300_000;

/** Remembers what each value of a column with few of them means, such as a symbol, so that it is decoded once. */
export class TokenCache {
  /** Open addressing, which kernels/scan/fields.cl reads too. A slot has the token's bytes in two words, then its position in `values` plus one. */
  slots = new Int32Array(64 * SLOT_WORDS);
  shift = 26;
  readonly values: number[] = [];
  private readonly longTokens = new Map<string, number>();
  private lastLong = { token: '', value: 0 };

  constructor(private readonly decode: (bytes: Buffer, start: number, end: number) => number) {}

  valueOf(bytes: Buffer, view: DataView, start: number, end: number): number {
    const length = end - start;
    if (length > PACKED_BYTES) return this.valueOfLong(bytes, start, end);
    const low = view.getInt32(start, true) & byteMask(length);
    const high = length > 4 ? view.getInt32(start + 4, true) & byteMask(length - 4) : 0;
    const slot = this.slotOf(low, high);
    const entry = this.slots[slot + 2];
    return entry === 0 ? this.remember(slot, low, high, this.decode(bytes, start, end)) : this.values[entry - 1];
  }

  private slotOf(low: number, high: number): number {
    const { slots } = this;
    let slot = (Math.imul(low ^ Math.imul(high, 0x2545f491), 0x9e3779b1) >>> this.shift) * SLOT_WORDS;
    while (slots[slot + 2] !== 0 && (slots[slot] !== low || slots[slot + 1] !== high)) {
      slot = (slot + SLOT_WORDS) % slots.length;
    }
    return slot;
  }

  private remember(slot: number, low: number, high: number, value: number): number {
    if (this.values.length === MAX_ENTRIES) return value;
    this.slots.set([low, high, this.values.push(value)], slot);
    if (4 * this.values.length * SLOT_WORDS > this.slots.length) {
      const old = this.slots;
      this.slots = new Int32Array(2 * old.length);
      this.shift--;
      for (let at = 0; at < old.length; at += SLOT_WORDS) {
        if (old[at + 2] !== 0) this.slots.set(old.subarray(at, at + SLOT_WORDS), this.slotOf(old[at], old[at + 1]));
      }
    }
    return value;
  }

  private valueOfLong(bytes: Buffer, start: number, end: number): number {
    if (this.repeatsLong(bytes, start, end)) return this.lastLong.value;
    const token = bytes.toString('latin1', start, end);
    const value = this.longTokens.get(token) ?? this.decode(bytes, start, end);
    if (this.longTokens.size < MAX_ENTRIES) this.longTokens.set(token, value);
    this.lastLong = { token, value };
    return value;
  }

  /** A column such as the market repeats one long word, and comparing it costs far less than making a string. */
  private repeatsLong(bytes: Buffer, start: number, end: number): boolean {
    const { token } = this.lastLong;
    if (token.length !== end - start) return false;
    for (let at = token.length - 1; at >= 0; at--) if (bytes[start + at] !== token.charCodeAt(at)) return false;
    return true;
  }
}

function byteMask(byteCount: number): number {
  return byteCount >= 4 ? -1 : (1 << (8 * byteCount)) - 1;
}

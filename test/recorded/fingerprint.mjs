// Results boiled down to a size that can be committed. Text, times and branches must be equal, so they are hashed.
// A float may differ in its last bits between devices, so each field's are added up, each with a weight for its place.
import { createHash } from 'node:crypto';

const EXACT_FIELD = /(?:Us|branch|symbolId|flag)$/;
const TOLERANCE = 1e-11;

export class Fingerprint {
  #fields = new Map();

  add(path, value) {
    if (value === undefined) return;
    if (ArrayBuffer.isView(value) || Array.isArray(value)) for (const item of value) this.add(path, item);
    else if (typeof value === 'object' && value !== null)
      for (const [key, item] of Object.entries(value)) this.add(`${path}.${key}`, item);
    else this.#addPlain(path, value);
  }

  /** For each field, the number of its values, the hash, the weighted sum, and the sum of its terms' sizes. */
  toJSON() {
    const entries = [...this.#fields].map(([path, { count, hash, sum, size }]) => [
      path,
      [count, hash.copy().digest('hex').slice(0, 12), sum, Math.ceil(size)].join(' '),
    ]);
    return Object.fromEntries(entries.sort());
  }

  #addPlain(path, value) {
    if (!this.#fields.has(path)) this.#fields.set(path, { count: 0, hash: createHash('sha256'), sum: 0, size: 0 });
    const field = this.#fields.get(path);
    const place = field.count++;
    if (!Number.isFinite(value) || EXACT_FIELD.test(path)) return void field.hash.update(`${place} ${value}\n`);
    // An index may be as large as a double, and would drown all others.
    const term = Math.asinh(value) * (1 + ((place * 0.6180339887) % 1));
    field.sum += term;
    field.size += Math.abs(term);
  }
}

/** The fields in which two fingerprints differ. */
export function differences(found, recorded) {
  const agree = (path) => {
    const [[count, hash, sum], [ownCount, ownHash, ownSum, size]] = [found, recorded].map(
      (one) => one[path]?.split(' ') ?? [],
    );
    return count === ownCount && hash === ownHash && Math.abs(sum - ownSum) <= TOLERANCE * size;
  };
  const paths = Object.keys({ ...found, ...recorded }).filter((path) => !agree(path));
  return paths.map((path) => `${path}: ${found[path]}, and not ${recorded[path]}`);
}

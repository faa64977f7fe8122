import { checkShape } from '../support/shape.js';
import { GRID_RANGE, PADDED_RANGE } from './shapes.js';

type Sizes = number | readonly number[];

/**
 * Work-items in one to three dimensions. A bare number is `{ global: n }`; without `local` the driver chooses.
 * `{ items: n }` is padded to whole work-groups, so the kernel must ignore ids from n on.
 */
export type Range =
  number | { readonly global: Sizes; readonly local?: Sizes } | { readonly items: number; readonly groupSize?: number };

export function sizesOf(
  range: Range,
  tunedGroupSize: number,
): { global: BigUint64Array; local: BigUint64Array | null } {
  if (typeof range === 'number') return { global: sizeList(range), local: null };
  checkShape(range, 'items' in Object(range) ? PADDED_RANGE : GRID_RANGE, 'A launch', 'range');
  if ('items' in range) {
    const [[items], local] = [sizeList(range.items), sizeList(range.groupSize ?? tunedGroupSize)];
    return { global: BigUint64Array.of(((items + local[0] - 1n) / local[0]) * local[0]), local };
  }
  const [global, local] = [sizeList(range.global), range.local === undefined ? null : sizeList(range.local)];
  if (local && local.length !== global.length) {
    throw new RangeError('The global and local sizes must have the same number of dimensions.');
  }
  return { global, local };
}

function sizeList(sizes: Sizes): BigUint64Array {
  const list = typeof sizes === 'number' ? [sizes] : sizes;
  if (!(list.length >= 1 && list.length <= 3 && list.every((size) => Number.isInteger(size) && size > 0))) {
    throw new RangeError(`A range is one to three whole numbers above zero, not ${list.join(', ')}.`);
  }
  return BigUint64Array.from(list, BigInt);
}

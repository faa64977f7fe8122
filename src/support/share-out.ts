/** Shares of about equal work: the largest item first, each to the share that has the least. */
export function shareOut<T>(items: readonly T[], shareCount: number, workOf: (item: T) => number): T[][] {
  const loads = new Array<number>(shareCount).fill(0);
  const shares = loads.map((): T[] => []);
  for (const item of items.toSorted((a, b) => workOf(b) - workOf(a))) {
    const least = loads.indexOf(Math.min(...loads));
    loads[least] += workOf(item);
    shares[least].push(item);
  }
  return shares;
}

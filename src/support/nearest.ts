const LEAST_LIKENESS = 0.4;

/** A name without its case and its dashes, in which flags, keys and options differ. */
export const plainName = (name: string): string => name.toLowerCase().replace(/[-_]/g, '');

function letterPairs(name: string): Set<string> {
  const padded = ` ${plainName(name).slice(0, 100)} `;
  return new Set(Array.from({ length: padded.length - 1 }, (_, at) => padded.slice(at, at + 2)));
}

/** The known name that was most likely meant, if any is like the given one. */
export function nearestName(given: string, known: readonly string[]): string | undefined {
  const pairs = letterPairs(given);
  const likenesses = known.map((name) => {
    const others = letterPairs(name);
    return (2 * [...others].filter((pair) => pairs.has(pair)).length) / (others.size + pairs.size);
  });
  const best = Math.max(...likenesses);
  return best >= LEAST_LIKENESS ? known[likenesses.indexOf(best)] : undefined;
}

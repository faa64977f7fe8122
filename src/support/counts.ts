/** With commas between the thousands. `toLocaleString` would load the locale's data at every start. */
export function count(value: number): string {
  return String(Math.round(value)).replace(/\B(?=(?:\d{3})+$)/g, ',');
}

/** `1 row`, `2,000 rows`. */
export function counted(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
}

/** Adds each of `more` to the same member of `total`, and returns `total`. */
export function addCounts<Counts extends Partial<Record<string, number>>>(
  total: Counts,
  more: Readonly<Counts>,
): Counts {
  for (const [name, value = 0] of Object.entries(more)) Object.assign(total, { [name]: (total[name] ?? 0) + value });
  return total;
}

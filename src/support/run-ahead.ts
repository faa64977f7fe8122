/**
 * The results of tasks in their order, with `aheadCount` more running than the one that is awaited. Taking a task from
 * the list starts it. The first runs alone, since its result often settles what the others do.
 */
export async function* runAhead<T>(tasks: Iterable<Promise<T>>, aheadCount: () => number): AsyncGenerator<T> {
  const started: Promise<T>[] = [];
  let ahead = 0;
  for (const task of tasks) {
    // It fails in its turn.
    task.catch(() => {});
    started.push(task);
    if (started.length > ahead) yield await (started.shift() as Promise<T>);
    ahead = aheadCount();
  }
  for (const task of started) yield await task;
}

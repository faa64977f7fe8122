/** Rejects if `work` has not settled in time. */
export function withDeadline<T>(work: Promise<T>, limitMs: number): Promise<T> {
  return new Promise((resolve, reject) => {
    // If it was this process that stalled, the answer is already waiting; let it in first.
    const timer = setTimeout(() => setImmediate(() => reject(new Error(`no answer within ${limitMs} ms`))), limitMs);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

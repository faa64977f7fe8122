import { constants } from 'node:os';
import { setFlagsFromString } from 'node:v8';
import { removePartialFiles } from '../files/output/output.js';
import { hasPendingCalls } from '../opencl/api.js';
import { exitWithoutWaiting } from '../opencl/ffi.js';
import type { RunningServer } from '../server/station.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
let onStop: (() => void) | undefined;

/** Until a command asks to stop cleanly, a signal ends the process, and leaves no half-written file. */
export function handleSignals(): void {
  for (const signal of SIGNALS) {
    process.on(signal, () => {
      const stop = onStop;
      onStop = undefined;
      if (stop) stop();
      else exitNow(128 + constants.signals[signal]);
    });
  }
}

/** Resolves at the first signal. A second one ends the process at once. */
export function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    onStop = resolve;
  });
}

/** Starts a server, and lets it run until a signal comes or `until` resolves. A start that waits gets the signal too. */
export async function runUntilStopped<T extends Pick<RunningServer, 'ended' | 'stop'>>(
  start: (signal: AbortSignal) => Promise<T>,
  until?: (server: T) => Promise<unknown>,
): Promise<void> {
  // V8 counts every frame's buffer against a limit that it derives from the small heap. A busy feed would bring on a
  // full collection twice a second, and each holds up the rows for some 20 ms.
  setFlagsFromString('--heap-growing-percent=500');
  const stopping = new AbortController();
  const stopped = stopRequested().then(() => stopping.abort());
  const server = await start(stopping.signal).catch((error) => {
    if (!stopping.signal.aborted || error.name !== 'AbortError') throw error;
  });
  if (!server) return;
  await Promise.race([server.ended, stopped, ...(until ? [until(server)] : [])]).finally(() => server.stop());
}

/** Ends the process once its output is out, whatever a driver's threads are doing. */
export async function exit(status: number): Promise<void> {
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))),
  );
  exitNow(status);
}

function exitNow(status: number): void {
  removePartialFiles();
  process.once('exit', () => hasPendingCalls() && exitWithoutWaiting(status));
  process.exit(status);
}

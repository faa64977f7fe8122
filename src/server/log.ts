import { type Logger, pino } from 'pino';
import { printable } from '../market/symbols.js';

export type Log = Pick<Logger, 'info' | 'warn'>;

const MAX_UNREAD_BYTES = 16 << 20;

/** To standard error: JSON lines, or plain ones for a person at a terminal. */
export function createLog(format: 'json' | 'text' = process.stderr.isTTY ? 'text' : 'json'): Log {
  const write = (line: string): void => {
    // Lines that nobody reads would fill the memory.
    if (process.stderr.writableLength > MAX_UNREAD_BYTES) return;
    if (format === 'json') process.stderr.write(line);
    else {
      const { time, level, msg } = JSON.parse(line);
      process.stderr.write(`${time.slice(11, 19)} ${level === 'info' ? '' : `${level}: `}${printable(msg)}\n`);
    }
  };
  return pino(
    { base: null, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    { write },
  );
}

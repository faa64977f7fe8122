import { recordType } from '../support/records.js';

/** A signal as plain numbers. It meets the steps of its rule above `levelBefore`, up to and including `level`. */
export const SIGNAL = recordType('Signal', {
  doubles: [
    'run',
    'place',
    'tick',
    'rule',
    'window',
    'levelBefore',
    'level',
    'repeat',
    'isAlert',
    'vwap',
    'gapBps',
    'index',
  ],
});

/** The first row of an episode that met a rule. Its values are the CPU's. */
export interface Signal {
  readonly rule: string;
  readonly window: string;
  /** Its position in the batch's rows, and in the batch's ticks. */
  readonly row: number;
  readonly tick: number;
  /** Its symbol's clock: its own time, unless the tick was late. */
  readonly clockUs: number;
  /** How many earlier signals of this rule, symbol and window had the same clock. */
  readonly repeat: number;
  readonly vwap: number;
  readonly gapBps: number;
  readonly bargainIndex: number;
  /** It passed the cooldown too. */
  readonly isAlert: boolean;
}

interface AlertBase {
  /** The same in every run, so that a receiver can drop repeats. */
  readonly id: string;
  readonly rule: string;
  readonly time: string;
  /** It reached its destination more than ten seconds after it was raised. */
  readonly late: boolean;
}

export interface BargainAlert extends AlertBase {
  readonly kind: 'bargain';
  readonly symbol: string;
  readonly window: string;
  readonly ask: number;
  readonly askSize: number;
  readonly vwap: number;
  readonly gapBps: number;
  readonly bargainIndex: number;
}

/** Any alert but a bargain: it has a message in place of a row. */
export interface MessageAlert extends AlertBase {
  readonly kind: 'indicator' | 'divergence' | 'stale';
  readonly symbol: string | null;
  readonly window: string | null;
  readonly message: string;
}

export type Alert = BargainAlert | MessageAlert;

import { durationUs, parseInstantUs } from '../market/time.js';
import { count } from '../support/counts.js';
import { InputError, quoted } from '../support/errors.js';

export const MAX_WINDOW_TRADES = 1_048_576;
export const MAX_WINDOWS = 64;

/** `label` is the window as the user typed it. */
export type WindowSpec = { readonly label: string } & (
  | { readonly kind: 'count'; readonly trades: number }
  | { readonly kind: 'time'; readonly durationUs: number }
  | { readonly kind: 'session' }
  | { readonly kind: 'since'; readonly startUs: number }
);

export function parseWindow(given: string | number): WindowSpec {
  const label = String(given).trim();
  if (label === 'session') return { label, kind: 'session' };
  if (/^\d+$/.test(label)) {
    const trades = Number(label);
    if (trades >= 1 && trades <= MAX_WINDOW_TRADES) return { label, kind: 'count', trades };
    throw new InputError(`A count window holds 1 to ${count(MAX_WINDOW_TRADES)} trades, not ${label}.`);
  }
  if (label.startsWith('since:')) {
    const startUs = parseInstantUs(label.slice('since:'.length));
    if (!Number.isNaN(startUs)) return { label, kind: 'since', startUs };
    throw new InputError(`The window ${quoted(label)} needs a time with its zone, as in since:2026-01-15T14:30:00Z.`);
  }
  if (durationUs(label) > 0) return { label, kind: 'time', durationUs: durationUs(label) };
  throw new InputError(
    `${quoted(label)} is not a window; use a count (4), a duration (500ms, 30s, 5m, 1h), session, or since:TIME.`,
  );
}

/** Parses a list of windows; one that is named twice counts once. */
export function parseWindows(given: readonly (string | number)[]): WindowSpec[] {
  const windows = [...new Map(given.map(parseWindow).map((window) => [window.label, window])).values()];
  if (windows.length >= 1 && windows.length <= MAX_WINDOWS) return windows;
  throw new InputError(`Give 1 to ${MAX_WINDOWS} windows, not ${windows.length}.`);
}

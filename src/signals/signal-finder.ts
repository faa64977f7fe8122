import { MARKED_WINDOWS } from '../engine/digest.js';
import type { Evaluation, Finder } from '../engine/engine.js';
import { withRoom } from '../engine/scratch.js';
import { BRANCH_EXP, PARTIAL } from '../market/rows.js';
import type { Signal } from '../market/signal.js';
import { GapMemory } from './gap-memory.js';
import { isFull, isTimely, reachesGap } from './row-conditions.js';
import type { OpenHours, RuleHours } from './rule-hours.js';
import type { Rule } from './rules.js';

type Found = { -readonly [Key in keyof Signal]: Signal[Key] };

/** Whether a row of the current batch meets a rule's `when`. */
export type RowGate = (rule: Rule, window: string, row: number) => boolean;

/** Finds the signals and alerts of a run's bargain rules, batch by batch. */
export class SignalFinder implements Finder {
  readonly minGapBps: number;
  private readonly rules: readonly Rule[];
  private readonly gaps = new GapMemory();
  private watchers: RuleWatcher[] | undefined;

  constructor(
    rules: readonly Rule[],
    private readonly ruleHours: RuleHours,
    private readonly allows?: RowGate,
  ) {
    this.rules = rules.filter(({ on }) => on === 'bargain');
    this.minGapBps = Math.min(...this.rules.map(({ minGapBps }) => minGapBps));
  }

  /** In tick order. */
  find(evaluation: Evaluation): Signal[] {
    const { ticks } = evaluation;
    this.gaps.add(ticks);
    this.watchers ??= this.rules.map(
      (rule) => new RuleWatcher(rule, this.ruleHours.of(rule, ticks.zone), this.gaps, this.allows),
    );
    return inTickOrder(this.watchers.map((watcher) => watcher.find(evaluation)));
  }
}

function inTickOrder(lists: Found[][]): Found[] {
  return lists.length === 1 ? lists[0] : ([] as Found[]).concat(...lists).sort((a, b) => a.row - b.row);
}

/** One rule: each unbroken run of a window's `exp` rows gives at most one signal, and all windows share a cooldown. */
class RuleWatcher {
  /** Per column of marks and symbol, a bit for each window whose current episode has had its signal. */
  private readonly spent: Int32Array[] = [];
  private lastAlertUs = new Float64Array(0);
  /** Per symbol and window, the clock of the last signal, and how many before it had the same. */
  private lastSignals = new Float64Array(0);

  constructor(
    private readonly rule: Rule,
    private readonly hours: OpenHours,
    private readonly gaps: GapMemory,
    private readonly allows: RowGate | undefined,
  ) {}

  find(evaluation: Evaluation): Found[] {
    const { rows, plan } = evaluation.step;
    this.lastAlertUs = withRoom(this.lastAlertUs, rows.symbols.length, Number.NEGATIVE_INFINITY);
    this.lastSignals = withRoom(this.lastSignals, 2 * plan.windows.length * rows.symbols.length, Number.NaN);
    const signals = inTickOrder(
      evaluation.digest().marks.map((marks, column) => this.findIn(evaluation, marks, column)),
    );
    for (const signal of signals) {
      const id = rows.symbolId[signal.row];
      signal.isAlert = signal.clockUs - this.lastAlertUs[id] >= this.rule.cooldownUs;
      if (signal.isAlert) this.lastAlertUs[id] = signal.clockUs;
    }
    return signals;
  }

  private findIn(evaluation: Evaluation, marks: Int32Array, column: number): Found[] {
    const { rows, plan } = evaluation.step;
    const { symbolId } = rows;
    const firstWindow = column * MARKED_WINDOWS;
    const watched = plan.windows
      .slice(firstWindow, firstWindow + MARKED_WINDOWS)
      .reduce((bits, { label }, bit) => bits | (+((this.rule.window ?? label) === label) << bit), 0);
    const spent = withRoom(this.spent[column] ?? new Int32Array(0), rows.symbols.length);
    this.spent[column] = spent;
    const signals: Found[] = [];
    let row = nextCandidate(0, symbolId, marks, watched, spent);
    for (; row < marks.length; row = nextCandidate(row + 1, symbolId, marks, watched, spent)) {
      for (let bits = (marks[row] >>> MARKED_WINDOWS) & watched & ~spent[symbolId[row]]; bits !== 0; bits &= bits - 1) {
        const signal = this.confirm(evaluation, firstWindow + 31 - Math.clz32(bits & -bits), row);
        if (!signal) continue;
        signals.push(signal);
        spent[symbolId[row]] |= bits & -bits;
      }
    }
    return signals;
  }

  /** The device only nominates rows, generously. The CPU decides. */
  private confirm(
    { step, results, check, leastShare }: Evaluation,
    windowIndex: number,
    row: number,
  ): Found | undefined {
    const { rule } = this;
    const id = step.rows.symbolId[row];
    const window = step.plan.windows[windowIndex];
    const nominated = results[windowIndex];
    if (!step.isUsable[row]) return undefined;
    if (!rule.allowPartial && (!isFull(step, window, row) || nominated.flag[row] & PARTIAL)) return undefined;
    if (!(nominated.gapBps[row] >= rule.minGapBps * leastShare)) return undefined;
    if (!(nominated.bargainIndex[row] >= rule.minIndex * leastShare)) return undefined;
    if (rule.symbols?.has(step.rows.symbols[id]) === false) return undefined;
    if (this.allows?.(rule, window.label, row) === false) return undefined;
    if (!isTimely(step, row, rule, this.hours, this.gaps)) return undefined;

    const { branch, vwap, gapBps, bargainIndex } = check.confirm(windowIndex, row);
    if (branch !== BRANCH_EXP || bargainIndex < rule.minIndex) return undefined;
    if (!reachesGap(step, window, row, gapBps, rule.minGapBps)) return undefined;
    const clockUs = step.clockUs[row];
    return {
      rule: rule.name,
      window: window.label,
      row,
      clockUs,
      repeat: this.countRepeat(2 * (id * results.length + windowIndex), clockUs),
      vwap,
      gapBps,
      bargainIndex: Math.min(bargainIndex, Number.MAX_VALUE),
      isAlert: false,
    };
  }

  private countRepeat(at: number, clockUs: number): number {
    const repeat = clockUs === this.lastSignals[at] ? (this.lastSignals[at + 1] + 1) | 0 : 0;
    this.lastSignals[at] = clockUs;
    this.lastSignals[at + 1] = repeat;
    return repeat;
  }
}

/**
 * The next row that is marked as a candidate in an episode that has had no signal, or the number of rows. It ends
 * episodes on its way.
 */
function nextCandidate(
  from: number,
  symbolId: Uint32Array,
  marks: Int32Array,
  watched: number,
  spent: Int32Array,
): number {
  let row = from;
  for (; row < marks.length; row++) {
    const mark = marks[row];
    const isSpent = spent[symbolId[row]];
    if ((isSpent & mark) !== 0) spent[symbolId[row]] = isSpent & ~mark;
    if (((mark >>> MARKED_WINDOWS) & watched & ~isSpent) !== 0) break;
  }
  return row;
}

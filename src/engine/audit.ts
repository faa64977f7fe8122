import type { Frame } from '../market/frame.js';
import { mixBits } from '../support/random.js';
import { BARGAINS, type Found, INDEX_SUM, isOfWatcher, ROWS, SUM_FIELDS, VWAP_SUM } from './found.js';
import type { Asked } from './job.js';
import { ANSWER, DETAIL_SHIFT, FINDING, HELD_BACK, KIND_MASK, SERIES } from './kernel-records.js';
import type { Settings } from './settings.js';

/*
 * The cross-check looks at rows that the device points to. An audit looks for what the device left out: the CPU
 * engine walks a whole run for itself, and its sums, findings and quotes must be the device's.
 */

/** Audits take about this share of the ticks. */
const AUDITED_SHARE = 1 / 256;
/** What finding a run's ticks costs, for each tick of the frame. */
const SEARCH_COST = 1 / 32;

/** Picks the runs to audit. */
export class AuditSample {
  private creditTicks = 0;
  private frameCount = 0;

  constructor(private readonly check: Settings['check']) {}

  pick({ symbolIds, starts, ticks }: Frame): Uint32Array {
    if (this.check === 'all') return symbolIds.map((_, run) => run);
    this.creditTicks += AUDITED_SHARE * ticks.length;
    const run = mixBits(this.frameCount++) % symbolIds.length;
    const costTicks = starts[run + 1] - starts[run] + SEARCH_COST * ticks.length;
    if (this.check === 'off' || !(costTicks <= this.creditTicks)) return new Uint32Array(0);
    this.creditTicks -= costTicks;
    return Uint32Array.of(run);
  }
}

/** Whether two walks came to the same in a run. Its sums may differ by `slack`. */
export function agreeOnRun(given: Found, own: Found, run: number, windowCount: number, slack: number): boolean {
  for (let at = run * windowCount * SUM_FIELDS; at < (run + 1) * windowCount * SUM_FIELDS; at += SUM_FIELDS) {
    const isClose = (field: number, by: number): boolean =>
      !(Math.abs(given.sums[at + field] - own.sums[at + field]) > by * own.sums[at + field]);
    if (!(isClose(ROWS, 0) && isClose(BARGAINS, 0) && isClose(VWAP_SUM, slack) && isClose(INDEX_SUM, slack)))
      return false;
  }
  const [ofGiven, ofOwn] = [given, own].map((found) => findingsOf(found, run));
  return ofGiven.length === ofOwn.length && ofGiven.every((value, at) => value === ofOwn[at]);
}

/** As numbers that do not depend on how the run was cut into pieces. */
function findingsOf({ findings: { words }, order, starts }: Found, run: number): Float64Array {
  const highest = new Map<number, { episode: number; level: number }>();
  const kept: number[] = [];
  for (const finding of order.subarray(starts[run], starts[run + 1])) {
    const [place, kind, subject, episode] = [FINDING.place, FINDING.kind, FINDING.subject, FINDING.episode].map(
      (field) => words[finding * FINDING.WORDS + field],
    );
    if (isOfWatcher(kind)) {
      const [before, level] = [highest.get(subject), kind >> DETAIL_SHIFT];
      if ((kind & KIND_MASK) === HELD_BACK || (before?.episode === episode && level <= before.level)) continue;
      highest.set(subject, { episode, level });
    }
    kept.push((place * 2 ** 14 + subject) * 2 ** 12 + kind);
  }
  return Float64Array.from(kept).sort();
}

/** Whether two lookups gave the same quotes for some runs. */
export function agreeOnAnswers(
  given: Float64Array,
  own: Float64Array,
  { series: { words } }: Asked,
  runs: ReadonlySet<number>,
): boolean {
  for (let at = 0; at < words.length; at += SERIES.WORDS) {
    if (!runs.has(words[at + SERIES.run])) continue;
    for (
      let field = words[at + SERIES.first] * ANSWER.DOUBLES;
      field < words[at + SERIES.end] * ANSWER.DOUBLES;
      field++
    )
      if (given[field] !== own[field]) return false;
  }
  return true;
}

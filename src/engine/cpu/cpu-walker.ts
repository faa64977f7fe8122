import type { EngineInfo } from '../../market/rows.js';
import { newRecords } from '../../support/records.js';
import type { Asked, Job, Schedule, Walked, Walker, WalkPlan } from '../job.js';
import { TALLY, WANTS, WINDOW_SUMS } from '../kernel-records.js';
import { newRowBytes, rowColumns } from '../row-columns.js';
import { standingLength } from '../standings.js';
import { WindowReader } from '../window-reader.js';
import { FindingList } from './finding-list.js';
import { Follower } from './follow.js';
import { lookUpQuotes } from './quotes.js';
import { Watch } from './signals.js';
import { WindowWalk } from './windows.js';

export const CPU_ENGINE: EngineInfo = { engine: 'cpu', device: 'TypeScript engine', precision: 'f64', kernel: 'exact' };

/** The TypeScript engine. It takes the kernels' steps, with each run as one piece. */
export class CpuWalker implements Walker {
  readonly info = CPU_ENGINE;
  private readonly findings = new FindingList();
  private readonly follower = new Follower(this.findings);
  private readonly windows: readonly WindowWalk[];

  constructor(plan: WalkPlan, schedule: Schedule) {
    const { follower, findings } = this;
    const watches = plan.watchers.map((_, id) => new Watch(id, plan, schedule, follower, findings));
    this.windows = schedule.windows.map((window, index) => {
      const own = watches.filter((_, id) => plan.watchers[id].window === index);
      return new WindowWalk(index, new WindowReader(window, plan), own, follower, findings);
    });
  }

  async walk(job: Job, runs: Uint32Array): Promise<Walked> {
    const { windows, findings } = this;
    const walked = {
      runs,
      firstPieces: new Uint32Array(runs.length + 1).map((_, piece) => piece),
      tallies: newRecords(runs.length * TALLY.DOUBLES),
      standings: new Float64Array(runs.length * standingLength(job.exchangeCount)),
      sums: newRecords(runs.length * windows.length * WINDOW_SUMS.DOUBLES),
      rows: job.wants & WANTS.ROWS ? newRowBytes(job.rowTicks.length, windows.length) : undefined,
    };
    const columns = walked.rows && rowColumns(walked.rows, windows.length);
    findings.frame = job.frame;
    for (let piece = 0; piece < runs.length; piece++) {
      findings.piece = piece;
      this.follower.follow(job, runs[piece], piece, walked, columns?.bid);
      // The run will be walked again, in finer units.
      if (walked.tallies.words[piece * TALLY.WORDS + TALLY.lacksUnits]) continue;
      for (let window = 0; window < windows.length; window++)
        windows[window].walk(job, runs[piece], walked.sums, piece * windows.length + window, columns?.windows[window]);
      if (!(job.wants & WANTS.TIMELY_RANGE)) continue;
      walked.tallies.doubles[piece * TALLY.DOUBLES + TALLY.firstTimelyUs] = windows[0].timelyOfferUs(job, false);
      walked.tallies.doubles[piece * TALLY.DOUBLES + TALLY.lastTimelyUs] = windows[0].timelyOfferUs(job, true);
    }
    const { firstPieces, tallies, standings, sums, rows } = walked;
    return { runs, firstPieces, tallies, standings, sums, findings: findings.take(), rows };
  }

  async lookUp(job: Job, asked: Asked): Promise<Float64Array> {
    return lookUpQuotes(job, asked);
  }
}

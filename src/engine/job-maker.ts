import type { Frame } from '../market/frame.js';
import { GapMemory } from '../market/gap-memory.js';
import { MissedTime } from '../market/missed-time.js';
import type { Stage } from '../market/stage.js';
import { hashSymbol } from '../market/symbols.js';
import { withRoom } from '../support/arrays.js';
import { newStructs, type StructArray, structsIn, structsWithRoom } from '../support/structs.js';
import { FormulaState } from './formula-state.js';
import type { Job, Schedule, WalkPlan } from './job.js';
import { NEVER_US, RUN, WANTS } from './kernel-structs.js';
import { QuoteBooks } from './quote-books.js';
import { CAPACITY, FIRST_NEW, OFFSET, OLDEST, PRICE_SCALE, Ring, SIZE_SCALE } from './ring-memory.js';
import { listRowTicks } from './row-columns.js';
import type { Settings } from './settings.js';
import { TradeRings } from './trade-rings.js';

const NO_ROWS = new Uint32Array(0);

/** Holds the state between frames. It turns each frame into a job, and stores the state that the walks return. */
export class JobMaker {
  readonly rings: TradeRings;
  readonly quoteBooks = new QuoteBooks();
  readonly missed = new MissedTime();
  readonly formulas: FormulaState | undefined;
  private readonly gaps = new GapMemory();
  private readonly ring = new Ring();
  private runs = newStructs(0);
  private rowTicks = NO_ROWS;
  private hashes = new Uint32Array(0);
  private hashCount = 0;

  constructor(
    private readonly plan: WalkPlan & Pick<Settings, 'maxHistoryMb'>,
    isShared: boolean,
  ) {
    this.rings = new TradeRings(plan, isShared);
    this.formulas = plan.formulas && new FormulaState(plan.formulas, plan.maxHistoryMb, isShared);
  }

  get stages(): Stage[] {
    return [this.rings, this.quoteBooks, this.missed, this.gaps, ...(this.formulas ? [this.formulas] : [])];
  }

  /** The runs that will be `audited` give their indicators' values, whether or not those are wanted. */
  begin(frame: Frame, schedule: Schedule, wants: number, externals: Float64Array, audited: Uint32Array): Job {
    const { symbols } = frame;
    this.hashes = withRoom(this.hashes, symbols.length);
    for (; this.hashCount < symbols.length; this.hashCount++)
      this.hashes[this.hashCount] = hashSymbol(symbols[this.hashCount]);
    this.missed.add(frame.ticks);
    this.gaps.add(frame.ticks);
    this.rings.process(frame);
    const { quoteBooks, exchanges, exchangeCount } = this.quoteBooks.process(frame);
    const job = {
      frame,
      schedule,
      wants: wants & ~WANTS.ROWS,
      runs: this.runsOf(frame),
      quoteBooks,
      exchanges,
      exchangeCount,
      rings: this.rings.memory,
      applies: this.appliesOf(frame),
      formulas: this.formulas?.begin(frame, externals),
      rowTicks: NO_ROWS,
      tickRows: undefined,
    };
    for (let run = 0; run < frame.symbolIds.length; run++)
      job.runs.words[run * RUN.WORDS + RUN.givesValues] = +((wants & WANTS.VALUES) !== 0);
    for (const run of audited) job.runs.words[run * RUN.WORDS + RUN.givesValues] = 1;
    return wants & WANTS.ROWS ? this.withRows(job) : job;
  }

  withRows(job: Job): Job {
    const { columns } = job.frame;
    this.rowTicks = withRoom(this.rowTicks, columns.length + 1);
    const rowTicks = listRowTicks(columns, (job.wants & WANTS.TRADE_ROWS) !== 0, this.rowTicks);
    return { ...job, wants: job.wants | WANTS.ROWS, rowTicks, tickRows: undefined };
  }

  /** The job once the units of these runs hold all of their asks. */
  withUnitsFor(job: Job, runs: readonly number[]): Job {
    for (const run of runs) this.rings.admitAsks(job.frame, run);
    return { ...job, runs: this.runsOf(job.frame), rings: this.rings.memory };
  }

  private runsOf({ symbolIds, starts, symbols, ticks }: Frame): StructArray {
    const rings = this.rings.memory;
    this.runs = structsWithRoom(this.runs, symbolIds.length * RUN.DOUBLES);
    const { doubles, words } = this.runs;
    for (let run = 0; run < symbolIds.length; run++) {
      const id = symbolIds[run];
      const ring = this.ring.select(rings, id);
      const at = run * RUN.WORDS;
      doubles[run * RUN.DOUBLES + RUN.mutedUntilUs] = Math.max(NEVER_US, this.gaps.mutedUntilUs(symbols[id]));
      doubles[run * RUN.DOUBLES + RUN.wholeFromUs] = this.missed.hasMissed
        ? Math.max(NEVER_US, this.missed.wholeFromUs(symbols[id]))
        : NEVER_US;
      doubles[run * RUN.DOUBLES + RUN.valuesFromUs] = ticks.warmUp
        ? -NEVER_US
        : (ticks.rangeStartsUs?.[id] ?? NEVER_US);
      words[at + RUN.start] = starts[run];
      words[at + RUN.end] = starts[run + 1];
      words[at + RUN.ringOffset] = ring.field(OFFSET);
      words[at + RUN.ringMask] = ring.field(CAPACITY) - 1;
      words[at + RUN.firstTrade] = ring.field(FIRST_NEW);
      words[at + RUN.earlierTrades] = Math.min(ring.field(FIRST_NEW), 2 ** 31);
      words[at + RUN.heldTrades] = ring.field(FIRST_NEW) - ring.field(OLDEST);
      words[at + RUN.priceScale] = ring.field(PRICE_SCALE);
      words[at + RUN.sizeScale] = ring.field(SIZE_SCALE);
      words[at + RUN.hash] = this.hashes[id];
    }
    return structsIn(doubles.buffer, 0, symbolIds.length * RUN.DOUBLES);
  }

  private appliesOf({ symbolIds, symbols }: Frame): Uint8Array {
    const rules = this.plan.watchedRules;
    const applies = new Uint8Array(rules.some((rule) => rule.symbols) ? symbolIds.length * rules.length : 0);
    for (let at = 0; at < applies.length; at++)
      applies[at] = Number(
        rules[at % rules.length].symbols?.has(symbols[symbolIds[Math.floor(at / rules.length)]]) ?? true,
      );
    return applies;
  }
}

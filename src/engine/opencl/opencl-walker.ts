import type { DeviceSettings } from '../../device/fallback.js';
import { DeviceSession } from '../../device/session.js';
import type { EngineInfo } from '../../market/rows.js';
import {
  type Device,
  type DeviceBuffer,
  type DeviceEvent,
  type Kernel,
  type KernelArgument,
  type Program,
  uint,
} from '../../opencl/index.js';
import { bytesOf } from '../../support/bytes.js';
import { joinStructs, structsIn } from '../../support/structs.js';
import {
  type Job,
  type QuoteReply,
  type QuoteRequest,
  seriesWordsOf,
  type Walker,
  type WalkPlan,
  type WalkResults,
  walkedCountOf,
} from '../job.js';
import {
  ASKING,
  BOOK_PADDING,
  COUNTERS,
  FINDING,
  PERIOD,
  QUOTE,
  RESTORED,
  TALLY,
  WALK_STEPS,
  WANTS,
  WINDOW_SUMS,
} from '../kernel-structs.js';
import { quoteBookLength } from '../quote-books.js';
import { SLOT_FIELDS } from '../ring-memory.js';
import { newPickedBytes, newRowBytes } from '../row-columns.js';
import { calendarOf } from './calendar.js';
import { DeviceRings } from './device-rings.js';
import { FormulaLaunch, type FormulaShare } from './formula-launch.js';
import { LaunchHeader } from './launch-input.js';
import { cutIntoPieces, type PieceSizes } from './pieces.js';
import { planLists } from './plan-lists.js';
import { formulaSource, walkSource } from './programs.js';
import { Transfers } from './transfers.js';

const KERNEL_NAMES = ['walk_frame', 'look_up_quotes'] as const;
/** The sizes of the structs in kernels/engine/frame.cl, which the host allocates but never reads. */
const BYTES = { tick: 40, slot: 32, stretch: 32, progress: 48, watch: 8, values: 24 };
/** A GPU's work-item takes about a microsecond a tick. In f32, a longer sum would also lose digits. */
const SHORT_PIECE_TICKS = 128;
/** Less work than this does not repay waking a second core. */
const TICKS_BEFORE_CORES = 2048;
/** A tick's formulas take about as long as this many ticks of a window. */
const FORMULA_WORK = 8;
/** A small frame ends within this time, so polling is quicker than being woken by a waiting thread. */
const SMALL_FRAME_MS = 0.3;
const MANY_ITEMS = 8192;
const TASKS_PER_CORE = 16;
const NO_BYTES = new Uint8Array(0);
const LEAST_FINDING_ROOM = 256;
/** Sending this much of the positions to the device and back takes as long as the CPU's own look-up. */
const [SENT_BYTES_PER_TICK, ALWAYS_SENT_BYTES] = [100, 4 << 20];
export const DEFAULT_GROUP_SIZE = 32;

type KernelName = (typeof KERNEL_NAMES)[number];

/** Walks frames on an OpenCL device, with a few launches and one wait. */
export class OpenClWalker implements Walker {
  /** Receives each kernel's event, for timing. */
  onLaunch: (event: DeviceEvent) => void = () => {};
  /** Of a GPU's work-groups. A CPU has one work-item for each core. */
  groupSize = DEFAULT_GROUP_SIZE;
  readonly transfers: Transfers;
  private readonly kernels: Record<KernelName, Kernel>;
  private readonly rings: DeviceRings;
  private planLists: ReturnType<typeof planLists> | undefined;
  /** The kernels' first arguments, for the frame that was walked last. */
  private frameBuffers: DeviceBuffer[] = [];
  private findingsPerTick = 1 / 16;

  static async open(
    device: Device,
    precision: EngineInfo['precision'],
    plan: WalkPlan & DeviceSettings,
  ): Promise<OpenClWalker> {
    const session = await DeviceSession.open(device, plan);
    try {
      const info = { engine: 'opencl', device: device.name, precision, kernel: plan.kernel } as const;
      const code = plan.formulas;
      const formulas = code && new FormulaLaunch(code, plan, session, formulaSource(device, info, code));
      // One after the other: Oclgrind's compiler crashes on two at once, and PoCL's takes turns anyway.
      const program = await session.build(...walkSource(device, info));
      await formulas?.open();
      return new OpenClWalker(info, session, program, formulas, plan);
    } catch (error) {
      session.close();
      throw error;
    }
  }

  private constructor(
    readonly info: EngineInfo,
    readonly session: DeviceSession,
    program: Program,
    private readonly formulas: FormulaLaunch | undefined,
    private readonly plan: WalkPlan,
  ) {
    this.kernels = Object.fromEntries(KERNEL_NAMES.map((name) => [name, program.kernel(name)])) as typeof this.kernels;
    this.transfers = new Transfers(session);
    this.rings = new DeviceRings(plan.kernel === 'float');
  }

  get maxGroupSize(): number {
    return Math.min(...this.allKernels.map(({ maxWorkGroupSize }) => maxWorkGroupSize));
  }

  async walk(job: Job, runs: Uint32Array): Promise<WalkResults> {
    const { transfers, plan } = this;
    const { columns: ticks, ranks } = job.frame;
    const { pieces, tasks, firstPieces } = cutIntoPieces(job.frame, runs, this.pieceSizesFor(ticks.length));
    const [pieceCount, taskCount, windowCount] = [firstPieces[runs.length], tasks.length - 1, plan.windows.length];
    const [walkedCount, formulas] = [walkedCountOf(plan), this.formulas?.begin(job, runs)];
    const findingRoom = LEAST_FINDING_ROOM + Math.ceil(1.5 * this.findingsPerTick * ticks.length);
    const wantsRows = (job.wants & WANTS.ROWS) !== 0;
    const rowPlaces = wantsRows ? ticks.length : 0;
    const header = new LaunchHeader();
    const columns = header.locateColumns(ticks);
    const scratchBytes = header.layOut({
      ticks: BYTES.tick * ticks.length,
      times: 8 * ticks.length,
      bidSizes: job.wants & WANTS.WHOLE_TICKS ? 8 * ticks.length : 0,
      stretches: BYTES.stretch * ticks.length,
      bidStretches: walkedCount > windowCount ? BYTES.stretch * ticks.length : 0,
      progress: BYTES.progress * pieceCount,
      watches: BYTES.watch * pieceCount * plan.watchers.length,
      values: BYTES.values * rowPlaces * windowCount,
      branches: rowPlaces * windowCount,
      bids: 8 * rowPlaces,
    });
    const doubles = {
      tallies: pieceCount * TALLY.DOUBLES,
      quoteBooksAfter: pieceCount * quoteBookLength(job.exchangeCount),
      sums: pieceCount * walkedCount * WINDOW_SUMS.DOUBLES,
      traces: job.wants & WANTS.TRACES ? ticks.length : 0,
      findings: findingRoom * FINDING.DOUBLES,
      ...(formulas?.outputs ?? { gates: 0, statesAfter: 0, pages: 0 }),
    };
    const output = transfers.array('output', header.layOut(doubles, 8, 8 * COUNTERS.DOUBLES));
    header.set({ findingRoom, taskCount, walkedCount, pageRoom: doubles.pages });
    const { input, restoredCount } = this.inputOf(job, runs, header, { pieces, tasks, ...formulas?.lists });
    const ringBytes = (BYTES.slot * job.rings.slots.length) / SLOT_FIELDS;
    if (formulas?.onCpu) output.set(formulas.onCpu.stepped.gates, header.startOf('gates'));
    const outputBuffer = formulas?.onCpu ? transfers.send('output', output) : transfers.endOf('output', output);
    this.frameBuffers = [
      transfers.send('input', input),
      transfers.reserve('scratch', scratchBytes),
      outputBuffer,
      // The host's pool has its own room to spare, and every ring is restored when that grows.
      transfers.reserve('ring', ringBytes, ringBytes),
    ];
    const rows = wantsRows ? newRowBytes(job.rowTicks.length, windowCount) : undefined;
    const picked = rows && newPickedBytes(job.rowTicks.length);
    const ofRows = [transfers.endOf('rows', rows ?? NO_BYTES), transfers.endOf('picked', picked ?? NO_BYTES)];
    const ofTicks = [transfers.send('columns', columns), transfers.send('ranks', bytesOf(ranks)), ...ofRows];

    const { GROUP_TICKS, SUM_PIECES, FOLLOW_TICKS, WALK_WINDOWS, GATHER_ROWS } = WALK_STEPS;
    const work = ticks.length;
    const isSmall = this.isCpu && work * walkedCount < TICKS_BEFORE_CORES;
    const take = (...all: { bit: number; items: number; work: number }[]): void => {
      const steps = all.filter(({ bit }) => bit !== 0);
      const asOne = { bit: steps.reduce((bits, { bit }) => bits | bit, 0), items: 1, work: 0 };
      for (const { bit, items, work } of isSmall ? [asOne] : steps)
        this.launch(this.kernels.walk_frame, items, work, ...ofTicks, uint(bit));
    };
    const isCut = pieceCount > runs.length;
    const followsWithWindows = this.isCpu && !isCut && !this.formulas?.kernel;
    const overTicks = [
      { bit: GROUP_TICKS, items: Math.max(work, restoredCount), work },
      { bit: isCut ? SUM_PIECES : 0, items: taskCount, work },
      { bit: followsWithWindows ? 0 : FOLLOW_TICKS, items: taskCount, work },
    ];
    const overWindows = [
      {
        bit: WALK_WINDOWS | (followsWithWindows ? FOLLOW_TICKS : 0),
        items: taskCount * walkedCount,
        work: work * walkedCount,
      },
      { bit: rows?.length ? GATHER_ROWS : 0, items: job.rowTicks.length, work: work * windowCount },
    ];
    if (this.formulas?.kernel && job.formulas) {
      take(...overTicks);
      // As with the rings, every history is restored when the host's pool grows.
      const pool = transfers.reserve('pool', job.formulas.pool.byteLength, job.formulas.pool.byteLength);
      this.launch(
        this.formulas.kernel,
        taskCount,
        FORMULA_WORK * work,
        pool,
        this.booksFor(taskCount, job.exchangeCount),
      );
      take(...overWindows);
    } else take(...overTicks, ...overWindows);
    for (const [at, bytes] of [rows, picked].entries()) if (bytes) transfers.receive(ofRows[at], bytes);
    transfers.receive(outputBuffer, output);
    if (isSmall) this.session.queue.poll(SMALL_FRAME_MS);
    await this.session.queue.finish();

    const listOf = (list: keyof typeof doubles, length = doubles[list]) =>
      structsIn(output.buffer, output.byteOffset + header.startOf(list), length);
    const counters = structsIn(output.buffer, output.byteOffset, COUNTERS.DOUBLES).words;
    const [findingCount, pageDoubles] = [counters[COUNTERS.findings], counters[COUNTERS.paged]];
    this.findingsPerTick = Math.max(0.9 * this.findingsPerTick, findingCount / ticks.length);
    const lackedPages = formulas && !this.formulas?.hadRoom(formulas, pageDoubles, ticks.length);
    if (findingCount > findingRoom || lackedPages) return this.walk(job, runs);
    const findings = listOf('findings', findingCount * FINDING.DOUBLES);
    const firstGate = header.startOf('gates');
    const stepped = formulas && {
      stamp: formulas.stamp,
      states: listOf('statesAfter').doubles,
      pages: listOf('pages', pageDoubles).doubles,
      gates: output.subarray(firstGate, firstGate + (plan.formulas?.gateCount ?? 0) * ticks.length),
    };
    return {
      runs,
      firstPieces,
      tallies: listOf('tallies'),
      quoteBooks: listOf('quoteBooksAfter').doubles,
      sums: listOf('sums'),
      findings: formulas?.onCpu ? joinStructs([formulas.onCpu.findings, findings]) : findings,
      rows,
      picked,
      traces: job.wants & WANTS.TRACES ? listOf('traces').doubles : undefined,
      stepped: formulas?.onCpu?.stepped ?? stepped,
    };
  }

  /**
   * Whether this device should do the look-up. Copying a large pool of positions over a bus would cost more than it
   * saves.
   */
  suits({ frame }: Job, { positions }: QuoteRequest): boolean {
    const mostBytes = Math.max(ALWAYS_SENT_BYTES, SENT_BYTES_PER_TICK * frame.ticks.length);
    return this.session.device.sharesHostMemory || positions.byteLength <= mostBytes;
  }

  async lookUp({ frame, exchangeCount }: Job, asked: QuoteRequest): Promise<QuoteReply> {
    const { transfers } = this;
    const { delaysUs, positions } = asked;
    const seriesCount = asked.series.length / seriesWordsOf(asked);
    const [items, firstSeries] = [seriesCount * delaysUs.length, ASKING.WORDS + 2 * delaysUs.length];
    const bytes = transfers.array('asked', 4 * (firstSeries + asked.series.length));
    const { doubles, words } = structsIn(bytes.buffer, bytes.byteOffset, bytes.length / 8);
    doubles[ASKING.maxQuoteAgeUs] = asked.maxQuoteAgeUs;
    words[ASKING.stepCount] = delaysUs.length;
    words[ASKING.seriesCount] = seriesCount;
    words[ASKING.taskItems] = this.isCpu ? Math.ceil(items / this.cpuTasks) : 1;
    words[ASKING.tasksTaken] = 0;
    doubles.set(delaysUs, ASKING.DOUBLES);
    words.set(asked.series, firstSeries);
    const [asking, pool] = [transfers.send('asked', bytes), transfers.send('positions', bytesOf(positions))];
    this.launch(
      this.kernels.look_up_quotes,
      items,
      frame.ticks.length,
      asking,
      pool,
      this.booksFor(items, exchangeCount),
    );
    transfers.receive(pool, bytesOf(positions));
    transfers.receive(asking, bytes);
    await this.session.queue.finish();
    return { series: words.subarray(firstSeries, firstSeries + asked.series.length), positions };
  }

  close(): void {
    // A build in progress still needs the context, which is then left to the garbage collector.
    if (this.formulas?.isBuilding) return;
    this.session.close(() => {
      this.transfers.release();
      for (const kernel of this.allKernels) kernel.release();
    });
  }

  private get allKernels(): Kernel[] {
    return [...Object.values(this.kernels), ...(this.formulas?.kernel ? [this.formulas.kernel] : [])];
  }

  /** A book for each work-item of a launch. */
  private booksFor(items: number, exchangeCount: number): DeviceBuffer {
    const count = this.isCpu ? this.cores : items + Math.max(this.groupSize, DEFAULT_GROUP_SIZE);
    return this.transfers.reserve('books', 8 * QUOTE.DOUBLES * (exchangeCount + BOOK_PADDING) * count);
  }

  private get isCpu(): boolean {
    return this.session.device.type === 'cpu';
  }

  private get cores(): number {
    return this.plan.lanes ?? this.session.device.computeUnits;
  }

  private get cpuTasks(): number {
    return TASKS_PER_CORE * this.cores;
  }

  /** On a CPU, a run is cut only if it is more than a core's share. */
  private pieceSizesFor(tickCount: number): PieceSizes {
    const share = Math.max(TICKS_BEFORE_CORES, tickCount / this.cores);
    return {
      pieceTicks: this.isCpu && this.info.precision === 'f64' ? share : SHORT_PIECE_TICKS,
      taskTicks: this.isCpu ? tickCount / this.cpuTasks : 0,
    };
  }

  private inputOf(
    job: Job,
    runs: Uint32Array,
    header: LaunchHeader,
    more: FormulaShare['lists'] & Record<'pieces' | 'tasks', Uint32Array>,
  ) {
    const { plan } = this;
    const { frame, schedule, exchanges, exchangeCount, quoteBooks, applies, rowTicks, wants } = job;
    const [calendar, rings] = [calendarOf(frame, schedule), this.rings.listsFor(job, runs)];
    const restoredCount = rings.restored.length / RESTORED.DOUBLES;
    this.planLists ??= planLists(plan, schedule);
    header.set({
      tickCount: frame.ticks.length,
      rowCount: rowTicks.length,
      windowCount: plan.windows.length,
      baseCount: job.rings.baseCount,
      watcherCount: plan.watchers.length,
      ruleCount: plan.watchedRules.length,
      periodCount: calendar.periods.length / PERIOD.DOUBLES,
      minTrades: plan.minTrades,
      isPercentGap: Number(plan.gapUnit === 'percent'),
      hasLateTicks: Number(frame.hasLateTicks),
      hasBars: Number(frame.ticks.bars !== undefined),
      exchangeCount,
      restoredCount,
      wants,
    });
    const lateTimes = frame.hasLateTicks ? { clocksUs: frame.clockUs, latestUs: frame.latestUs } : {};
    const ofJob = {
      runs: job.runs.doubles,
      exchanges,
      quoteBooks,
      applies,
      rowTicks,
      firstPlaces: frame.firstPlaces,
    };
    const lists = [this.planLists, calendar, ofJob, lateTimes, more, rings];
    return { input: header.pack(lists, (length) => this.transfers.array('input', length)), restoredCount };
  }

  /** `work` estimates the launch's cost, in ticks. */
  private launch(kernel: Kernel, items: number, work: number, ...more: KernelArgument[]): void {
    const cores = work < TICKS_BEFORE_CORES ? 1 : this.cores;
    // The tuned group size suits a few long-running work-items. With many work-items, a group must fill a warp.
    const groupSize = items < MANY_ITEMS ? this.groupSize : Math.max(this.groupSize, DEFAULT_GROUP_SIZE);
    const range = this.isCpu ? { global: cores, local: 1 } : { items: Math.max(1, items), groupSize };
    this.onLaunch(this.session.queue.launch(kernel, range, [...this.frameBuffers, ...more]));
  }
}

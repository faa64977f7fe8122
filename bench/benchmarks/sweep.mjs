import { againstFirst, backtestOf, marketFile, NINE_WINDOWS, race, tickwright, timed } from '../workload.mjs';

export const title = 'A sweep of 576 cells from Arrow, against the backtest of its nine windows, whole process';

const MOST_RATIO = 2;
const DEFAULT_GAP_BPS = 5;

export async function measure({ ticks, runs, device }) {
  const file = await marketFile(ticks, 'arrow');
  const backtest = backtestOf(file, NINE_WINDOWS, '--device', device);
  const { result: expected } = await timed(backtest);
  // The cells at the default rule's threshold have that rule's signals between them.
  function check({ cells }) {
    const ofRule = cells.filter(({ threshold }) => threshold === DEFAULT_GAP_BPS);
    const signals = ofRule.reduce((sum, cell) => sum + cell.signals, 0);
    if (cells.length !== 576 || signals !== expected.signals)
      throw new Error(`The sweep has ${cells.length} cells and ${signals} signals, and not ${expected.signals}.`);
  }
  const sweep = { name: 'Sweep', command: tickwright('sweep', file, '--device', device, '--json'), check };
  return againstFirst(await race(runs, [{ name: 'Backtest', command: backtest }, sweep]), MOST_RATIO);
}

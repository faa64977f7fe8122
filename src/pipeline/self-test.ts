import { generateMarket } from '../market/generator.js';
import type { EngineInfo } from '../market/rows.js';
import type { Device } from '../opencl/index.js';
import { messageOf } from '../support/errors.js';
import { Pipeline } from './pipeline.js';
import { resolvePlan } from './plan.js';

export interface TestResult {
  readonly precision: EngineInfo['precision'];
  readonly checked: number;
  readonly failure?: string;
}

/** Runs a small market on a device in each precision that it has, and has the CPU recompute every row, signal and exit. */
export async function testDevice(device: Device): Promise<TestResult[]> {
  const results: TestResult[] = [];
  for (const precision of device.hasFp64 ? (['f64', 'f32'] as const) : (['f32'] as const)) {
    const failures: string[] = [];
    let checked = 0;
    try {
      const options = {
        windows: [4, 256, '10s', 'session'],
        engine: 'opencl',
        check: 'all',
        device: device.index,
        precision,
        rules: [{ minGapBps: 1 }],
      } as const;
      const plan = resolvePlan({ ...options, onNotice: (notice) => failures.push(notice) }, { markouts: true });
      const pipeline = await Pipeline.open(plan);
      for (const ticks of generateMarket({ symbols: 64, ticks: 50_000, seed: 1 })) {
        const batch = await pipeline.process(ticks);
        checked += batch.checked;
        failures.push(
          ...batch.divergences
            .slice(0, 1)
            .map(({ kind, symbol, time }) => `a ${kind} divergence in ${symbol} at ${time}`),
        );
      }
      pipeline.close();
    } catch (error) {
      failures.push(messageOf(error));
    }
    results.push({ precision, checked, failure: failures[0] });
  }
  return results;
}

import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DeviceArrowScanner } from '../../src/files/columnar/device-arrow-scanner.js';
import { takeCensus } from '../../src/files/scan/device-census.js';
import { ScanDevice } from '../../src/files/scan/scan-device.js';
import { writeTicks } from '../../src/files/write-ticks.js';
import { backtest, generateMarket } from '../../src/index.js';
import { CensusTaker, SYMBOL_CENSUS } from '../../src/market/census.js';
import { ClockGuard } from '../../src/market/clock-guard.js';
import { firstTicks, TRADE } from '../../src/market/ticks.js';
import { seededRandom } from '../../src/support/random.js';
import { scratchFolder } from '../support/files.js';
import { expectWindows } from '../support/ticks.js';

async function scanDevice(cores) {
  const device = await ScanDevice.open({ options: {}, onNotice: expect.unreachable });
  await DeviceArrowScanner.build(device);
  vi.spyOn(device, 'cpuCores', 'get').mockReturnValue(cores);
  onTestFinished(() => device.close());
  return device;
}

/** So slow a market that its rare symbols often pause for over a minute. Some quotes are no offers, and a few ticks late. */
function slowBatches(seed) {
  const random = seededRandom(seed);
  const [all] = generateMarket({ symbols: 30, ticks: 16_000, seed, ticksPerSecond: 1 });
  for (let tick = 0; tick < all.length; tick++) {
    if (all.kind[tick] !== TRADE && random() < 0.4) all.size[tick] = 0;
    if (random() < 0.0003) all.timeUs[tick] -= 100e6 * random();
  }
  return Array.from({ length: 20 }, (_, part) => ({ ...all, ...firstTicks(all, 799, 800 * part) }));
}

test.each([1, 2, 5])(
  "a device's census in %i chunks is the host's, and leaves the guard as its own pass does",
  async (cores) => {
    const device = await scanDevice(cores);
    const taker = new CensusTaker();
    const [byCensus, byTicks] = [0, 1].map(() => new ClockGuard({ label: 'ticks', unit: 'row' }));
    const orders = new Set();
    const shared = ({ symbolIds, symbols, ranks, trades, isRising }) => {
      const fields = ['tickCount', 'firstTick', 'lastTick', 'sizedEnd', 'tradeCount'];
      const ofSymbol = (id) => [id, ...fields.map((field) => symbols[id * SYMBOL_CENSUS.WORDS + SYMBOL_CENSUS[field]])];
      return { symbols: [...symbolIds].map(ofSymbol), ranks: [...ranks], trades: [...trades], isRising };
    };
    for (const batch of slowBatches(cores)) {
      const census = await takeCensus(device, batch);
      expect(shared(census)).toEqual(shared(taker.take(batch, batch.symbols.length)));
      orders.add(census.isRising);
      byCensus.check({ ...batch, census }, Number);
      byTicks.check(batch, Number);
      expect(byCensus).toEqual(byTicks);
    }
    expect(orders.size).toBe(2);
  },
);

test("a large file's summary is the CPU engine's, with a late tick, a skipped one and the start of the range in its batches", async () => {
  const path = join(scratchFolder(), 'market.arrow');
  const market = [...generateMarket({ symbols: 50, ticks: 900_000, seed: 2 })];
  market[20].timeUs[5] -= 2e6;
  market[40].timeUs[5] -= 200e6;
  await writeTicks(market, path);
  const from = '2026-01-15T14:31:00Z';
  const run = vi.spyOn(ScanDevice.prototype, 'cpuCores', 'get');
  const [found, { windows, late, skipped, signals }] = [
    await backtest(path, { from }),
    await backtest(path, { from, engine: 'cpu' }),
  ];
  expect(run.mock.calls.length).toBeGreaterThan(2);
  expect(found).toMatchObject({ late, skipped, signals });
  expect({ late, skipped }).toEqual({ late: 1, skipped: { 'too-late': 1 } });
  expectWindows(found.windows, windows, 1e-12);
});

import { CENSUS_TRADE, type Census, SYMBOL_CENSUS } from '../../market/census.js';
import { TOO_LATE_US } from '../../market/lateness.js';
import type { TickBatch } from '../../market/ticks.js';
import { uint } from '../../opencl/index.js';
import { bytesOf } from '../../support/bytes.js';
import { borrowBuffer } from '../../support/spare-buffers.js';
import { structType } from '../../support/structs.js';
import type { ScanDevice } from './scan-device.js';

const NOTES = structType('CensusNotes', { words: ['hasFall', 'symbolCount', 'tradeCount'] });
/** Each chunk has a table of all symbols, which fewer ticks than this for each would not repay. */
const LEAST_TICKS_PER_SYMBOL = 4;

export const CENSUS_KERNELS = ['count_chunks', 'join_chunks', 'list_symbols', 'rank_chunks'];
export const CENSUS_DECLARATIONS = `#define JUMP_US ${TOO_LATE_US}\n${NOTES.declaration}${SYMBOL_CENSUS.declaration}${CENSUS_TRADE.declaration}`;

/** Undefined where the host would be faster, or the device has failed. */
export async function takeCensus(device: ScanDevice, batch: TickBatch): Promise<Census | undefined> {
  const { length, symbolId, kind, timeUs, price, size } = batch;
  const symbolCount = batch.symbols.length;
  const chunkCount = Math.min(device.cpuCores, Math.floor(length / (LEAST_TICKS_PER_SYMBOL * symbolCount)));
  if (!(chunkCount > 0)) return undefined;
  const ranksAt = NOTES.WORDS + (1 + chunkCount) * symbolCount * SYMBOL_CENSUS.WORDS;
  const tradesAt = ranksAt + 2 * Math.ceil((length + symbolCount) / 2);
  const wordCount = tradesAt + length * CENSUS_TRADE.WORDS;
  const words = new Uint32Array(borrowBuffer(4 * wordCount), 0, wordCount);
  const columns = [symbolId, kind, timeUs, price, size].map(bytesOf);
  const isTaken = await device.run(columns, bytesOf(words), (launch, buffers) => {
    const args = [...buffers, uint(length), uint(symbolCount), uint(chunkCount)];
    for (const name of CENSUS_KERNELS) launch(name, name === 'list_symbols' ? 1 : chunkCount, args);
  });
  if (!isTaken) return undefined;
  return {
    symbolId,
    symbolIds: words.subarray(ranksAt + length, ranksAt + length + words[NOTES.symbolCount]),
    symbols: words.subarray(NOTES.WORDS, NOTES.WORDS + symbolCount * SYMBOL_CENSUS.WORDS),
    ranks: words.subarray(ranksAt, ranksAt + length),
    trades: new Float64Array(words.buffer, 4 * tradesAt, words[NOTES.tradeCount] * CENSUS_TRADE.DOUBLES),
    isRising: words[NOTES.hasFall] === 0,
  };
}

import { availableParallelism } from 'node:os';
import { quoted } from '../market/errors.js';
import { SymbolTable } from '../market/symbols.js';
import type { TickBatch } from '../market/ticks.js';
import { Instruments } from './content/instruments.js';
import { ContentNotices } from './content/notices.js';
import { listInputs } from './inputs.js';
import type { Plan } from './layouts/plan.js';
import { readMerged, type SurveyListener } from './merge/read-merged.js';
import type { ReadOptions } from './options.js';
import { readInput } from './read-input.js';

/** Each batch costs some work for every symbol in it, and a round trip to the device. */
const BLOCK_BYTES = 6 << 20;
const DEFAULT_MAX_THREADS = 8;

/** The ticks of files, folders, zips, a journal, or `-` for standard input. Several are merged per symbol. */
export async function* readFiles(
  paths: readonly string[],
  options: ReadOptions & SurveyListener = {},
): AsyncGenerator<TickBatch> {
  const { onSource = () => {}, onProgress, onNotice = (notice) => console.error(notice) } = options;
  const inputs = await listInputs(paths, onNotice);
  const passes = inputs.length > 1 ? 2 : 1;
  const totalBytes = passes * inputs.reduce((sum, { sizeBytes = Number.NaN }) => sum + sizeBytes, 0);
  let readBytes = 0;
  const [instruments, notices] = [new Instruments(), new ContentNotices()];
  const shared = {
    options,
    symbols: new SymbolTable(),
    blockBytes: BLOCK_BYTES,
    threads: options.threads ?? Math.min(DEFAULT_MAX_THREADS, availableParallelism()),
    onSource,
    onPlan(plan: Plan): void {
      instruments.addFile(plan);
      notices.addFile(plan);
    },
    onListings: instruments.addListings.bind(instruments),
    onNotice,
    onRead(byteCount: number): void {
      readBytes += byteCount;
      onProgress?.(readBytes, Number.isNaN(totalBytes) ? undefined : totalBytes);
    },
  };
  const batches =
    inputs.length > 1
      ? readMerged(inputs, shared, options)
      : readInput(inputs[0], { ...shared, label: inputs[0].label });
  for await (const batch of batches) {
    notices.addBatch(batch);
    yield batch;
  }
  if ('journal' in inputs[0]) return;
  for (const notice of [...symbolNotices(shared.symbols.names, options), ...notices.list()]) onNotice(notice);
}

/** `--symbol` and `--symbols` are easily taken for each other, and a misspelt symbol would just be absent. */
function symbolNotices(found: readonly string[], { symbol, symbols = [] }: ReadOptions): string[] {
  const notices: string[] = [];
  if (symbol !== undefined && found.some((name) => name !== symbol)) {
    notices.push('--symbol only stands in for a missing symbol column; to keep one symbol of several, use --symbols.');
  }
  const names = new Set(found);
  const absent = symbols.filter((name) => !names.has(name));
  if (absent.length > 0) {
    const others = absent.length > 1 ? ` and ${absent.length - 1} more` : '';
    notices.push(`The input lacks ${quoted(absent[0])}${others} of --symbols; check the spelling and the case.`);
  }
  return notices;
}

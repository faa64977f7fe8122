import { on } from 'node:events';
import { type MessagePort, parentPort } from 'node:worker_threads';
import { InputError } from '../../market/errors.js';
import type { RowBatch } from '../../market/rows.js';
import type { TickBatch } from '../../market/ticks.js';
import { pulled } from '../../pipeline/pulled.js';
import { type PipelineOptions, runPipeline } from '../run-pipeline.js';
import type { Dealt, Reply } from './messages.js';

const port = parentPort as MessagePort;
const messages = on(port, 'message');
const nextMessage = async <T>(): Promise<T | null> => (await messages.next()).value?.[0];
const reply = (message: Reply): void => port.postMessage(message, 'buffer' in message ? [message.buffer] : []);

async function* dealtTicks(): AsyncGenerator<TickBatch> {
  const symbols: string[] = [];
  for (let dealt = await nextMessage<Dealt>(); dealt; dealt = await nextMessage<Dealt>()) {
    for (const name of dealt.newSymbols) symbols.push(name);
    yield { ...dealt.ticks, symbols, zone: dealt.zone, skipped: dealt.skipped };
  }
}

async function run(options: PipelineOptions): Promise<void> {
  const onNotice = (notice: string): void => reply({ notice });
  const onBatch = ({ ticks }: RowBatch): void => reply({ buffer: ticks.timeUs.buffer as ArrayBuffer });
  try {
    const own = { ...options, threads: 0, onNotice, onBatch };
    reply({ outcome: await runPipeline(pulled(dealtTicks), own, { ownsTicks: false }) });
  } catch (failure) {
    reply({ failure: failure as Error, isInputError: failure instanceof InputError });
  }
}

const options = await nextMessage<PipelineOptions>();
if (options) await run(options);
await messages.return?.();

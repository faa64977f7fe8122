import { on } from 'node:events';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { ByteSource } from '../byte-source.js';
import { ColumnReader } from './column-reader.js';
import { openTable } from './table.js';
import type { Assignment, ReadPart } from './table-crew.js';

const port = parentPort as MessagePort;
const messages = on(port, 'message');
const { format, path } = workerData;
const source = await ByteSource.ofFile(path, () => {});
const table = await openTable(format, source, path).finally(source.close);
const [{ dialect, first, stride }]: Assignment[] = (await messages.next()).value;
const reader = new ColumnReader(dialect);
let knownSymbols = 0;

for await (const part of table.parts(reader.used, (index) => index >= first && (index - first) % stride === 0)) {
  const batches = Array.from(reader.read(part, 0), (batch) => {
    const symbols = batch.symbols.slice(knownSymbols);
    knownSymbols += symbols.length;
    return { ...batch, symbols };
  });
  await messages.next();
  const reply: ReadPart = { rowCount: part.rowCount, batches };
  port.postMessage(
    reply,
    batches.map(({ timeUs }) => timeUs.buffer as ArrayBuffer),
  );
}
await table.close?.();
port.close();

import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { SymbolTable } from '../market/symbols.js';
import { InputError } from '../support/errors.js';
import { reasonOf } from '../support/system-errors.js';
import { afterDeletedTicks } from './deleted-ticks.js';
import {
  FORMAT_VERSION,
  isIntact,
  listSegments,
  MAGIC,
  payloadLength,
  RECORD_HEADER_BYTES,
  recordPosition,
  SEGMENT_HEADER_BYTES,
  segmentNameAfter,
  segmentNumber,
} from './format.js';
import { decodeRecord, type JournalBatch } from './record.js';
import { SymbolsRead } from './segment-symbols.js';

/** The end of the last segment, where a write was interrupted. */
export interface TornTail {
  readonly path: string;
  readonly intactBytes: number;
  readonly tornBytes: number;
}

export interface JournalReading {
  readonly symbols: SymbolTable;
  onTornTail(tail: TornTail): unknown;
  onRead?(byteCount: number): void;
}

/** A journal's batches as they were written, its segments joined. */
export async function* readJournal(folder: string, reading: JournalReading): AsyncGenerator<JournalBatch> {
  const names = await listSegments(folder);
  const batches = readSegments(folder, names, reading);
  yield* segmentNumber(names[0]) > 1 ? afterDeletedTicks(batches) : batches;
}

async function* readSegments(
  folder: string,
  names: readonly string[],
  reading: JournalReading,
): AsyncGenerator<JournalBatch> {
  for (const [index, name] of names.entries()) {
    if (index > 0 && name !== segmentNameAfter(names[index - 1])) {
      const missing = join(folder, segmentNameAfter(names[index - 1]));
      throw new InputError(`The journal lacks ${missing}; restore it, or move the segments before it away.`);
    }
    const path = join(folder, name);
    const bytes = await readFile(path).catch((error) => {
      throw new InputError(`Cannot read ${path}: ${reasonOf(error)}.`);
    });
    const symbols = new SymbolsRead(reading.symbols);
    let position = recordPosition(name, 0);
    let offset = hasHeader(bytes, path) ? SEGMENT_HEADER_BYTES : 0;
    for (let payload = offset > 0 && payloadAt(bytes, offset); payload; payload = payloadAt(bytes, offset)) {
      const record = decodeRecord(payload, symbols.names.length);
      if (!record) throw damaged(path, offset);
      const { newSymbols, ...batch } = record;
      symbols.renumber(batch, newSymbols);
      offset += RECORD_HEADER_BYTES + payload.length;
      reading.onRead?.(RECORD_HEADER_BYTES + payload.length);
      yield { ...batch, symbols: reading.symbols.names, timesChecked: true, position: ++position };
    }
    if (offset === bytes.length) continue;
    if (index < names.length - 1 || !isTorn(bytes.subarray(offset))) throw damaged(path, offset);
    await reading.onTornTail({ path, intactBytes: offset, tornBytes: bytes.length - offset });
  }
}

function damaged(path: string, offset: number): InputError {
  return new InputError(
    `${path} is damaged at byte ${offset}; restore it, or move it and the segments before it away.`,
  );
}

function hasHeader(bytes: Buffer, path: string): boolean {
  if (bytes.length < SEGMENT_HEADER_BYTES || bytes.toString('latin1', 0, MAGIC.length) !== MAGIC) return false;
  const version = bytes.readUInt32LE(MAGIC.length);
  if (version <= FORMAT_VERSION) return version > 0;
  throw new InputError(
    `${path} has journal format ${version}, and this Tickwright reads up to ${FORMAT_VERSION}; upgrade it.`,
  );
}

function payloadAt(bytes: Buffer, offset: number): Buffer | false {
  const start = offset + RECORD_HEADER_BYTES;
  const header = bytes.subarray(offset, start);
  const length = start <= bytes.length ? payloadLength(header) : undefined;
  if (length === undefined || start + length > bytes.length) return false;
  const payload = bytes.subarray(start, start + length);
  return isIntact(header, payload) && payload;
}

/** A crash leaves part of one record. A power cut may add zeros, where the file had grown but was not yet written. */
function isTorn(rest: Buffer): boolean {
  const writtenBytes = rest.findLastIndex((byte) => byte !== 0) + 1;
  return writtenBytes <= RECORD_HEADER_BYTES || writtenBytes <= RECORD_HEADER_BYTES + (payloadLength(rest) ?? 0);
}

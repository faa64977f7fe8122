import { closeSync, openSync, readSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { pickTicks } from '../../market/pick-ticks.js';
import { BYTES_PER_TICK, COLUMN_NAMES, type TickColumns, tickColumns } from '../../market/ticks.js';
import { bytesOf } from '../../support/bytes.js';
import { packWhole, unpackWhole } from '../../support/codecs.js';
import { returnBuffers } from '../../support/spare-buffers.js';
import { sortedByKey } from '../../support/stable-order.js';
import { companionName, firstMark, framed, isIntact, payloadLength, RECORD_HEADER_BYTES } from '../format.js';
import type { IndexedSegment, PickedTicks, RecordRange, SegmentSummary } from './indexed-segment.js';
import type { SegmentScan } from './segment-scan.js';

/*
 * An index is `TWSYMIDX` and its version (32 bits), and then records that are framed as a journal's: the summary, the
 * directory and the notes, in V8's serialization; and for each symbol its ticks, as `tickColumns` lays them out, in an
 * LZ4 block after their length (32 bits). There the column of symbol ids holds each tick's place in the segment, less
 * that of the tick before.
 */

const INDEX_VERSION = 1;
const FILE_HEADER = Buffer.concat([Buffer.from('TWSYMIDX'), bytesOf(Uint32Array.of(INDEX_VERSION))]);

interface Head {
  readonly summary: SegmentSummary;
  /** From the end of this record. The directory comes first. */
  readonly notesOffset: number;
  readonly ticksOffset: number;
}

interface Directory {
  readonly symbols: readonly string[];
  readonly tickCounts: Uint32Array;
  /** From `ticksOffset`. */
  readonly offsets: Float64Array;
  readonly stretches: readonly RecordRange[];
}

/** The index is absent, damaged, of another version or of another segment. It can be made again. */
export class UnusableIndex extends Error {
  constructor(readonly segment: string) {
    super(`The index of ${segment} cannot be read.`);
  }
}

/** Of a whole segment. It is not forced to disk: its checksums tell if a power cut has spoilt it. */
export function writeIndex(folder: string, scan: SegmentScan): void {
  const { symbols, stretches, columns, summary } = scan;
  const symbolId = columns.symbolId.subarray(0, summary.tickCount);
  const order = sortedByKey(
    symbolId.map((_, tick) => tick),
    symbolId,
    Math.max(1, symbols.length),
  );
  const [tickCounts, offsets] = [new Uint32Array(symbols.length), new Float64Array(symbols.length + 1)];
  for (let tick = 0; tick < symbolId.length; tick++) tickCounts[symbolId[tick]]++;
  let start = 0;
  const blocks = symbols.map((_, id) => {
    const places = order.subarray(start, start + tickCounts[id]);
    const own = pickTicks(columns, places);
    for (let at = 0; at < places.length; at++) own.symbolId[at] = places[at] - (at > 0 ? places[at - 1] : 0);
    const plain = new Uint8Array(own.timeUs.buffer, 0, own.length * BYTES_PER_TICK);
    const block = framed(Buffer.concat([bytesOf(Uint32Array.of(plain.length)), packWhole('lz4Block', plain)]));
    returnBuffers([own.timeUs]);
    start += own.length;
    offsets[id + 1] = offsets[id] + block.length;
    return block;
  });
  const directory = framed(serialize({ symbols, tickCounts, offsets, stretches } satisfies Directory));
  const notes = framed(serialize(scan.notes()));
  const head: Head = { summary, notesOffset: directory.length, ticksOffset: directory.length + notes.length };
  const draft = join(folder, companionName(scan.name, 'index.new'));
  writeFileSync(draft, Buffer.concat([FILE_HEADER, framed(serialize(head)), directory, notes, ...blocks]));
  renameSync(draft, join(folder, companionName(scan.name, 'index')));
}

/** It holds only the summary in memory. Its constructor and its methods throw an `UnusableIndex`. */
export class IndexFile implements IndexedSegment {
  readonly summary: SegmentSummary;
  private readonly path: string;
  private readonly head: Head;
  private readonly bodyOffset: number;

  constructor(
    folder: string,
    readonly name: string,
  ) {
    this.path = join(folder, companionName(name, 'index'));
    [this.head, this.bodyOffset] = this.read((file): [Head, number] => {
      if (!bytesAt(file, 0, FILE_HEADER.length).equals(FILE_HEADER)) throw new UnusableIndex(name);
      const payload = recordAt(file, FILE_HEADER.length);
      return [deserialize(payload), FILE_HEADER.length + RECORD_HEADER_BYTES + payload.length];
    });
    this.summary = this.head.summary;
    const { mark, sizeBytes } = this.summary;
    if (mark !== firstMark(folder, name) || sizeBytes !== statSync(join(folder, name)).size)
      throw new UnusableIndex(name);
  }

  countTicks(wanted: ReadonlySet<string>): number {
    const { symbols, tickCounts } = this.read((file) => this.directoryIn(file));
    return symbols.reduce((sum, name, id) => sum + (wanted.has(name) ? tickCounts[id] : 0), 0);
  }

  pickTicks(wanted: ReadonlySet<string> | undefined): PickedTicks {
    return this.read((file) => {
      const { symbols, tickCounts, offsets, stretches } = this.directoryIn(file);
      const ids = [...symbols.keys()].filter((id) => wanted?.has(symbols[id]) ?? true);
      const parts = ids.map((id) =>
        symbolTicks(recordAt(file, this.bodyOffset + this.head.ticksOffset + offsets[id]), id, tickCounts[id]),
      );
      return { ...(parts.length === 1 ? parts[0] : merged(parts, this.summary.tickCount)), symbols, stretches };
    });
  }

  notes(): readonly unknown[] {
    return this.read((file) => deserialize(recordAt(file, this.bodyOffset + this.head.notesOffset)));
  }

  private directoryIn(file: number): Directory {
    return deserialize(recordAt(file, this.bodyOffset));
  }

  private read<Result>(use: (file: number) => Result): Result {
    let file: number | undefined;
    try {
      file = openSync(this.path, 'r');
      return use(file);
    } catch {
      throw new UnusableIndex(this.name);
    } finally {
      if (file !== undefined) closeSync(file);
    }
  }
}

function bytesAt(file: number, offset: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafeSlow(length);
  if (readSync(file, bytes, 0, length, offset) < length) throw new RangeError('The index is cut short.');
  return bytes;
}

function recordAt(file: number, offset: number): Buffer {
  const header = bytesAt(file, offset, RECORD_HEADER_BYTES);
  const payload = bytesAt(file, offset + RECORD_HEADER_BYTES, payloadLength(header) ?? 0);
  if (payload.length === 0 || !isIntact(header, payload)) throw new RangeError('The index is damaged.');
  return payload;
}

type PlacedTicks = TickColumns & Pick<PickedTicks, 'places'>;

function symbolTicks(block: Buffer, id: number, length: number): PlacedTicks {
  const { buffer, byteOffset } = unpackWhole('lz4Block', block.subarray(4), block.readUInt32LE()).slice();
  const [ticks, places] = [tickColumns(length, buffer, byteOffset), new Uint32Array(length)];
  for (let at = 0, place = 0; at < length; at++) {
    place += ticks.symbolId[at];
    places[at] = place;
  }
  ticks.symbolId.fill(id);
  return { ...ticks, places };
}

function merged(parts: readonly PlacedTicks[], placeCount: number): PlacedTicks {
  const all = tickColumns(parts.reduce((sum, { length }) => sum + length, 0));
  const places = new Uint32Array(all.length);
  let start = 0;
  for (const part of parts) {
    for (const name of COLUMN_NAMES) all[name].set(part[name], start);
    places.set(part.places, start);
    start += part.length;
  }
  const order = sortedByKey(
    places.map((_, at) => at),
    places,
    Math.max(1, placeCount),
  );
  return { ...pickTicks(all, order), places: order.map((at) => places[at]) };
}

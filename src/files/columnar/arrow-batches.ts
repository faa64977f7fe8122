import type * as Arrow from 'apache-arrow';
import { unpackWhole } from '../../support/codecs.js';
import type { ByteSource } from '../byte-source.js';
import { ARROW_CODECS, PREFIX_BYTES } from './arrow-codecs.js';
import { arrow } from './arrow-library.js';
import type { Selection } from './table.js';

// The library unpacks streams and dictionaries.
for (const [type, codec] of ARROW_CODECS.entries())
  arrow.compressionRegistry.set(type, {
    decode(bytes) {
      // It passes over the unpacked length, which lies just before.
      const length = new DataView(bytes.buffer).getBigInt64(bytes.byteOffset - PREFIX_BYTES, true);
      return unpackWhole(codec, bytes, Number(length)).slice();
    },
  });

/** Record batches that were read together. Nothing may read them once `memory` has been returned. */
export interface Joined {
  readonly recordBatches: readonly { readonly data: Pick<Arrow.Data, 'children'>; readonly numRows: number }[];
  readonly memory?: Uint8Array;
}

export interface Batches {
  readonly schema: Arrow.Schema;
  /** Unknown for a stream, whose batches cannot be skipped or joined. */
  readonly count?: number;
  read(selection: Selection): AsyncGenerator<Joined>;
  close?(): Promise<void>;
}

/** If it holds Arrow's file format, the library has to buffer all of it. */
export async function batchesOfStream(source: ByteSource): Promise<Batches> {
  const reader = await (await arrow.RecordBatchReader.from(source.chunks())).open();
  return {
    schema: reader.schema,
    async *read() {
      for await (const batch of reader) yield { recordBatches: [batch] };
    },
  };
}

import { ByteBuilder } from './byte-builder.js';
import { type EncodedPart, type FileFormat, type Format, fileFormat } from './file-format.js';
import type { Schema, TextValues } from './table.js';

export interface FileKind {
  readonly format: Format;
  readonly schema: Schema;
  readonly zone?: string;
}

/** A part's rows, and room for its bytes. All of it is shared memory, and is used again for later parts. */
export interface Slot {
  length: number;
  /** Numbers, or the ids of texts. */
  readonly columns: readonly (Float64Array | Uint32Array)[];
  readonly output: ArrayBufferLike;
}

export interface Encoded extends EncodedPart {
  /** The slot's output, or a larger one that took its place. */
  readonly output: ArrayBufferLike;
}

/** By column. One of numbers has none. */
export type Texts = readonly TextValues['texts'][];

export function encodeSlot(format: FileFormat, { length, columns, output }: Slot, texts: Texts): Encoded {
  const room = new ByteBuilder(output);
  const filled = columns.map((values, position) =>
    values instanceof Float64Array
      ? values.subarray(0, length)
      : { ids: values.subarray(0, length), texts: texts[position] },
  );
  const { pieces, part } = format.encodePart({ length, columns: filled }, room);
  return { pieces, part, output: room.content.buffer };
}

/** What a worker thread offers. It is told each text only once. */
export function partEncoder() {
  let opening: Promise<FileFormat> | undefined;
  const texts: (string | null)[][] = [];
  return {
    async encode({ format, schema, zone }: FileKind, slot: Slot, newTexts: Texts): Promise<Encoded> {
      for (const [position, added] of newTexts.entries()) {
        texts[position] ??= [];
        for (const text of added) texts[position].push(text);
      }
      opening ??= fileFormat(format, schema, zone);
      return encodeSlot(await opening, slot, texts);
    },
  };
}

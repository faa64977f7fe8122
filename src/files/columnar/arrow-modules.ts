import { createRequire } from 'node:module';
import type * as Flatbuffers from 'flatbuffers';

/** Loads apache-arrow, a part of it, or its flatbuffers. As CommonJS they load in half the time. */
export const loadArrowModule = createRequire(createRequire(import.meta.url).resolve('apache-arrow'));

// The library believes the length of each list in a file's metadata, so one damaged byte could take all memory.
const { prototype: metadata } = (loadArrowModule('flatbuffers') as typeof Flatbuffers).ByteBuffer;
const statedLength = metadata.__vector_len;
metadata.__vector_len = function (offset) {
  const length = statedLength.call(this, offset);
  if (length > this.capacity()) throw new Error('its metadata is damaged');
  return length;
};

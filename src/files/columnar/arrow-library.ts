import type * as Arrow from 'apache-arrow';
import type * as Loaders from 'apache-arrow/visitor/vectorloader';
import { loadArrowModule } from './arrow-modules.js';

export const arrow = loadArrowModule('apache-arrow') as typeof Arrow;
export const { VectorLoader } = loadArrowModule('apache-arrow/visitor/vectorloader') as typeof Loaders;

// A column says how many buffers it has. The library would take billions from a compressed batch that has a few.
const loader = VectorLoader.prototype as unknown as { nextBufferRange(): unknown };
const { nextBufferRange } = loader;
loader.nextBufferRange = function () {
  const range = nextBufferRange.call(this);
  if (!range) throw new Error('a batch lacks a buffer');
  return range;
};

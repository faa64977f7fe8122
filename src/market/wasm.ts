import { readFileSync } from 'node:fs';
import { COLUMN_NAMES, type TickColumns, tickColumns } from './ticks.js';

/** They are built files, which this names from the source too. */
const FOLDER = new URL('../../dist/wasm/', import.meta.url);

/** A number that a module exports, such as an address. */
export interface Exported {
  readonly value: number;
}

/** Node's types leave WebAssembly to those of the browser. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { exports: unknown };
};

interface Common {
  readonly memory: { readonly buffer: ArrayBuffer };
  readonly TILE: Exported;
  readonly TICKS: Exported;
}

const modules = new Map<string, object>();

/** Copies the columns that the loops read, which are all but the bids' sizes. */
export function copyForLoops(from: TickColumns, start: number, end: number, into: TickColumns, at: number): void {
  for (const name of COLUMN_NAMES) if (name !== 'bidSize') into[name].set(from[name].subarray(start, end), at);
}

/** An instance of one of the loops in wasm/, which work through a batch a tile at a time. */
export class Wasm<Exports> {
  readonly exports: Exports & Common;
  readonly tileLength: number;
  private views: { readonly doubles: Float64Array; readonly ticks: TickColumns } | undefined;

  constructor(name: string, imports: Record<string, (...args: number[]) => unknown>) {
    const module = modules.get(name) ?? new WebAssembly.Module(readFileSync(new URL(`${name}.wasm`, FOLDER)));
    modules.set(name, module);
    this.exports = new WebAssembly.Instance(module, { [name]: imports }).exports as Exports & Common;
    this.tileLength = this.exports.TILE.value;
  }

  /** A call may grow the memory, which empties this and every view of it. */
  get buffer(): ArrayBuffer {
    return this.exports.memory.buffer;
  }

  get doubles(): Float64Array {
    return this.currentViews().doubles;
  }

  get ticks(): TickColumns {
    return this.currentViews().ticks;
  }

  /** Copies each tile of `source` in, and calls `work` with its length. */
  forEachTile(source: TickColumns, work: (length: number) => void): void {
    for (let start = 0; start < source.length; start += this.tileLength) {
      const end = Math.min(source.length, start + this.tileLength);
      copyForLoops(source, start, end, this.ticks, 0);
      work(end - start);
    }
  }

  private currentViews(): NonNullable<typeof this.views> {
    if (!this.views?.doubles.length) {
      const { buffer } = this;
      this.views = {
        doubles: new Float64Array(buffer),
        ticks: tickColumns(this.tileLength, buffer, this.exports.TICKS.value),
      };
    }
    return this.views;
  }
}

import { type TickBatch, type TickColumns, tickColumns } from '../../market/ticks.js';
import { copyForLoops, Wasm } from '../../market/wasm.js';

/** One lane's symbols, which it numbers from zero, and the ticks that are waiting for it. */
export interface Hand {
  readonly symbols: string[];
  readonly ticks: TickColumns;
  length: number;
}

interface Module {
  begin(lanes: number): void;
  tileOf(lane: number): number;
  lengthOf(lane: number): number;
  seat(symbolId: number, lane: number, idInLane: number): void;
  deal(length: number): void;
}

/** Gives each symbol a lane for good, and each lane its symbols' ticks in their order, with wasm/dealer.ts. */
export class Dealer {
  private readonly wasm = new Wasm<Module>('dealer', {});
  /** Each lane's ticks so far. */
  private readonly loads: number[];
  private readonly isSeated: boolean[] = [];
  private seatedSymbols = 0;

  constructor(private readonly hands: readonly Hand[]) {
    this.wasm.exports.begin(hands.length);
    this.loads = hands.map(() => 0);
  }

  /** The batch's new symbols go, busiest first, to the lane that has had the fewest ticks. */
  seatSymbols({ symbols, symbolId }: TickBatch): void {
    if (this.seatedSymbols === symbols.length) return;
    const { isSeated } = this;
    while (isSeated.length < symbols.length) isSeated.push(false);
    const newTicks = new Map<number, number>();
    for (const id of symbolId) if (!isSeated[id]) newTicks.set(id, (newTicks.get(id) ?? 0) + 1);
    const loads = [...this.loads];
    for (const [id, ticks] of [...newTicks].sort(([, a], [, b]) => b - a)) {
      const lane = loads.indexOf(Math.min(...loads));
      loads[lane] += ticks;
      isSeated[id] = true;
      this.wasm.exports.seat(id, lane, this.hands[lane].symbols.push(symbols[id]) - 1);
    }
    this.seatedSymbols += newTicks.size;
  }

  /** Each hand must have room for all of these ticks. */
  deal(ticks: TickColumns): void {
    const { wasm, hands, loads } = this;
    const { tileOf, lengthOf, deal } = wasm.exports;
    const tiles = hands.map((_, lane) => tickColumns(wasm.tileLength, wasm.buffer, tileOf(lane)));
    wasm.forEachTile(ticks, (length) => {
      deal(length);
      hands.forEach((hand, lane) => {
        copyForLoops(tiles[lane], 0, lengthOf(lane), hand.ticks, hand.length);
        hand.length += lengthOf(lane);
        loads[lane] += lengthOf(lane);
      });
    });
  }
}

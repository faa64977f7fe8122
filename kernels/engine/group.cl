// The second half of a stable counting sort. The host has already ranked each tick among those of its symbol.

#define COLUMN(type, name) ((global const type *)(columns + frame->launch.name))
#define PLACE_OF(tick) (INPUT(uint, firstPlaces)[COLUMN(uint, symbolColumn)[tick]] + ranks[tick])
#define PREFETCHED_TICKS 24

INLINE void group_ticks(const Frame *frame, global const uchar *columns, global const uint *ranks) {
  if (get_global_id(0) == 0) *COUNTERS = (Counters){0};

  FOR_SHARE_OF(at, frame->launch.restoredCount) {
    global const Restored *restored = INPUT(Restored, restored) + at;
    frame->ring[restored->slot] = (Slot){{{restored->low, restored->high}, restored->volume}, to_whole(restored->timeUs)};
  }

  FOR_SHARE_OF(index, frame->launch.tickCount) {
    const uchar given = COLUMN(uchar, kindColumn)[index];
    const Bits size = COLUMN(Bits, sizeColumn)[index], bid = COLUMN(Bits, bidColumn)[index];
    long latestUs = to_whole(COLUMN(Bits, timeColumn)[index]);
    uchar kind = IS_QUOTE | (size << 1 != 0) * HAS_OFFER | (bid << 1 != 0) * HAS_BID | (given >= NO_QUOTE) * IS_WITHDRAWAL;
    if (frame->launch.hasLateTicks) {
      kind |= (latestUs < to_whole(INPUT(Bits, clocksUs)[index]) - OLD_QUOTE_US) * IS_OLD;
      latestUs = to_whole(INPUT(Bits, latestUs)[index]);
    }
    const uint place = PLACE_OF(index), ahead = PLACE_OF(min(index + PREFETCHED_TICKS, frame->launch.tickCount - 1));
    PREFETCH(&SCRATCH(Tick, ticks)[ahead].index);
    PREFETCH(SCRATCH(long, times) + ahead);
    global Tick *tick = SCRATCH(Tick, ticks) + place;
    tick->latestUs = SCRATCH(long, times)[place] = latestUs;
    tick->price = COLUMN(Bits, priceColumn)[index];
    tick->size = size;
    tick->bid = bid;
    tick->index = index;
    tick->kind = kind * (given != TRADE);
    tick->exchange = INPUT(uchar, exchanges)[COLUMN(uchar, exchangeColumn)[index]];
    if (frame->launch.wants & WANTS_TRACES) OUTPUT(Bits, traces)[index] = 0;
    if (!(frame->launch.wants & WANTS_WHOLE_TICKS)) continue;
    tick->side = COLUMN(char, sideColumn)[index];
    SCRATCH(Bits, bidSizes)[place] = COLUMN(Bits, bidSizeColumn)[index];
  }
}

// `picked` has a column each of the rows' times, asks, sizes and symbols. A trade's row has zeros for its offer.
INLINE void pick_ticks(const Frame *frame, global const uchar *columns, global Bits *picked) {
  const size_t rowCount = frame->launch.rowCount;
  FOR_SHARE_OF(row, rowCount) {
    const uint tick = INPUT(uint, rowTicks)[row];
    const Bits ofOffer = -(Bits)(COLUMN(uchar, kindColumn)[tick] != TRADE);
    picked[row] = COLUMN(Bits, timeColumn)[tick];
    picked[rowCount + row] = COLUMN(Bits, priceColumn)[tick] & ofOffer;
    picked[2 * rowCount + row] = COLUMN(Bits, sizeColumn)[tick] & ofOffer;
    ((global uint *)(picked + 3 * rowCount))[row] = COLUMN(uint, symbolColumn)[tick];
  }
}

// `rows` has a column of bids, then for each window one of VWAPs, gaps and indexes, then for each one of branches.
INLINE void gather_rows(const Frame *frame, global const uchar *columns, global const uint *ranks, global Bits *rows) {
  const size_t rowCount = frame->launch.rowCount, tickCount = frame->launch.tickCount;
  global uchar *branches = (global uchar *)(rows + (1 + 3 * frame->launch.windowCount) * rowCount);
  for (uint window = 0; window < frame->launch.windowCount; window++) {
    global Bits *own = rows + (1 + 3 * window) * rowCount;
    FOR_SHARE_OF(row, rowCount) {
      const uint place = PLACE_OF(INPUT(uint, rowTicks)[row]);
      const uint ahead = PLACE_OF(INPUT(uint, rowTicks)[min(row + PREFETCHED_TICKS, frame->launch.rowCount - 1)]);
      PREFETCH(&SCRATCH(Values, values)[window * tickCount + ahead].index);
      PREFETCH(SCRATCH(Bits, bids) + ahead);
      const Values values = SCRATCH(Values, values)[window * tickCount + place];
      if (window == 0) rows[row] = SCRATCH(Bits, bids)[place];
      own[row] = values.vwap;
      own[rowCount + row] = values.gapBps;
      own[2 * rowCount + row] = values.index;
      branches[window * rowCount + row] = SCRATCH(uchar, branches)[window * tickCount + place];
    }
  }
}

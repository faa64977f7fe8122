// The sweep's first two stages: running totals of each piece's trades, and then each row's level. The thresholds
// rise, so one small number says which of them a row meets.

constant double UNITS[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12};

// Exact below 1e15, to which the host holds every symbol that it sends.
ulong units_of(double value, uint scale) { return (long)(value * UNITS[scale] + 0.5); }

kernel void total_trades(uint pieceCount, global const Piece *pieces, global const double2 *trades, global Totals *totals) {
  if (get_global_id(0) >= pieceCount) return;
  const Piece piece = pieces[get_global_id(0)];
  Totals total = {{0, 0}, 0};
  totals[piece.tradeOffset] = total;
  for (uint at = piece.tradeOffset; at < piece.tradeOffset + piece.tradeCount; at++) {
    // Each piece before this one has one more total than trades.
    const double2 trade = trades[at - get_global_id(0)];
    const ulong size = units_of(trade.y, piece.sizeScale);
    total = totals_add(total, (Totals){wide_product(units_of(trade.x, piece.priceScale), size), size});
    totals[at + 1] = total;
  }
}

// Whether a * x >= b * y, in 192 bits.
bool product_reaches(Wide a, ulong x, Wide b, ulong y) {
  const Wide left = wide_add(wide_product(a.high, x), (Wide){mul_hi(a.low, x), 0});
  const Wide right = wide_add(wide_product(b.high, y), (Wide){mul_hi(b.low, y), 0});
  return left.high != right.high ? left.high > right.high : left.low != right.low ? left.low > right.low : a.low * x >= b.low * y;
}

// Cent prices put a gap exactly on a round threshold all the time, so a close call is decided on integers.
bool reaches_gap(double gapBps, Wide excess, Wide notionalAtAsk, Threshold least) {
  if (fabs(gapBps - least.value) > 1e-13 * least.value) return gapBps > least.value;
  return product_reaches(excess, 10000000000000000UL, notionalAtAsk, least.picoBps);
}

// `thresholds` ends in the one condition that is not swept: the least index, or the least gap.
uchar level_of(Wide excess, Wide notionalAtAsk, global const Quote *quote, global const Threshold *thresholds) {
  const double share = wide_to_real(excess) / wide_to_real(notionalAtAsk), gapBps = 10000 * share;
  const Threshold other = thresholds[THRESHOLDS];
  double index = 0;
  if (BY_INDEX || other.value > 0) {
    const double root = exp(share * (PERCENT_GAP ? 100 : quote->ask) / 2);
    index = quote->askSize * root * root;
  }
  if (BY_INDEX ? !reaches_gap(gapBps, excess, notionalAtAsk, other) : index < other.value) return 0;

  // The search is generous by a hair, and the close call, if there is one, is settled after it.
  const double generous = BY_INDEX ? index : gapBps * (1 + 2e-13);
  uint level = 0;
#pragma unroll
  for (uint step = 128; step > 0; step /= 2) {
    if (step <= THRESHOLDS) level += step * ((level + step <= THRESHOLDS) & (thresholds[min(level + step, (uint)THRESHOLDS) - 1].value <= generous));
  }
  while (!BY_INDEX && level > 0 && !reaches_gap(gapBps, excess, notionalAtAsk, thresholds[level - 1])) level--;
  return level;
}

// A window is its length in trades, or zero and its column in `spans`.
kernel void find_levels(global const Segment *segments, global const Piece *pieces, global const Quote *quotes,
                        global const Totals *totals, global const uint2 *windows, global const uint *spans,
                        uint spanColumns, global const Threshold *thresholds, uint minTrades, uint allowPartial,
                        uint windowCount, uint quoteCount, global uchar *levels) {
  const Segment segment = segments[get_group_id(0)];
  const Piece piece = pieces[segment.piece];
  for (uint at = segment.start + get_local_id(0); at < segment.end; at += LANES) {
    global const Quote *quote = quotes + at;
    global const Totals *after = totals + piece.tradeOffset + (quote->tradesBefore - piece.firstTrade);
    const ulong askUnits = units_of(quote->ask, piece.priceScale);
    for (uint window = 0; window < windowCount; window++) {
      const uint length = windows[window].x;
      // The top bit of a span marks a partial window.
      const uint marked = length > 0 ? min(length, quote->tradesBefore) : spans[at * spanColumns + windows[window].y];
      const uint span = marked & INT_MAX;
      uchar level = 0;
      if ((quote->flags & NEWS) && span >= minTrades) {
        const Totals sums = totals_subtract(*after, *(after - span));
        const Wide notionalAtAsk = wide_product(askUnits, sums.volume);
        const Wide excess = wide_subtract(sums.notional, notionalAtAsk);
        if (((long)excess.high < 0) | ((excess.high | excess.low) == 0)) level = ENDS_EPISODE;
        else if (quote->isEligible && (allowPartial || (span >= length && span == marked))) level = level_of(excess, notionalAtAsk, quote, thresholds);
      }
      levels[window * quoteCount + at] = level;
    }
  }
}

// Turns each symbol's uploaded trades into running totals in its ring. Slot n holds the totals of the trades
// before trade n. Integer addition gives the same bits in any order, so the result does not depend on the cuts.
//
// On a CPU one work-item walks all of a symbol's trades. On a GPU a busy symbol would leave most of the chip idle,
// so its trades are cut into pieces, with a work-group each:
//   1. sum_pieces adds up each piece;
//   2. append_trades adds up the sums of the pieces before its own, and scans its piece: each work-item runs
//      through ITEM_TRADES trades, the group scans the items' sums, and the totals pass through local memory, so
//      that neighbouring work-items write neighbouring words.

// A price and a size, which are zero from `end` on.
INLINE ulong2 trade_at(global const Decimal *trades, global const Run *run, uint trade, uint end) {
  return trade < end ? ((global const ulong2 *)trades)[run->uploadOffset + trade] : (ulong2)0;
}

INLINE Totals totals_of(ulong2 priceAndSize, global const Run *run) {
  const ulong size = to_units(priceAndSize.y, run->sizeScale);
  return (Totals){wide_product(to_units(priceAndSize.x, run->symbol.priceScale), size), size};
}

// Leaves in sums[i] the sum of the first i + 1 work-items' values, and returns the sum of all.
Totals scan_group(local Totals *sums, Totals value) {
  const uint item = get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  sums[item] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint distance = 1; distance < SCAN_GROUP_SIZE; distance *= 2) {
    if (item >= distance) value = totals_add(value, sums[item - distance]);
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[item] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  return sums[SCAN_GROUP_SIZE - 1];
}

kernel __attribute__((reqd_work_group_size(SCAN_GROUP_SIZE, 1, 1)))
void sum_pieces(Layout layout, global const ulong *restrict input, global Totals *restrict pieceSums) {
  local Totals sums[SCAN_GROUP_SIZE];
  if (get_group_id(0) >= layout.pieceCount) return;
  global const Run *run = LIST(Run, runs) + LIST(uint, pieces)[get_group_id(0)];
  const uint2 piece = piece_of(run, layout.pieceTrades);
  // No piece comes after a run's last, so its sum is never used.
  if (piece.y == run->uploadCount) return;
  // All reads come before any arithmetic, so that they are under way together.
  ulong2 trades[ITEM_TRADES];
  for (uint step = 0; step < ITEM_TRADES; step++)
    trades[step] = trade_at(LIST(Decimal, trades), run, piece.x + step * SCAN_GROUP_SIZE + get_local_id(0), piece.y);
  Totals sum = {{0, 0}, 0};
  for (uint step = 0; step < ITEM_TRADES; step++) sum = totals_add(sum, totals_of(trades[step], run));
  sum = scan_group(sums, sum);
  if (get_local_id(0) == 0) pieceSums[get_group_id(0)] = sum;
}

kernel __attribute__((reqd_work_group_size(SCAN_GROUP_SIZE, 1, 1)))
void append_trades(Layout layout, global const ulong *restrict input, global const Totals *restrict pieceSums,
                   global Symbol *restrict symbols, global Totals *restrict ring) {
  if (get_group_id(0) >= layout.pieceCount) return;
  global const Run *run = LIST(Run, runs) + LIST(uint, pieces)[get_group_id(0)];
  const Symbol symbol = run->symbol;
  const uint2 piece = piece_of(run, layout.pieceTrades);
  const uint item = get_local_id(0);
  Totals total = run->beforeUpload;
  if (piece.x == 0 && item == 0) {
    symbols[run->symbolId] = symbol;
    if (symbol.priceScale != OFF_DEVICE) ring[slot_of(symbol, run->firstUploaded)] = total;
  }

#if ON_CPU
  for (uint trade = piece.x; trade < piece.y; trade++) {
    total = totals_add(total, totals_of(trade_at(LIST(Decimal, trades), run, trade, piece.y), run));
    ring[slot_of(symbol, run->firstUploaded + trade + 1)] = total;
  }
#else
  if (piece.x == piece.y) return;
  const uint first = item * ITEM_TRADES;
  ulong2 trades[ITEM_TRADES];
  for (uint step = 0; step < ITEM_TRADES; step++)
    trades[step] = trade_at(LIST(Decimal, trades), run, piece.x + first + step, piece.y);
  Totals earlier = {{0, 0}, 0};
  for (uint other = run->firstPiece + item; other < get_group_id(0); other += SCAN_GROUP_SIZE)
    earlier = totals_add(earlier, pieceSums[other]);

  local Totals sums[SCAN_GROUP_SIZE], totals[ITEM_TRADES * SCAN_GROUP_SIZE];
  Totals sum = {{0, 0}, 0};
  for (uint step = 0; step < ITEM_TRADES; step++)
    totals[first + step] = sum = totals_add(sum, totals_of(trades[step], run));
  total = totals_add(total, scan_group(sums, earlier));
  scan_group(sums, sum);
  const Totals before = totals_add(total, totals_subtract(sums[item], sum));
  for (uint step = 0; step < ITEM_TRADES; step++) totals[first + step] = totals_add(before, totals[first + step]);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint word = item; word < 3 * (piece.y - piece.x); word += SCAN_GROUP_SIZE) {
    global Totals *slot = ring + slot_of(symbol, run->firstUploaded + piece.x + word / 3 + 1);
    ((global ulong *)slot)[word % 3] = ((local ulong *)totals)[word];
  }
#endif
}

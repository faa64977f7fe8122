// The textbook kernel: add up each window in floats, divide, and compare floats. Its cost grows with the
// window, and it takes the wrong branch near a tie. It is the baseline, and shows what the cross-check catches.

// The ring holds the trades themselves, so there are no sums of pieces to use.
kernel __attribute__((reqd_work_group_size(SCAN_GROUP_SIZE, 1, 1)))
void append_trades(Layout layout, global const ulong *restrict input, global const Totals *restrict pieceSums,
                   global Symbol *restrict symbols, global real2 *restrict ring) {
  if (get_group_id(0) >= layout.pieceCount) return;
  global const Run *run = LIST(Run, runs) + LIST(uint, pieces)[get_group_id(0)];
  const uint2 piece = piece_of(run, layout.pieceTrades);
  if (piece.x == 0 && get_local_id(0) == 0) symbols[run->symbolId] = run->symbol;
  for (uint trade = piece.x + get_local_id(0); trade < piece.y; trade += SCAN_GROUP_SIZE) {
    global const Decimal *priceAndSize = LIST(Decimal, trades) + 2 * (size_t)(run->uploadOffset + trade);
    ring[slot_of(run->symbol, run->firstUploaded + trade)] = (real2)(to_real(priceAndSize[0]), to_real(priceAndSize[1]));
  }
}

kernel void evaluate(Layout layout, uint firstRow, uint endRow, global const ulong *restrict input,
                     global const Symbol *restrict symbols, global const real2 *restrict ring,
                     global uchar *restrict results) {
  const uint row = firstRow + get_global_id(0);
  if (row >= endRow) return;
  const Symbol symbol = symbols[LIST(uint, symbolIds)[row]];
  const uint newTrades = LIST(uint, newTrades)[row];
  const real ask = to_real(LIST(Decimal, asks)[row]);
  const real askSize = to_real(LIST(Decimal, askSizes)[row]);
  const uint end = symbol.firstNew + newTrades;
  Cursor cursor = cursor_at(results, layout.windowCount, layout.columnLength, row);

  for (uint index = 0; index < layout.windowCount; index++) {
    const uint span = span_of(LIST(Window, windows)[index], symbol, newTrades, LIST(uint, spans), row, layout.rowCount);
    uchar branch = NO_ROW;
    real vwap = 0;
    if (span >= layout.minTrades) {
      real notional = 0;
      real volume = 0;
      for (uint trade = end - span; trade != end; trade++) {
        const real2 priceAndSize = ring[slot_of(symbol, trade)];
        notional += priceAndSize.x * priceAndSize.y;
        volume += priceAndSize.y;
      }
      vwap = notional / volume;
      branch = ask == 0 ? TRADE_ROW : vwap > ask ? BRANCH_EXP : BRANCH_ZERO;
    }
    cursor = store_row(cursor, branch, vwap, vwap - ask, divisor_of(ask), askSize);
  }
}

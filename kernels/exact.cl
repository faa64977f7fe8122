// VWAP and the bargain index with an exact branch. One work-item owns one tick's rows.

// A row waits for three reads in turn: its columns, its symbol, its totals. In a large launch, asking for a later
// row's columns takes the first of those waits off that row.
#define PREFETCH_ROWS 32768
#define PREFETCH(address) asm volatile("prefetch.global.L2 [%0];" : : "l"(address))

kernel void evaluate(Layout layout, uint firstRow, uint endRow, global const ulong *restrict input,
                     global const Symbol *restrict symbols, global const Totals *restrict ring,
                     global uchar *restrict results) {
  const uint row = firstRow + get_global_id(0);
  if (row >= endRow) return;
#if NVIDIA_PTX
  if (row + PREFETCH_ROWS < endRow) {
    PREFETCH(LIST(uint, newTrades) + row + PREFETCH_ROWS);
    PREFETCH(LIST(uint, symbolIds) + row + PREFETCH_ROWS);
    PREFETCH(LIST(Decimal, asks) + row + PREFETCH_ROWS);
    PREFETCH(LIST(Decimal, askSizes) + row + PREFETCH_ROWS);
  }
#endif
  const uint newTrades = LIST(uint, newTrades)[row];
  const Decimal askDecimal = LIST(Decimal, asks)[row];
  const real askSize = to_real(LIST(Decimal, askSizes)[row]);
  const Symbol symbol = symbols[LIST(uint, symbolIds)[row]];
  const Totals after = ring[slot_of(symbol, symbol.firstNew + newTrades)];
  const Divisor ask = divisor_of(askDecimal == 0 ? 1 : to_real(askDecimal));
  const bool isOnDevice = symbol.priceScale != OFF_DEVICE;
  const uint priceScale = isOnDevice ? symbol.priceScale : 0;
  const ulong askUnits = to_units(isOnDevice ? askDecimal : 0, priceScale);
  const real unitsPerOne = UNITS_PER_ONE[priceScale];
  Cursor cursor = cursor_at(results, layout.windowCount, layout.columnLength, row);

  for (uint index = 0; index < layout.windowCount; index++) {
    const Window window = LIST(Window, windows)[index];
    const uint span = span_of(window, symbol, newTrades, LIST(uint, spans), row, layout.rowCount);
    // Read even for a row that has too few trades: outside the branch, nine windows take a tenth less time.
    const Totals before = *totals_before(window, symbol, newTrades, span, ring, LIST(Totals, bases));
    uchar branch = NO_ROW;
    real vwap = 0;
    real gap = 0;
    if (span >= layout.minTrades) {
      const Sums sums = sums_at_ask(totals_subtract(after, before), askUnits);
      const Divisor volume = divisor_of(sums.volume * unitsPerOne);
      branch = askUnits == 0 ? TRADE_ROW : sums.excess > 0 ? BRANCH_EXP : BRANCH_ZERO;
      vwap = sums.excess == 0 ? ask.value : divide(sums.notional, volume);
      gap = divide(sums.excess, volume);
    }
    cursor = store_row(cursor, branch, vwap, gap, ask, askSize);
  }
}

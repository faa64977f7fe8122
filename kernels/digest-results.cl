// The digest of results that a kernel with a work-item for each row has left. One work-item takes a tile.

kernel void digest(Layout layout, double leastGapBps, global uchar *results) {
  const uint first = get_global_id(0) * TILE_ROWS;
  if (first >= layout.columnLength) return;
  const uint length = min((uint)TILE_ROWS, layout.columnLength - first);
  Cursor cursor = cursor_at(results, layout.windowCount, layout.columnLength, first);
  for (uint window = 0; window < layout.windowCount; window++) {
    // No row's work-item has written the padding.
    for (uint row = layout.rowCount - first; row < length; row++)
      store_row((Cursor){cursor.values + row, cursor.branches + row, cursor.columnLength}, NO_ROW, 0, 0, divisor_of(1), 0);
    digest_tile(cursor, first, length, window, leastGapBps, layout, results);
    cursor = next_window(cursor);
  }
}

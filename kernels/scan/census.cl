// A batch's census, which spares the host every pass over its ticks. The twin of src/market/census.ts, which defines the
// structs. It is the counting half of a stable sort by symbol, in which a CPU's core takes one chunk of the ticks:
//   1. count_chunks  takes each chunk's own census;
//   2. join_chunks   adds those up, and leaves in each the counts of the chunks before it;
//   3. list_symbols  lists the symbols that have a tick, and gives each its place among the trades;
//   4. rank_chunks   ranks the ticks, and copies the trades to their places.

#define CENSUS_PARAMETERS \
  global const uint *symbolId, global const uchar *kind, global const ulong *times, global const ulong *prices, \
  global const ulong *sizes, global ulong *output, uint length, uint symbolCount, uint chunkCount

// The output has the notes, the symbols, the same for each chunk, the ranks, the list of symbols, and then the trades.
#define OPEN_CENSUS                                                                     \
  global const double *timeUs = (global const double *)times;                           \
  global CensusNotes *notes = (global CensusNotes *)output;                             \
  global SymbolCensus *symbols = (global SymbolCensus *)(notes + 1);                    \
  global SymbolCensus *ofChunks = symbols + symbolCount;                                \
  global uint *ranks = (global uint *)(ofChunks + (size_t)chunkCount * symbolCount);    \
  global uint *symbolIds = ranks + length;                                              \
  global CensusTrade *trades = (global CensusTrade *)(ranks + (length + symbolCount + 1) / 2 * 2)

#define FOR_OWN_SHARE_OF(at, count)                                                     \
  for (uint at = (ulong)(count) * get_global_id(0) / chunkCount,                        \
            end = (ulong)(count) * (get_global_id(0) + 1) / chunkCount; at < end; at++)

kernel void count_chunks(CENSUS_PARAMETERS) {
  OPEN_CENSUS;
  global SymbolCensus *own = ofChunks + get_global_id(0) * symbolCount;
  for (uint id = 0; id < symbolCount; id++) own[id] = (SymbolCensus){0};
  bool hasFall = false;
  FOR_OWN_SHARE_OF(tick, length) {
    global SymbolCensus *symbol = own + symbolId[tick];
    const double nowUs = timeUs[tick];
    if (symbol->tickCount++ == 0) symbol->firstTick = tick;
    else if (nowUs - timeUs[symbol->lastTick] > JUMP_US) symbol->jumpTick = tick, symbol->beforeJumpTick = symbol->lastTick;
    symbol->lastTick = tick;
    symbol->sizedEnd = as_double(sizes[tick]) > 0 ? tick + 1 : symbol->sizedEnd;
    symbol->tradeCount += kind[tick] == TRADE;
    hasFall |= nowUs < timeUs[max(tick, 1u) - 1];
  }
  // The ranks are not yet in use, and there are more of them than chunks.
  ranks[get_global_id(0)] = hasFall;
}

kernel void join_chunks(CENSUS_PARAMETERS) {
  OPEN_CENSUS;
  FOR_OWN_SHARE_OF(id, symbolCount) {
    SymbolCensus all = {0};
    for (uint chunk = 0; chunk < chunkCount; chunk++) {
      global SymbolCensus *kept = ofChunks + (size_t)chunk * symbolCount + id;
      const SymbolCensus more = *kept;
      if (more.tickCount == 0) continue;
      kept->tickCount = all.tickCount;
      kept->tradeCount = all.tradeCount;
      if (all.tickCount == 0) all.firstTick = more.firstTick;
      else if (timeUs[more.firstTick] - timeUs[all.lastTick] > JUMP_US) all.jumpTick = more.firstTick, all.beforeJumpTick = all.lastTick;
      if (more.jumpTick > 0) all.jumpTick = more.jumpTick, all.beforeJumpTick = more.beforeJumpTick;
      all.lastTick = more.lastTick;
      all.sizedEnd = max(all.sizedEnd, more.sizedEnd);
      all.tickCount += more.tickCount;
      all.tradeCount += more.tradeCount;
    }
    symbols[id] = all;
  }
}

kernel void list_symbols(CENSUS_PARAMETERS) {
  OPEN_CENSUS;
  uint listed = 0, tradeCount = 0;
  for (uint id = 0; id < symbolCount; id++) {
    symbolIds[listed] = id;
    listed += symbols[id].tickCount > 0;
    symbols[id].tradePlace = tradeCount;
    tradeCount += symbols[id].tradeCount;
  }
  notes->hasFall = 0;
  for (uint chunk = 0; chunk < chunkCount; chunk++) notes->hasFall |= ranks[chunk];
  notes->symbolCount = listed;
  notes->tradeCount = tradeCount;
}

#define CENSUS_TILE 512

kernel void rank_chunks(CENSUS_PARAMETERS) {
  OPEN_CENSUS;
  global SymbolCensus *own = ofChunks + get_global_id(0) * symbolCount;
  // Trades are listed first, since a processor cannot predict a branch on each tick's kind.
  uint listed[CENSUS_TILE], count = 0;
  FOR_OWN_SHARE_OF(tick, length) {
    ranks[tick] = own[symbolId[tick]].tickCount++;
    listed[count] = tick;
    count += kind[tick] == TRADE;
    if (count < CENSUS_TILE && tick + 1 < end) continue;
    for (uint at = 0; at < count; at++) {
      const uint trade = listed[at], id = symbolId[trade];
      trades[symbols[id].tradePlace + own[id].tradeCount++] =
          (CensusTrade){times[trade], prices[trade], sizes[trade], as_ulong((double)trade)};
    }
    count = 0;
  }
}

// The sweep's last three stages:
//   find_markouts gives every eligible offer its markouts, which no window or threshold changes;
//   score_segments walks each segment's levels. Where a row's level is above all before it in its episode, that row
//     is the signal of each threshold in between, and its markouts go to those cells of the segment's own table;
//   add_tables adds those up, in a fixed order, to one table a period.

// The last quote from `from` on, and before `end`, that is no later than `timeUs`; `from` itself if there is none.
uint last_quote_by(global const Quote *quotes, uint from, uint end, double timeUs) {
  uint step = 1;
  for (; from + step < end && quotes[from + step].timeUs <= timeUs; step *= 2) from += step;
  for (step /= 2; step > 0; step /= 2) from += step * (from + step < end && quotes[from + step].timeUs <= timeUs);
  return from;
}

// The last quote by a delay after quote `at`. `cursor` only moves forward.
global const Quote *quote_after(global const Quote *quotes, uint at, uint end, double delayUs, uint *cursor) {
  return quotes + (*cursor = last_quote_by(quotes, max(*cursor, at), end, quotes[at].timeUs + delayUs));
}

// The usable ask that an exchange has as of `quote`, or NaN.
double ask_of(global const Quote *quote, ushort exchange) {
  while ((quote->exchange & ~NO_ASK) != exchange) quote--;
  return quote->exchange & NO_ASK ? NAN : quote->ask;
}

// A markout that is left out is NaN.
kernel void find_markouts(global const Segment *segments, global const Piece *pieces, global const Quote *quotes,
                          global const double *horizonsUs, double latencyUs, double costBps, double maxQuoteAgeUs,
                          global double *markouts) {
  const Segment segment = segments[get_group_id(0)];
  const uint end = pieces[segment.piece].quotesEnd;
  uint cursors[HORIZONS + 1] = {0};
  for (uint at = segment.start + get_local_id(0); at < segment.end; at += LANES) {
    if (!quotes[at].isEligible) continue;
    const double entry = latencyUs > 0 ? ask_of(quote_after(quotes, at, end, latencyUs, cursors + HORIZONS), quotes[at].exchange) : quotes[at].ask;
#pragma unroll
    for (uint horizon = 0; horizon < HORIZONS; horizon++) {
      const double exitUs = quotes[at].timeUs + horizonsUs[horizon];
      global const Quote *exit = quote_after(quotes, at, end, horizonsUs[horizon], cursors + horizon);
      const bool counts = (exitUs <= quotes[at].lastExitUs) & (exit->bid > 0) & (exitUs - exit->bidUs <= maxQuoteAgeUs);
      markouts[at * HORIZONS + horizon] = counts ? 10000 * (exit->bid - entry) / entry - costBps : NAN;
    }
  }
}

// The highest level that the episode has had before quote `at`. `carried` is that for the piece's first quote.
uint level_before(global const uchar *levels, uint firstQuote, uint at, uint carried) {
  uint highest = 0;
  for (; at > firstQuote && highest < THRESHOLDS; at--) {
    if (levels[at - 1] == ENDS_EPISODE) return highest;
    highest = max(highest, (uint)levels[at - 1]);
  }
  return max(highest, carried);
}

// One work-group owns one window's cells of one segment's table, and each of its items some of the thresholds.
kernel void score_segments(global const Segment *segments, global const Piece *pieces, global const Quote *quotes,
                           uint windowCount, uint quoteCount, global const uchar *levels, global const uchar *carried,
                           global const double *markouts, global const double *baselines, global double *tables) {
  const uint window = (uint)get_group_id(0) % windowCount, lane = get_local_id(0);
  const Segment segment = segments[(uint)get_group_id(0) / windowCount];
  global double *cells = tables + get_group_id(0) * THRESHOLDS * CELL_LENGTH;
  for (uint threshold = lane; threshold < THRESHOLDS; threshold += LANES) {
    for (uint field = 0; field < CELL_LENGTH; field++) cells[field * THRESHOLDS + threshold] = 0;
  }
  levels += window * quoteCount;
  baselines += (2 * segment.piece + segment.period) * STRATA * HORIZONS;
  uint highest = level_before(levels, pieces[segment.piece].firstQuote, segment.start, carried[segment.piece * windowCount + window]);

  for (uint at = segment.start; at < segment.end; at++) {
    const uint level = levels[at] == ENDS_EPISODE ? 0 : levels[at];
    const uint first = highest + (lane + LANES - highest % LANES) % LANES;
    highest = levels[at] == ENDS_EPISODE ? 0 : max(highest, level);
    if (first >= level || (quotes[at].flags & WARM_UP)) continue;

    double more[CELL_LENGTH] = {1};
    const long halfHours = (long)floor(quotes[at].timeUs / STRATUM_US);
#pragma unroll
    for (uint horizon = 0; horizon < HORIZONS; horizon++) {
      const double markout = markouts[at * HORIZONS + horizon];
      const double baseline = baselines[(halfHours % STRATA + STRATA) % STRATA * HORIZONS + horizon];
      double *fields = more + 1 + horizon * PER_HORIZON;
      fields[COUNT] = !isnan(markout);
      fields[SUM] = isnan(markout) ? 0 : markout;
      fields[SUM_OF_SQUARES] = fields[SUM] * fields[SUM];
      fields[BASELINE_COUNT] = !isnan(markout + baseline);
      fields[BASELINE_SUM] = isnan(markout + baseline) ? 0 : baseline;
    }
    for (uint threshold = first; threshold < level; threshold += LANES) {
#pragma unroll
      for (uint field = 0; field < CELL_LENGTH; field++) cells[field * THRESHOLDS + threshold] += more[field];
    }
  }
}

// One work-item owns one number of both periods' tables. A segment's table has each field's thresholds together,
// for the GPU's sake; these have each cell's fields together.
kernel void add_tables(uint segmentCount, uint tableLength, global const Segment *segments,
                       global const double *tables, global double *sums) {
  const uint at = get_global_id(0);
  if (at >= tableLength) return;
  double early = 0, late = 0;
  for (uint segment = 0; segment < segmentCount; segment++) {
    const double value = tables[segment * tableLength + at];
    early += segments[segment].period == 0 ? value : 0;
    late += segments[segment].period == 0 ? 0 : value;
  }
  const uint window = at / (THRESHOLDS * CELL_LENGTH), field = at / THRESHOLDS % CELL_LENGTH;
  const uint to = (window * THRESHOLDS + at % THRESHOLDS) * CELL_LENGTH + field;
  sums[to] = early;
  sums[tableLength + to] = late;
}

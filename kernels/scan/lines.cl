// CSV lines to tick columns. A block is cut into chunks, and one work-item owns the lines that start in one:
//   1. count_lines counts the line ends in each chunk;
//   2. sum_counts turns the counts into each chunk's first line number;
//   3. parse_lines writes each line's tick at its number.
// A line that is anything but a plain tick is marked, with its offset, for the host. So there are no errors here,
// and the host's plain reader remains the one definition of the format.
//
// Build options: COLUMN_ROLES (a list), FIRST_MARKET (its bytes, and a zero), SEPARATOR, DECIMAL_MARK,
// ISO_TIMES, ZONE_IS_UTC, CHUNK_BYTES, MAX_LINE_BYTES.

// As in src/files/layouts/layout.ts and src/market/ticks.ts.
enum { PRICE, SIZE, BID, BID_SIZE, ASK, ASK_SIZE, TIME, DATE, SYMBOL, TYPE, EXCHANGE, CONDITION, CORRECTION, SUSPICIOUS, TAPE, MARKET, ROLE_COUNT };
enum { TRADE, QUOTE, NO_QUOTE, FOR_HOST };

constant int ROLES[] = {COLUMN_ROLES};
#define COLUMN_COUNT (int)(sizeof(ROLES) / sizeof(int))

constant uchar MARKET_BYTES[] = {FIRST_MARKET};
#define MARKET_LENGTH (uint)(sizeof(MARKET_BYTES) - 1)

// A row of any other market is for the host, which sees to it that no symbol is in two.
INLINE bool is_first_market(Field field) {
  if (field.length != MARKET_LENGTH) return false;
  uchar difference = 0;
  for (uint at = 0; at != MARKET_LENGTH; at++) difference |= field.start[at] ^ MARKET_BYTES[at];
  return difference == 0;
}

kernel void count_lines(global const uchar *bytes, uint length, global uint *counts) {
  const uint start = min((uint)get_global_id(0) * CHUNK_BYTES, length), end = min(start + CHUNK_BYTES, length);
  uint count = 0;
  uint at = start;
  for (; at + 8 <= end; at += 8) {
    // Only a byte that is zero here ends up without its top bit.
    const ulong word = word_at(bytes + at) ^ EACH_BYTE('\n');
    count += popcount(~(((word & EACH_BYTE(0x7f)) + EACH_BYTE(0x7f)) | word) & EACH_BYTE(0x80));
  }
  for (; at < end; at++) count += bytes[at] == '\n';
  counts[get_global_id(0)] = count;
}

// The entry after the last chunk's becomes the total.
kernel void sum_counts(global uint *counts, uint chunkCount) {
  uint total = 0;
  for (uint chunk = 0; chunk < chunkCount; chunk++) {
    const uint count = counts[chunk];
    counts[chunk] = total;
    total += count;
  }
  counts[chunkCount] = total;
}

// `values` comes in with what the roles hold that have no column. On success, `*at` is at the line's end.
INLINE bool read_line(Bytes *at, Minute *minute, global const Table *tables, global const uint *slots, global const double *meanings, double *values) {
  const Bytes start = *at;
  if (*start == '#' || *start <= ' ' || *start > 127) return false;
  Splitter splitter = splitter_at(start);
#pragma unroll
  for (int column = 0; column < COLUMN_COUNT; column++) {
    const Field field = next_field(&splitter);
    if (column < COLUMN_COUNT - 1 && splitter.next[-1] != SEPARATOR) return false;
    const int role = ROLES[column];
    const bool isRead = role < 0           ? true
                        : role <= ASK_SIZE ? read_decimal(field, values + role)
                        : role == MARKET   ? is_first_market(field)
                        : role != TIME     ? read_token(field, tables[role], slots, meanings, values + role)
                        : ISO_TIMES        ? read_iso_time(field, minute, values + role)
                                           : read_epoch(field, values + role);
    if (!isRead) return false;
  }
  *at = splitter.next - 1;
  if (**at == '\r') ++*at;
  return **at == '\n' && *at - start < MAX_LINE_BYTES;
}

// What is skipped, for whatever reason, is for the host to count. So is any condition that may matter.
INLINE uchar kind_of(const double *values) {
  const bool isKept = values[SYMBOL] >= 0 && values[CONDITION] == 0 && values[CORRECTION] == 0 && values[SUSPICIOUS] == 0;
  const bool isTrade = (values[TYPE] == TRADE) & (values[PRICE] > 0) & (values[SIZE] > 0);
  const bool isQuote = (values[TYPE] == QUOTE) & (values[EXCHANGE] >= 0) & (values[BID] + values[ASK] > 0);
  return isKept & (isTrade | isQuote) ? isQuote : FOR_HOST;
}

// `meanings` starts with each role's value where it has no column. `ticks` is laid out as by tickColumns(capacity).
kernel void parse_lines(global const uchar *bytes, uint length, global const uint *firstLines, global const Table *tables,
                        global const uint *slots, global const double *meanings,
                        uint capacity, global uchar *ticks) {
  const uint chunk = get_global_id(0);
  if (chunk * CHUNK_BYTES >= length) return;
  // A line belongs to the chunk that holds the line end before it.
  const Bytes chunkEnd = bytes + min((chunk + 1) * CHUNK_BYTES, length - 1);
  Bytes at = bytes + chunk * CHUNK_BYTES;
  uint line = firstLines[chunk];
  if (chunk > 0) {
    while (at < chunkEnd && *at != '\n') at++;
    at++;
    line++;
  }
  global double *doubles = (global double *)ticks;
  global uint *symbolIds = (global uint *)(ticks + 40 * capacity);
  Minute minute = {(uchar16)0, -1};

  for (; at <= chunkEnd && line < capacity; at++, line++) {
    const uint offset = at - bytes;
    double values[ROLE_COUNT];
#pragma unroll
    for (int role = 0; role < ROLE_COUNT; role++) values[role] = meanings[role];
    const uchar kind = read_line(&at, &minute, tables, slots, meanings, values) ? kind_of(values) : FOR_HOST;
    while (*at != '\n') at++;

    const bool isQuote = kind == QUOTE;
    doubles[line] = values[TIME];
    doubles[capacity + line] = isQuote ? values[ASK] : values[PRICE];
    doubles[2 * capacity + line] = !isQuote ? values[SIZE] : values[ASK] > 0 ? values[ASK_SIZE] : 0;
    doubles[3 * capacity + line] = isQuote ? values[BID] : 0;
    doubles[4 * capacity + line] = isQuote ? values[BID_SIZE] : 0;
    symbolIds[line] = kind == FOR_HOST ? offset : (uint)values[SYMBOL];
    ticks[44 * capacity + line] = kind;
    ticks[45 * capacity + line] = isQuote ? (uchar)values[EXCHANGE] : 0;
  }
}

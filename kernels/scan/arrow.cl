// Converts Arrow's buffers to tick columns. A work-item has CHUNK_ROWS rows, which it reads a tile at a time, and each
// tile a column at a time. The columns are described at run time, so one build serves every file. The host,
// src/files/columnar/device-arrow-scanner.ts, checks each array's length first.
//
// Build options: CHUNK_ROWS, FIRST_US, END_US.

enum { ABSENT, DOUBLES, INTEGERS, TEXTS };

// An address counts from the start of the file's bytes or, with this bit, from that of the description.
#define IN_DESCRIPTION 0x80000000u
#define NONE 0xffffffffu

typedef struct {
  uint encoding;
  uint values;   // numbers, or the texts' index
  uint validity; // a bit for each row, which is clear for a null
  uint valuesBefore; // where the numbers leave out the nulls: how many there are before each 32 rows
  uint scale;    // microseconds in a unit of time, or zero for a nanosecond; for texts, the words of an index entry
  uint textBytes, textByteCount, textCount;
  uint ids, bytesPerId; // into a dictionary
} Column;

// Rows of one record batch.
typedef struct {
  uint firstRow, endRow;
  Column columns[ROLE_COUNT];
} Range;

INLINE Bytes at_address(uint address, Bytes file, Bytes description) {
  return address & IN_DESCRIPTION ? description + (address ^ IN_DESCRIPTION) : file + address;
}
#define AT(address) at_address(address, file, description)

INLINE bool is_null(Bytes validity, size_t row) { return !(validity[row >> 3] >> (row & 7) & 1); }

// A blank is zero. A value with over 8 decimal places, or over 4 if it is large, is left to the host to round.
INLINE double decimal_of(double value) {
  const double unitsPerOne = value < 1e7 ? 1e8 : 1e4, units = value * unitsPerOne + 0x1p52 - 0x1p52;
  const double read = ((value > 0) & (value < 1e11) & (units / unitsPerOne == value)) ? value : NAN;
  return ((value == 0) | (value != value)) ? 0 : read;
}

// Those of up to 56 rows.
INLINE ulong bits_from(Bytes validity, size_t first, int count) { return word_at(validity + first / 8) >> first % 8 & ~(~0UL << count); }

// How many of a range's rows before `row` have a value, with that row itself if `isIncluded`.
INLINE uint slot_of(Bytes validity, global const uint *valuesBefore, size_t row, bool isIncluded) {
  return valuesBefore[row / 32] - valuesBefore[0] + popcount(bits_from(validity, row & ~31UL, row % 32 + isIncluded));
}

// Nulls are unpredictable, so this jumps from one set bit to the next.
INLINE void spread(const double *packed, Bytes validity, size_t first, int count, double *values) {
  for (int row = 0; row < count; row++) values[row] = 0;
  for (int row = 0; row < count; row += 56)
    for (ulong bits = bits_from(validity, first + row, min(56, count - row)); bits; bits &= bits - 1)
      values[row + lowest_bit(bits)] = *packed++;
}

INLINE void read_numbers(Column column, int role, Bytes file, Bytes description, size_t first, int count, double *values) {
  const Bytes validity = AT(column.validity);
  const bool isPacked = column.valuesBefore != NONE;
  double packed[TILE_ROWS] __attribute__((aligned(64)));
  double *read = isPacked ? packed : values;
  size_t slot = first;
  int valueCount = count;
  if (isPacked) {
    global const uint *valuesBefore = (global const uint *)AT(column.valuesBefore);
    slot = slot_of(validity, valuesBefore, first, 0);
    valueCount = slot_of(validity, valuesBefore, first + count - 1, 1) - slot;
  }

  global const double *doubles = (global const double *)AT(column.values) + slot;
  global const long *integers = (global const long *)doubles;
  // Prefetches the next rows: a tile's part of a column is too short to trigger the CPU's own prefetcher.
  for (int at = 0; at < valueCount; at += 8) PREFETCH(doubles + valueCount + at);
  if (column.encoding == DOUBLES) for (int at = 0; at < valueCount; at++) read[at] = doubles[at];
  else if (column.scale == 0) for (int at = 0; at < valueCount; at++) read[at] = integers[at] / 1000;
  else for (int at = 0; at < valueCount; at++) read[at] = (double)integers[at] * column.scale;

  if (column.validity != NONE && !isPacked) {
    // Eight rows at a time. The tile has room for whole eights.
    for (int row = 0; row < count; row += 8) {
      const long8 bits = (long8)bits_from(validity, first + row, 8) & (long8)(1, 2, 4, 8, 16, 32, 64, 128);
      ((double8 *)values)[row / 8] = as_double8(((long8 *)values)[row / 8] & (bits != 0));
    }
  }
  if (role == TIME) for (int at = 0; at < valueCount; at++) read[at] = ((read[at] >= FIRST_US) & (read[at] < END_US)) ? read[at] : NAN;
  else
    EIGHT_AT_A_TIME
    for (int at = 0; at < valueCount; at++) read[at] = decimal_of(read[at]);
  if (isPacked) spread(packed, validity, first, count, values);
}

INLINE uint id_at(Column column, Bytes ids, size_t row) {
  return column.bytesPerId == 1 ? ids[row] : column.bytesPerId == 2 ? ((global const ushort *)ids)[row] : ((global const uint *)ids)[row];
}

// An index entry of 4 words is a view, which holds a text of up to 12 bytes itself. The others are offsets.
INLINE void read_texts(Column column, int role, Bytes file, Bytes description, global const Tokens *tokens, size_t first, int count, double *values) {
  global const uint *index = (global const uint *)AT(column.values);
  const Bytes bytes = AT(column.textBytes);
  const uint words = column.scale, base = index[0], shift = tokens->shift;
  for (size_t row = first; row < first + count; row++) {
    const size_t entry = column.ids == NONE ? row : id_at(column, AT(column.ids), row);
    uint start = 0, length = 0;
    if (column.validity == NONE || !is_null(AT(column.validity), row)) {
      if (entry >= column.textCount) length = NONE;
      else if (words == 4) start = 16 * entry + 4, length = index[4 * entry] <= 12 ? index[4 * entry] : NONE;
      else start = index[words * entry] - base, length = index[words * entry + words] - index[words * entry];
    }
    values[row - first] = (ulong)start + length <= column.textByteCount ? token_value(tokens, shift, role, bytes + start, length) : NAN;
  }
}

// The values of a range's small dictionaries, so that a row needs no look-up of its text.
#define DICTIONARY_ROOM (CHUNK_ROWS / 4)
typedef struct {
  double values[DICTIONARY_ROOM];
  uint starts[ROLE_COUNT]; // NONE for a column that is read row by row
} Dictionaries;

INLINE void read_dictionaries(global const Range *range, Bytes file, Bytes description, global const Tokens *tokens, Dictionaries *into) {
  const uint room = min((uint)DICTIONARY_ROOM, range->endRow - range->firstRow);
  for (uint role = 0, used = 0; role < ROLE_COUNT; role++) {
    Column column = range->columns[role];
    const bool fits = column.encoding == TEXTS && column.ids != NONE && column.validity == NONE && column.textCount <= room - used;
    into->starts[role] = fits ? used : NONE;
    if (!fits) continue;
    column.ids = NONE;
    read_texts(column, role, file, description, tokens, 0, column.textCount, into->values + used);
    used += column.textCount;
  }
}

INLINE void read_ids(Column column, Bytes ids, const double *dictionary, size_t first, int count, double *values) {
  for (int row = 0; row < count; row++) {
    const uint id = id_at(column, ids, first + row);
    values[row] = id < column.textCount ? dictionary[id] : NAN;
  }
}

// It notes each chunk's verdicts, after the number of rows.
kernel void convert_rows(global const uchar *file, global const uchar *description, global const Tokens *tokens, uint rowCount,
                         uint capacity, global uchar *ticks) {
  const uint chunk = get_global_id(0), end = min((chunk + 1) * CHUNK_ROWS, rowCount);
  global const Range *range = (global const Range *)description;
  Tile tile;
  clear_tile(&tile, tokens);
  for (int row = 0; row < TILE_ROWS; row++) tile.places[row] = 0;
  Dictionaries dictionaries;
  uint verdicts = 0;
  for (uint row = chunk * CHUNK_ROWS; row < end;) {
    while (range->endRow <= row) range++;
    if (row == chunk * CHUNK_ROWS || row == range->firstRow) read_dictionaries(range, file, description, tokens, &dictionaries);
    const int count = min(min(end, range->endRow) - row, (uint)TILE_ROWS);
    for (int role = 0; role < ROLE_COUNT; role++) {
      const Column column = range->columns[role];
      const uint start = dictionaries.starts[role];
      if (start != NONE) read_ids(column, AT(column.ids), dictionaries.values + start, row - range->firstRow, count, tile.values[role]);
      else if (column.encoding == TEXTS) read_texts(column, role, file, description, tokens, row - range->firstRow, count, tile.values[role]);
      else if (column.encoding != ABSENT) read_numbers(column, role, file, description, row - range->firstRow, count, tile.values[role]);
    }
    verdicts |= store_tile(&tile, count, tokens, ticks, capacity, row);
    row += count;
  }
  notes_of(ticks, capacity)[1 + chunk] = verdicts;
  if (chunk == 0) notes_of(ticks, capacity)[0] = rowCount;
}

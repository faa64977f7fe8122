// What the CSV and Arrow kernels share. Each reads a tile of rows into a number for each role, and `store_tile` makes
// ticks of those. A row with anything unusual is left to the host. So there are no errors here, and the host's
// Assembler remains the one definition of a row.
//
// Build option: TILE_ROWS, a multiple of 8.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

// Without forced inlining, PoCL calls these functions and passes their arguments through memory.
#define INLINE static inline __attribute__((always_inline))

// Hints that tell a CPU's compiler which loops to vectorize.
#if defined(__SSE2__) || defined(__aarch64__)
#define PRAGMA(text) _Pragma(#text)
#define LOOP_HINT(hints) PRAGMA(clang loop hints)
#define PREFETCH(at) __builtin_prefetch(at)
#else
#define LOOP_HINT(hints)
#define PREFETCH(at)
#endif

// Unrolling them too would only slow the compiler.
#define EIGHT_AT_A_TIME LOOP_HINT(vectorize(assume_safety) vectorize_width(8) interleave(disable))

typedef global const uchar *Bytes;

// As in src/files/layouts/layout.ts, row-types.ts and codes.ts.
enum { PRICE, SIZE, BID, BID_SIZE, ASK, ASK_SIZE, TIME, DATE, SYMBOL, TYPE, EXCHANGE, SIDE, CONDITION, CORRECTION, SUSPICIOUS, TAPE, SUFFIX, MARKET, ROLE_COUNT };
enum { OTHER_TYPE = 3, TYPE_BY_CONTENT, BUY_TYPE, SELL_TYPE, FIRST_HOST_TYPE };
enum { SKIPS_TRADE = 1, LEAVES_NO_QUOTE = 4 };

// A row's verdict, as in src/files/scan/verdicts.ts.
enum {
  TRADE, QUOTE, NO_QUOTE, WHOLE_QUOTE, FOR_HOST, COUNTED,
  SKIP_OTHER_TYPE, SKIP_OTHER_SYMBOL, SKIP_CORRECTED, SKIP_SUSPICIOUS, SKIP_SALE_CONDITION, SKIP_NO_PRICE, SKIP_NO_SIZE,
  SKIP_OTHER_EXCHANGE, SKIP_EMPTY_QUOTE,
  NEW_SYMBOL = 16
};

// A number is never negative, and NaN stands for what the host has to read.
typedef struct {
  double values[ROLE_COUNT][TILE_ROWS] __attribute__((aligned(64)));
  uint places[TILE_ROWS]; // by which the host finds a row that is left to it
} Tile;

// The facts about the file that the row rules need, followed by the host's TokenTable.
typedef struct {
  ulong2 text;
  uint label; // the role and the text's length; zero in a free slot
  double value;
} Slot;

typedef struct {
  uint shift;
  int absentSymbol, absentType, hasUsCodes, hasWholeQuotes;
  uint unused[3];
} Tokens;

INLINE ulong lowest_bit(ulong bits) { return popcount((bits - 1) & ~bits); }

// The next 8 bytes, with the first in the lowest bits.
#ifdef __SSE2__
// PoCL's vload8 makes two loads and a shuffle of this.
typedef ulong __attribute__((aligned(1))) Unaligned;
INLINE ulong word_at(Bytes at) { return *(global const Unaligned *)at; }
#else
INLINE ulong word_at(Bytes at) { return as_ulong(vload8(0, at)); }
#endif

// Up to 8 bytes. Two shifts, since a shift by 64 does nothing.
INLINE ulong first_bytes(Bytes at, uint count) { return word_at(at) & ~(~0UL << 4 * count << 4 * count); }

// The value of a token such as a symbol, if it has at most 16 bytes and the host has read it before.
INLINE double token_value(global const Tokens *tokens, uint shift, uint role, Bytes text, uint length) {
  ulong low, high = 0;
  if (length <= 8) low = first_bytes(text, length);
  else if (length <= 16) low = word_at(text), high = first_bytes(text + 8, length - 8);
  else return NAN;
  const uint label = role << 8 | length;
  const uint mixed = (uint)low + (uint)(low >> 32) * 0x2545f491u + ((uint)high + (uint)(high >> 32) * 31) * 0x85ebca6bu;
  global const Slot *slots = (global const Slot *)(tokens + 1);
  for (uint at = (mixed + role) * 0x9e3779b1u >> shift;; at = (at + 1) & ~0u >> shift) {
    if (((slots[at].text.x ^ low) | (slots[at].text.y ^ high) | (slots[at].label ^ label)) == 0) return slots[at].value;
    if (slots[at].label == 0) return NAN;
  }
}

// The roles that have no column keep these values.
INLINE void clear_tile(Tile *tile, global const Tokens *tokens) {
  LOOP_HINT(unroll(disable))
  for (int role = 0; role < ROLE_COUNT; role++) {
    const double value = role == SYMBOL ? tokens->absentSymbol : role == TYPE ? tokens->absentType : 0;
    for (int row = 0; row < TILE_ROWS; row++) tile->values[role][row] = value;
  }
}

// As Assembler.addRow. It has no branches, so that a CPU takes several rows at a time; later lines overrule earlier.
INLINE int verdict_of(const Tile *tile, int row, bool hasUsCodes, bool hasWholeQuotes) {
#define VALUE(role) tile->values[role][row]
  const bool hasSide = VALUE(BID) + VALUE(ASK) > 0, isByContent = VALUE(TYPE) == TYPE_BY_CONTENT;
  const bool isTrade = (VALUE(TYPE) == TRADE) | (VALUE(TYPE) >= BUY_TYPE) | (isByContent & !hasSide);
  const bool isCorrected = VALUE(CORRECTION) != 0;
  const int conditions = (int)(VALUE(CONDITION) > 0 ? VALUE(CONDITION) : 0) >> (VALUE(TAPE) == 1);

  int ofQuote = hasSide ? QUOTE : SKIP_EMPTY_QUOTE;
  ofQuote = (hasWholeQuotes & (VALUE(BID) * VALUE(ASK) * VALUE(ASK_SIZE) == 0)) ? FOR_HOST : ofQuote;
  ofQuote = ((VALUE(TYPE) == NO_QUOTE) | isCorrected | ((conditions & LEAVES_NO_QUOTE) != 0)) ? NO_QUOTE : ofQuote;
  ofQuote = VALUE(EXCHANGE) < 0 ? SKIP_OTHER_EXCHANGE : ofQuote;
  int ofTrade = VALUE(SIZE) > 0 ? TRADE : SKIP_NO_SIZE;
  ofTrade = VALUE(PRICE) > 0 ? ofTrade : SKIP_NO_PRICE;
  ofTrade = conditions & SKIPS_TRADE ? SKIP_SALE_CONDITION : ofTrade;

  int verdict = isTrade ? ofTrade : ofQuote;
  verdict = VALUE(SUSPICIOUS) != 0 ? SKIP_SUSPICIOUS : verdict;
  verdict = (isCorrected & (isTrade | !hasUsCodes)) ? SKIP_CORRECTED : verdict;
  verdict = VALUE(SYMBOL) < 0 ? SKIP_OTHER_SYMBOL : verdict;
  verdict = VALUE(TYPE) == OTHER_TYPE ? SKIP_OTHER_TYPE : verdict;
  verdict = ((VALUE(SYMBOL) != VALUE(SYMBOL)) & (verdict != FOR_HOST)) ? verdict | NEW_SYMBOL : verdict;
  const double sum = VALUE(PRICE) + VALUE(SIZE) + VALUE(BID) + VALUE(BID_SIZE) + VALUE(ASK) + VALUE(ASK_SIZE) + VALUE(TIME) +
                     VALUE(TYPE) + VALUE(EXCHANGE) + VALUE(SIDE) + VALUE(CONDITION) + VALUE(CORRECTION) + VALUE(SUSPICIOUS) + VALUE(TAPE);
  const bool isTwoTicks = isByContent & hasSide & (VALUE(PRICE) > 0);
  return ((sum != sum) | (VALUE(MARKET) != 0) | (VALUE(TYPE) >= FIRST_HOST_TYPE) | isTwoTicks) ? FOR_HOST : verdict;
}

// Writes rows from `first` on to `ticks`, which is laid out as by tickColumns(capacity), with their verdicts as their
// kinds. Returns a bit for each verdict that it gave.
INLINE uint store_tile(const Tile *tile, int count, global const Tokens *tokens, global uchar *ticks, size_t capacity, size_t first) {
  global double *doubles = (global double *)ticks + first;
  global uint *symbolIds = (global uint *)(ticks + 40 * capacity) + first;
  global uchar *kinds = ticks + 44 * capacity + first;
  const bool hasUsCodes = tokens->hasUsCodes, hasWholeQuotes = tokens->hasWholeQuotes;
  uint verdicts = 0;
  EIGHT_AT_A_TIME
  for (int row = 0; row < count; row++) {
    const int verdict = verdict_of(tile, row, hasUsCodes, hasWholeQuotes), kind = verdict & ~NEW_SYMBOL;
    const double price = VALUE(PRICE), size = VALUE(SIZE), bid = VALUE(BID), bidSize = VALUE(BID_SIZE);
    const double ask = VALUE(ASK), askSize = VALUE(ASK_SIZE), symbol = VALUE(SYMBOL), exchange = VALUE(EXCHANGE);
    const double side = VALUE(TYPE) == BUY_TYPE ? 1 : VALUE(TYPE) == SELL_TYPE ? -1 : VALUE(SIDE);
    const uint place = tile->places[row];
    doubles[row] = VALUE(TIME);
    doubles[capacity + row] = kind == QUOTE ? ask : kind == TRADE ? price : 0;
    doubles[2 * capacity + row] = ((kind == QUOTE) & (ask > 0)) ? askSize : kind == TRADE ? size : 0;
    doubles[3 * capacity + row] = kind == QUOTE ? bid : 0;
    doubles[4 * capacity + row] = kind == QUOTE ? bidSize : 0;
    symbolIds[row] = ((verdict == FOR_HOST) | (verdict >= NEW_SYMBOL)) ? place : (int)(symbol >= 0 ? symbol : -1);
    kinds[row] = verdict;
    kinds[capacity + row] = (int)(((kind == QUOTE) | (kind == NO_QUOTE)) ? exchange : 0);
    kinds[2 * capacity + row] = (int)(kind == TRADE ? side : 0);
    verdicts |= 1u << verdict;
  }
  return verdicts;
}

// The kernels' notes to the host follow the ticks.
INLINE global uint *notes_of(global uchar *ticks, size_t capacity) { return (global uint *)(ticks + 47 * capacity); }

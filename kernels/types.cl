// What the host and all kernels agree on. src/engine/opencl/layout.ts has the host's side.
//
// Build options: USE_FP64, PERCENT_GAP and NVIDIA_PTX (each 0 or 1), SCAN_GROUP_SIZE, which is 1 on a CPU,
// ITEM_TRADES and TILE_ROWS.

#if USE_FP64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double real;
typedef double2 real2;
#define LARGEST_SAFE_EXPONENT 700
#else
typedef float real;
typedef float2 real2;
#define LARGEST_SAFE_EXPONENT 80
#endif

#define ON_CPU (SCAN_GROUP_SIZE == 1)

// Left to itself, PoCL makes calls of small functions, and passes their structs through memory.
#if ON_CPU
#define INLINE static inline __attribute__((always_inline))
#else
#define INLINE
#endif

#define BRANCH_ZERO 0
#define BRANCH_EXP 1
#define TRADE_ROW 2
#define NO_ROW 3

// Unsigned, modulo 2^128.
typedef struct {
  ulong low;
  ulong high;
} Wide;

// Sums of price * size and of size over a symbol's trades, in its own decimal units. They may wrap: only
// differences are used, and the host keeps a symbol off the device if a window's own sums could not fit.
typedef struct {
  Wide notional;
  ulong volume;
} Totals;

// A price or size as the host holds it: the bits of a double. decimal.cl reads them, with or without fp64.
typedef ulong Decimal;

// What a row needs of its symbol. Trades are numbered per symbol, modulo 2^32, and trade n has slot
// ringOffset + (n & ringMask).
typedef struct __attribute__((aligned(8))) {
  uint ringOffset;
  uint ringMask;
  uint firstNew;      // the number of its first trade in this batch
  uint earlierTrades; // how many came before this batch, capped at 2^31
  uint priceScale;    // OFF_DEVICE if the host computes this symbol
  uint firstBase;     // where its base totals start in the launch's list
} Symbol;

#define OFF_DEVICE 0xffffffffu

// One symbol's part in a launch. Its uploaded trades are cut into pieces, one for each work-group.
typedef struct {
  Totals beforeUpload;
  Symbol symbol;
  uint symbolId;
  uint sizeScale;
  uint uploadOffset;  // where its uploaded trades start in the launch's list
  uint uploadCount;
  uint firstUploaded; // the number of the first of them
  uint firstPiece;
} Run;

#define COUNT_WINDOW 0    // the last `trades` trades
#define SPANNED_WINDOW 1  // the host says how many trades, per row
#define ANCHORED_WINDOW 2 // the same, but the first may have left the ring, and then a base total stands in

typedef struct __attribute__((aligned(16))) {
  uint kind;
  uint trades;
  uint spanColumn;
  uint baseColumn;
} Window;

// A launch's whole input is one buffer, so that it crosses the bus in one transfer. From `windows` on, each field
// says where a list starts in it, in units of 8 bytes.
typedef struct {
  uint rowCount;
  uint columnLength; // of the results: rowCount, and any padding
  uint windowCount;
  uint minTrades;
  uint pieceCount;
  uint pieceTrades;
  uint windows;   // Window
  uint runs;      // Run
  uint pieces;    // uint: the piece's run
  uint bases;     // Totals
  uint trades;    // Decimal: price and size in turn
  uint asks;      // Decimal, per row; zero for a trade's row
  uint askSizes;  // Decimal, per row
  uint symbolIds; // uint, per row
  uint newTrades; // uint, per row: the symbol's trades in this batch so far
  uint spans;     // uint, per row, for each window that is bounded by time
} Layout;

#define LIST(type, name) ((global const type *)(input + layout.name))

INLINE uint slot_of(Symbol symbol, uint trade) { return symbol.ringOffset + (trade & symbol.ringMask); }

// The number of trades in a row's window.
INLINE uint span_of(Window window, Symbol symbol, uint newTrades, global const uint *spans, uint row, uint rowCount) {
  if (symbol.priceScale == OFF_DEVICE) return 0;
  if (window.kind == COUNT_WINDOW) return min(window.trades, symbol.earlierTrades + newTrades);
  return spans[(size_t)window.spanColumn * rowCount + row];
}

// Which of its run's uploaded trades this work-group has: from x up to y.
uint2 piece_of(global const Run *run, uint pieceTrades) {
  const uint start = (get_group_id(0) - run->firstPiece) * pieceTrades;
  return (uint2)(start, start + min(pieceTrades, run->uploadCount - start));
}

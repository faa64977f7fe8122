// What the host and the sweep's kernels agree on. src/backtest/sweep/ writes these layouts.
//
// Build options: THRESHOLDS and HORIZONS (how many, with padding), BY_INDEX, PERCENT_GAP, and LANES, the
// work-items that share a segment.

// One quote of a symbol. Its bid is the best usable one, and its ask that of its own exchange.
typedef struct {
  double timeUs;
  double bid;
  double bidUs;
  double ask;
  double askSize;      // zero unless it is an offer
  double lastExitUs;   // a later exit would lie past a session start, a venue gap or the symbol's last bid
  uint tradesBefore;
  ushort exchange;     // with NO_ASK where the quote leaves it no usable ask
  uchar isEligible;    // it is news, and meets the conditions that do not depend on the window
  uchar flags;
} Quote;
#define NO_ASK 256
// Flags: it is an offer whose rows are not just those of the one before; its signal would count nowhere.
#define NEWS 1
#define WARM_UP 2

// A stretch of one symbol's quotes, with the trades and the later quotes that it needs. Offsets are into the part.
typedef struct {
  uint firstQuote;
  uint quotesEnd;      // after the last that an exit may need
  uint tradeOffset;    // of the totals before its first trade
  uint firstTrade;     // that trade's number
  uint tradeCount;
  uint priceScale;
  uint sizeScale;
} Piece;

// Some of a piece's quotes, all in one period.
typedef struct {
  uint piece;
  uint start;
  uint end;
  uint period;
} Segment;

typedef struct {
  double value;
  ulong picoBps;       // of a gap: the same, exactly, in units of 1e-12
} Threshold;

// A row's level is the number of thresholds that it meets, or this if its branch is 0.
#define ENDS_EPISODE 255

// A cell is its number of signals, and then these for each horizon.
enum { COUNT, SUM, SUM_OF_SQUARES, BASELINE_COUNT, BASELINE_SUM, PER_HORIZON };
#define CELL_LENGTH (1 + PER_HORIZON * HORIZONS)

#define STRATA 48
#define STRATUM_US 1800e6

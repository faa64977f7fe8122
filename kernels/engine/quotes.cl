// A symbol's quotes in force. The twin of src/engine/cpu/quotes.ts.

// The quote of the exchange that spoke last is kept at hand, and the others in `quotes`.
typedef struct {
  global Quote *quotes;
  uint exchange;
  Bits bid;
  Bits ask;
  long bidUs;
  Bits latestBid;
  uint latestExchange;
  long lastBidUs;
} Book;

INLINE void put_back(const Book *book) {
  book->quotes[book->exchange] = (Quote){.bid = book->bid, .bidUs = from_whole(book->bidUs), .ask = book->ask};
}

INLINE void pick_up(Book *book, uint exchange) {
  const Quote quote = book->quotes[exchange];
  book->exchange = exchange;
  book->bid = quote.bid;
  book->bidUs = to_whole(quote.bidUs);
  book->ask = quote.ask;
}

// In a list of standings, each is followed by its quotes.
INLINE size_t standing_at(const Frame *frame, uint index) {
  return index * ((sizeof(Standing) + frame->launch.exchangeCount * sizeof(Quote)) / sizeof(Bits));
}

INLINE global const Standing *standing_before(const Frame *frame, uint run) {
  return (global const Standing *)(INPUT(Bits, standings) + standing_at(frame, run));
}

// The book as it stood before the frame, in memory of the caller's.
INLINE Book open_book(const Frame *frame, uint run, global Quote *quotes) {
  global const Standing *before = standing_before(frame, run);
  for (uint exchange = 0; exchange < frame->launch.exchangeCount; exchange++)
    quotes[exchange] = ((global const Quote *)(before + 1))[exchange];
  Book book = {.quotes = quotes, .latestBid = before->latestBid, .latestExchange = to_whole(before->latestExchange),
               .lastBidUs = to_whole(before->lastBidUs)};
  pick_up(&book, 0);
  return book;
}

INLINE bool is_crossed(Bits bid, Bits ask) { return (ask != 0) & (ask < bid); }

INLINE bool changes_book(uchar kind) { return (kind & (HAS_OFFER | HAS_BID | IS_WITHDRAWAL)) != 0 && !(kind & IS_OLD); }

// A side that the tick lacks stays as it was, but for an ask that its bid has passed.
INLINE void take_quote(Book *book, global const Tick *tick) {
  const uchar kind = tick->kind;
  if (tick->exchange != book->exchange) {
    put_back(book);
    pick_up(book, tick->exchange);
  }
  if (kind & HAS_BID) {
    book->latestBid = book->bid = tick->bid;
    book->lastBidUs = book->bidUs = tick->latestUs;
    book->latestExchange = book->exchange;
  }
  if (kind & HAS_OFFER) book->ask = tick->price;
  else if (kind & IS_WITHDRAWAL) {
    book->bid = book->ask = 0;
    if (book->latestExchange == book->exchange) book->latestBid = 0;
  } else if (book->bid > book->ask) book->ask = 0;
}

// Takes the ticks from `start` up to `end`. With one exchange, those before the last bid and ask change nothing.
INLINE void advance_book(const Frame *frame, Book *book, uint start, uint end) {
  global const Tick *ticks = SCRATCH(Tick, ticks);
  uint first = frame->launch.exchangeCount == 1 ? end : start;
  for (uchar sides = 0; first > start && sides != (HAS_OFFER | HAS_BID);) {
    const uchar kind = ticks[--first].kind;
    if (!(kind & IS_OLD)) sides |= kind & (HAS_OFFER | HAS_BID);
  }
  for (; first < end; first++)
    if (changes_book(ticks[first].kind)) take_quote(book, ticks + first);
}

#define SEARCH_TILE 16

// For each query of some series, the first place of its run whose tick is later. It is left in the answer's bid. The
// searches of a tile take their steps in turn and without a branch, so that they all wait for memory at once.
INLINE void search_places(const Frame *frame, global const Series *series, uint end, global const Query *queries,
                          global Answer *answers) {
  global const Tick *ticks = SCRATCH(Tick, ticks);
  for (uint first = series->first; first < end; first += SEARCH_TILE) {
    const uint count = min(end - first, (uint)SEARCH_TILE);
    uint places[SEARCH_TILE], lasts[SEARCH_TILE], longest = 0;
    long timesUs[SEARCH_TILE];
    for (uint at = 0; at < count; at++) {
      series += first + at == series->end;
      global const Run *run = INPUT(Run, runs) + series->run;
      places[at] = run->start;
      lasts[at] = min(queries[first + at].endPlace, run->end) - 1;
      timesUs[at] = to_whole(queries[first + at].timeUs);
      longest |= run->end - run->start;
    }
    for (uint step = 0x80000000u >> clz(longest); step > 0; step /= 2) {
      for (uint at = 0; at < count; at++) {
        const uint probe = places[at] + step - 1;
        places[at] += step & -(uint)((probe <= lasts[at]) & (ticks[min(probe, lasts[at])].latestUs <= timesUs[at]));
      }
    }
    for (uint at = 0; at < count; at++) answers[first + at].bid = places[at];
  }
}

// `asked` has an Asking, its series and their queries. A series is of one symbol, in the order of time.
kernel void look_up_quotes(FRAME_PARAMETERS, global ulong *asked, global Quote *books, global Answer *answers) {
  const Frame whole = THIS_FRAME, *frame = &whole;
  global Asking *asking = (global Asking *)asked;
  global const Series *allSeries = (global const Series *)(asking + 1);
  global const Query *queries = (global const Query *)(allSeries + asking->seriesCount);
  const long maxQuoteAgeUs = to_whole(asking->maxQuoteAgeUs);
  const uint seriesCount = asking->seriesCount, taskSeries = asking->taskSeries;
  // Cores must not share a cache line of their books.
  global Quote *quotes = books + get_global_id(0) * (frame->launch.exchangeCount + BOOK_PADDING);

  FOR_EACH_TASK(task, (seriesCount + taskSeries - 1) / taskSeries, &asking->tasksTaken) {
    const uint endSeries = min((task + 1) * taskSeries, seriesCount);
    search_places(frame, allSeries + task * taskSeries, allSeries[endSeries - 1].end, queries, answers);
    for (uint index = task * taskSeries; index < endSeries; index++) {
      const Series series = allSeries[index];
      global const Run *run = INPUT(Run, runs) + series.run;
      Book book = open_book(frame, series.run, quotes);
      uint place = run->start;
      for (uint at = series.first; at < series.end; at++) {
        const Query query = queries[at];
        const long timeUs = to_whole(query.timeUs);
        const uint end = answers[at].bid;
        advance_book(frame, &book, place, end);
        put_back(&book);
        place = end;

        Answer best = {0};
        for (uint exchange = 0; exchange < frame->launch.exchangeCount; exchange++) {
          const Quote quote = quotes[exchange];
          if (is_crossed(quote.bid, quote.ask)) continue;
          if (exchange == query.exchange) best.ownAsk = quote.ask;
          if (quote.bid == 0 || to_whole(quote.bidUs) < timeUs - maxQuoteAgeUs) continue;
          best.bid = max(best.bid, quote.bid);
          // Less one, none is the largest.
          best.ask = min(best.ask - 1, quote.ask - 1) + 1;
        }
        answers[at] = best;
      }
    }
  }
}

// The twin of kernels/engine/quotes.cl. A standing is given as an array and its position there.

import { orderOf } from '../../market/frame.js';
import { OLD_QUOTE_US } from '../../market/lateness.js';
import { NO_QUOTE, TRADE } from '../../market/ticks.js';
import { withRoom } from '../../support/arrays.js';
import type { Asked, Job } from '../job.js';
import { ANSWER, QUERY, QUOTE, SERIES, STANDING } from '../kernel-records.js';
import { standingLength } from '../standings.js';
import { BID, EXCHANGE, gather, KIND, LATEST_US, PRICE, SIZE, TICK_FIELDS } from './gather.js';

let gathered = new Float64Array(0);

export function isOld({ frame }: Job, tick: number): boolean {
  return frame.hasLateTicks && frame.columns.timeUs[tick] < frame.clockUs[tick] - OLD_QUOTE_US;
}

/** Makes a quote that is not old the one in force, and returns whether that is crossed. */
export function takeQuote(gathered: Float64Array, tick: number, standings: Float64Array, at: number): boolean {
  const exchange = gathered[tick + EXCHANGE] | 0;
  const quote = at + STANDING.DOUBLES + exchange * QUOTE.DOUBLES;
  const bid = gathered[tick + BID];
  if (bid > 0) {
    standings[at + STANDING.latestBid] = standings[quote + QUOTE.bid] = bid;
    standings[at + STANDING.lastBidUs] = standings[quote + QUOTE.bidUs] = gathered[tick + LATEST_US];
    standings[at + STANDING.latestExchange] = exchange;
  }
  if (gathered[tick + SIZE] > 0) standings[quote + QUOTE.ask] = gathered[tick + PRICE];
  else if (gathered[tick + KIND] === NO_QUOTE) {
    standings[quote + QUOTE.bid] = standings[quote + QUOTE.ask] = 0;
    if (standings[at + STANDING.latestExchange] === exchange) standings[at + STANDING.latestBid] = 0;
  } else if (bid > standings[quote + QUOTE.ask]) standings[quote + QUOTE.ask] = 0;
  return standings[quote + QUOTE.ask] < standings[quote + QUOTE.bid];
}

/** Writes the `ANSWER` of a standing, of whose bids those from `oldestUs` on count. */
export function answer(
  standing: Float64Array,
  oldestUs: number,
  exchange: number,
  answers: Float64Array,
  at: number,
): void {
  let [bestBid, bestAsk, ownAsk] = [0, 0, 0];
  for (let quote = STANDING.DOUBLES, own = 0; quote < standing.length; quote += QUOTE.DOUBLES, own++) {
    const bid = standing[quote + QUOTE.bid];
    const ask = standing[quote + QUOTE.ask];
    if (ask > 0 && ask < bid) continue;
    if (own === exchange) ownAsk = ask;
    if (bid === 0 || standing[quote + QUOTE.bidUs] < oldestUs) continue;
    if (bid > bestBid) bestBid = bid;
    if (ask > 0 && (bestAsk === 0 || ask < bestAsk)) bestAsk = ask;
  }
  answers[at + ANSWER.bid] = bestBid;
  answers[at + ANSWER.ask] = bestAsk;
  answers[at + ANSWER.ownAsk] = ownAsk;
}

/** Answers the queries of all runs, or of some. */
export function lookUpQuotes(
  job: Job,
  { maxQuoteAgeUs, series, queries }: Asked,
  onlyRuns?: ReadonlySet<number>,
): Float64Array {
  const { starts, latestUs } = job.frame;
  const order = orderOf(job.frame);
  const answers = new Float64Array((queries.doubles.length / QUERY.DOUBLES) * ANSWER.DOUBLES);
  const standing = new Float64Array(standingLength(job.exchangeCount));
  for (let at = 0; at < series.words.length; at += SERIES.WORDS) {
    const run = series.words[at + SERIES.run];
    if (onlyRuns?.has(run) === false) continue;
    for (let field = 0; field < standing.length; field++)
      standing[field] = job.standings[run * standing.length + field];
    let place = starts[run];
    for (let query = series.words[at + SERIES.first]; query < series.words[at + SERIES.end]; query++) {
      const timeUs = queries.doubles[query * QUERY.DOUBLES + QUERY.timeUs];
      let [end, limit] = [place, Math.min(starts[run + 1], queries.words[query * QUERY.WORDS + QUERY.endPlace])];
      while (end < limit) {
        const middle = (end + limit) >>> 1;
        if (latestUs[order[middle]] <= timeUs) end = middle + 1;
        else limit = middle;
      }
      advance(job, order, standing, place, end);
      place = end;
      answer(
        standing,
        timeUs - maxQuoteAgeUs,
        queries.words[query * QUERY.WORDS + QUERY.exchange],
        answers,
        query * ANSWER.DOUBLES,
      );
    }
  }
  return answers;
}

/** Takes the ticks from `start` up to `end`. With one exchange, those before the last bid and ask change nothing. */
function advance(job: Job, order: Uint32Array, standing: Float64Array, start: number, end: number): void {
  const { kind, size, bid } = job.frame.columns;
  let first = job.exchangeCount === 1 ? end : start;
  for (let hasAsk = false, hasBid = false; first > start && !(hasAsk && hasBid); ) {
    const tick = order[--first];
    if (kind[tick] === TRADE || isOld(job, tick)) continue;
    hasAsk ||= size[tick] > 0;
    hasBid ||= bid[tick] > 0;
  }
  gathered = withRoom(gathered, (end - first) * TICK_FIELDS);
  gather(job, order, first, end, gathered);
  for (let at = 0; first < end; first++, at += TICK_FIELDS)
    if (gathered[at + KIND] !== TRADE && !isOld(job, order[first])) takeQuote(gathered, at, standing, 0);
}

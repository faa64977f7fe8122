import type { LiveFeed } from '../feeds/live-feed.js';
import { joinBatches } from '../files/journal-input.js';
import type { ReadOptions } from '../files/options.js';
import type { Journal } from '../journal/journal.js';
import type { JournalBatch } from '../journal/record.js';
import type { TickBatch } from '../market/ticks.js';
import { withRoom } from '../support/arrays.js';
import { InputError } from '../support/errors.js';
import { warmUpTicks } from './warm-up.js';

export interface Past {
  readonly journal?: Journal;
  /** Outputs lack the rows of the journal's records after these, so those records are more than a warm-up. */
  readonly writtenPositions: readonly number[];
  readonly warmUp?: readonly string[];
  readonly readOptions?: ReadOptions;
  /** Receives what was stored with the journal's batches. */
  onNote(note: unknown): void;
}

/** What fills the windows before a feed starts: the journal, and then whatever the warm-up files add to it. */
export async function* pastTicks(
  feed: LiveFeed,
  { journal, writtenPositions, warmUp = [], readOptions, onNote }: Past,
): AsyncGenerator<TickBatch> {
  const { symbols, intake, settings } = feed;
  let journaledUs = new Float64Array(0);
  let beginsLate: boolean | undefined;

  async function* recovered(from: Journal): AsyncGenerator<JournalBatch> {
    for await (const batch of from.recover(symbols)) {
      if (batch.zone !== settings.zone) {
        throw new InputError(
          `The journal ${from.folder} has sessions in ${batch.zone}, and this feed in ${settings.zone}; use another folder.`,
        );
      }
      intake.remember(batch);
      if (batch.length > 0 || batch.missed)
        beginsLate ??= batch.missed?.some(({ fromUs }) => fromUs === undefined) ?? false;
      batch.notes?.forEach(onNote);
      journaledUs = withRoom(journaledUs, symbols.names.length, Number.NEGATIVE_INFINITY);
      for (let tick = 0; tick < batch.length; tick++) {
        journaledUs[batch.symbolId[tick]] = Math.max(journaledUs[batch.symbolId[tick]], batch.timeUs[tick]);
      }
      yield batch;
    }
  }

  if (journal) {
    for await (const batch of joinBatches(recovered(journal), { options: {}, symbols }, writtenPositions))
      yield {
        ...batch,
        warmUp: batch.warmUp || writtenPositions.every((written) => batch.position <= written),
        recovered: true,
      };
    if (journaledUs.length > 0) intake.losses.restarted('the server was not running');
  }
  if (warmUp.length === 0) return;
  if (beginsLate) {
    feed.notify(
      "A warm-up adds nothing before a journal's ticks, so a window that starts before this journal does stays partial; to fill it, give --journal an empty folder.",
    );
  }
  yield* warmUpTicks(feed, warmUp, readOptions, journaledUs);
}

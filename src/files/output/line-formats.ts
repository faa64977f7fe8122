import { escapeFormula } from '../spreadsheet-text.js';
import type { FileFormat } from './file-format.js';
import { Phrases, writePhrase } from './phrases.js';
import { isText, type Schema, type TextValues } from './table.js';
import { LONGEST_VALUE_BYTES, writeNumber, writeTime } from './value-text.js';

interface LineStyle {
  readonly header: string;
  /** What stands before each cell of a line, and then after the last. */
  readonly leads: readonly string[];
  readonly blank: string;
  readonly timeQuote: string;
  escape(text: string): string;
  /** By column, texts that need no escaping and stand in for its own. */
  readonly ready?: readonly (readonly string[] | undefined)[];
}

const PART_ROWS = 32_768;
const NO_IDS = new Uint32Array(0);
const NO_NUMBERS = new Float64Array(0);

function lineFormat(schema: Schema, style: LineStyle): FileFormat {
  const phrases = new Phrases();
  const [timeEnd, lineEnd] = [style.timeQuote, style.leads[schema.length]].map((text) => phrases.add(text));
  const cells = schema.map(({ type }, position) => ({
    type,
    lead: phrases.add(style.leads[position] + (type === 'time' ? style.timeQuote : '')),
    blank: phrases.add(style.leads[position] + style.blank),
    /** By id, with the lead. A text is escaped once, however often it occurs. */
    texts: [] as number[],
    mostBytes: Buffer.byteLength(style.leads[position]) + 2 * LONGEST_VALUE_BYTES,
    ids: NO_IDS as TextValues['ids'],
    numbers: NO_NUMBERS as Float64Array,
  }));

  function learnTexts(position: number, texts: TextValues['texts']): void {
    const cell = cells[position];
    for (const text of texts.slice(cell.texts.length)) {
      const ready = style.ready?.[position]?.[cell.texts.length];
      const phrase = phrases.add(style.leads[position] + (ready ?? (text === null ? style.blank : style.escape(text))));
      cell.texts.push(phrase);
      cell.mostBytes = Math.max(cell.mostBytes, phrases.words[phrase] + 8);
    }
  }

  return {
    header: Buffer.from(style.header),
    partRows: PART_ROWS,
    mostThreads: 5,
    encodePart({ length, columns }, into) {
      for (const [position, column] of columns.entries()) {
        if (isText(column)) learnTexts(position, column.texts);
        Object.assign(cells[position], isText(column) ? { ids: column.ids } : { numbers: column });
      }
      const lineBytes = cells.reduce((sum, { mostBytes }) => sum + mostBytes, 0);
      const { words } = phrases;
      for (let row = 0; row < length; row++) {
        const view = into.reserve(lineBytes);
        let at = into.length;
        for (let position = 0; position < cells.length; position++) {
          const cell = cells[position];
          if (cell.numbers === NO_NUMBERS) {
            at = writePhrase(view, at, words, cell.texts[cell.ids[row]]);
            continue;
          }
          const value = cell.numbers[row];
          at = writePhrase(view, at, words, Number.isNaN(value) ? cell.blank : cell.lead);
          if (Number.isNaN(value)) continue;
          if (cell.type === 'time') at = writePhrase(view, writeTime(view, at, value), words, timeEnd);
          else at = writeNumber(view, at, value);
        }
        into.length = writePhrase(view, at, words, lineEnd);
      }
      return { pieces: [into.content] };
    },
  };
}

function csvText(text: string): string {
  const safe = escapeFormula(text);
  return /[",;\t\r\n]|^\s|\s$/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

export function csvFormat(schema: Schema): FileFormat {
  const header = `${schema.map(({ name }) => csvText(name)).join(',')}\n`;
  const leads = [...schema.map((_, position) => (position > 0 ? ',' : '')), '\n'];
  return lineFormat(schema, { header, leads, blank: '', timeQuote: '', escape: csvText });
}

export function ndjsonFormat(schema: Schema): FileFormat {
  const keys = schema.map(({ name }) => JSON.stringify(name.replace(/_(.)/g, (_, letter) => letter.toUpperCase())));
  const leads = [...keys.map((key, position) => `${position > 0 ? ',' : '{'}${key}:`), '}\n'];
  const ready = schema.map(({ json }) => json);
  return lineFormat(schema, { header: '', leads, blank: 'null', timeQuote: '"', escape: JSON.stringify, ready });
}

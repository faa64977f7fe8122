import { escapeFormula } from '../spreadsheet-text.js';
import { ByteBuilder } from './byte-builder.js';
import { type Encoder, isText, type Schema } from './table.js';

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

function lineEncoder(schema: Schema, style: LineStyle): Encoder {
  const unwritten = style.header ? [style.header] : [];
  const [blank, timeQuote, ...leads] = [style.blank, style.timeQuote, ...style.leads].map((text) => Buffer.from(text));
  const isTime = schema.map(({ type }) => type === 'time');
  // A text is escaped once, however often it occurs.
  const escaped = schema.map((_, position) => (style.ready?.[position] ?? []).map((text) => Buffer.from(text)));
  const builder = new ByteBuilder();
  return {
    encode({ length, columns }) {
      const ids = columns.map((column, position) => {
        if (!isText(column)) return undefined;
        for (const text of column.texts.slice(escaped[position].length))
          escaped[position].push(text === null ? blank : Buffer.from(style.escape(text)));
        return column.ids;
      });
      for (let row = 0; row < length; row++) {
        for (let position = 0; position < columns.length; position++) {
          builder.add(leads[position]);
          const textIds = ids[position];
          const value = textIds ? textIds[row] : (columns[position] as Float64Array)[row];
          if (textIds) builder.add(escaped[position][value]);
          else if (Number.isNaN(value)) builder.add(blank);
          else if (!isTime[position]) builder.addNumber(value);
          else {
            builder.add(timeQuote);
            builder.addTime(value);
            builder.add(timeQuote);
          }
        }
        builder.add(leads[columns.length]);
      }
      return [...unwritten.splice(0), builder.take()];
    },
    finish: () => unwritten.splice(0),
  };
}

function csvText(text: string): string {
  const safe = escapeFormula(text);
  return /[",;\t\r\n]|^\s|\s$/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

export function csvEncoder(schema: Schema): Encoder {
  const header = `${schema.map(({ name }) => csvText(name)).join(',')}\n`;
  const leads = [...schema.map((_, position) => (position > 0 ? ',' : '')), '\n'];
  return lineEncoder(schema, { header, leads, blank: '', timeQuote: '', escape: csvText });
}

export function ndjsonEncoder(schema: Schema): Encoder {
  const keys = schema.map(({ name }) => JSON.stringify(name.replace(/_(.)/g, (_, letter) => letter.toUpperCase())));
  const leads = [...keys.map((key, position) => `${position > 0 ? ',' : '{'}${key}:`), '}\n'];
  const ready = schema.map(({ json }) => json);
  return lineEncoder(schema, { header: '', leads, blank: 'null', timeQuote: '"', escape: JSON.stringify, ready });
}

import { formatIndex } from '../../market/rows.js';
import { printable } from '../../market/symbols.js';
import { formatTime } from '../../market/time.js';
import type { FileFormat } from './file-format.js';
import { isText, type Schema, type Table } from './table.js';

const WIDTHS = { time: 27, number: 13, text: 10, label: 7 };
const INDEX_WIDTH = 18;

/** Aligned and rounded, for reading. The bargain index carries its branch as a suffix. */
export function alignedFormat(schema: Schema): FileFormat {
  const index = schema.findIndex(({ name }) => name === 'bargain_index');
  // An indicator's output may have this name too.
  const branch = schema.findIndex(({ name, type }) => name === 'branch' && type === 'label');

  function cell(table: Table, position: number, row: number): string {
    const column = table.columns[position];
    if (isText(column)) return printable(column.texts[column.ids[row]] ?? '');
    if (Number.isNaN(column[row])) return '';
    if (schema[position].type === 'time') return formatTime(column[row]);
    if (position === index && branch >= 0) return formatIndex(column[row], cell(table, branch, row) as 'exp' | '0');
    return String(Number(column[row].toPrecision(schema[position].name.endsWith('_bps') ? 4 : 10)));
  }

  function line(textAt: (position: number) => string): string {
    const cells = schema.flatMap(({ name, type }, position) => {
      const width = Math.max(name.length, position === index ? INDEX_WIDTH : WIDTHS[type]);
      return position === branch ? [] : textAt(position)[type === 'number' ? 'padStart' : 'padEnd'](width);
    });
    return `${cells.join('  ').trimEnd()}\n`;
  }

  return {
    header: Buffer.from(line((position) => schema[position].name)),
    partRows: 8192,
    mostThreads: 3,
    encodePart(table, into) {
      for (let row = 0; row < table.length; row++)
        into.add(Buffer.from(line((position) => cell(table, position, row))));
      return { pieces: [into.content] };
    },
  };
}

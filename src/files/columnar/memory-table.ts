import { US_PER_MS } from '../../market/time.js';
import { InputError, quoted } from '../../support/errors.js';
import { isArrowTable, type NamedColumns, type TickTable } from '../tick-table.js';
import { type Column, doublesOf, float32Text, timeColumn } from './column.js';
import type { ColumnType } from './column-types.js';
import type { Table } from './table.js';

const GROUP_ROWS = 131_072;

type Values = NamedColumns[string];

/** A user's own table, which is read as a file is and never changed. */
export async function openMemoryTable(given: TickTable, label: string): Promise<Table> {
  if (isArrowTable(given)) {
    const { schema, batches } = given;
    return (await import('./arrow-table.js')).arrowTable({
      schema,
      count: batches.length,
      async *read({ isWanted }) {
        for (const [index, batch] of batches.entries()) if (isWanted(index)) yield { recordBatches: [batch] };
      },
    });
  }
  const [names, columns] = [Object.keys(given), Object.values(given)];
  const length = columns[0]?.length ?? 0;
  const uneven = columns.findIndex((values) => values.length !== length);
  if (uneven >= 0) {
    throw new InputError(
      `In ${label}, ${quoted(names[0])} has ${length} values and ${quoted(names[uneven])} has ${columns[uneven].length}; give each column one for each row.`,
    );
  }
  const types = columns.map(typeOf);
  const groupCount = Math.ceil(length / GROUP_ROWS);
  return {
    names,
    types,
    metadata: new Map(),
    groupCount,
    zoneOf: () => undefined,
    async *read({ positions, isWanted }) {
      for (let index = 0; index < groupCount; index++) {
        if (!isWanted(index)) continue;
        const [start, end] = [index * GROUP_ROWS, Math.min(length, (index + 1) * GROUP_ROWS)];
        const group = positions.map((position) => toColumn(columns[position].slice(start, end), types[position]));
        yield { groups: [{ columns: group, rowCount: end - start }], groupCount: 1 };
      }
    },
  };
}

const HOLDS: Record<string, ColumnType['holds']> = {
  number: 'number',
  bigint: 'number',
  string: 'text',
  boolean: 'flag',
  Date: 'time',
  Array: 'list',
};

/** Of all its values that are not blank. Numbers among texts pass for texts. */
function typeOf(values: Values): ColumnType {
  if (ArrayBuffer.isView(values)) return { name: values.constructor.name, holds: 'number' };
  const found = new Set<string>();
  let last: string | undefined;
  for (const value of values) {
    if (value === null || value === undefined) continue;
    const name = typeof value === 'object' ? Object.prototype.toString.call(value).slice(8, -1) : typeof value;
    if (name !== last) found.add(name);
    last = name;
  }
  const kinds = new Set([...found].map((name) => HOLDS[name] ?? 'other'));
  if (kinds.has('text')) kinds.delete('number');
  return { name: [...found].join(' and '), holds: kinds.size > 1 ? 'other' : ([...kinds][0] ?? 'text') };
}

function toColumn(values: Values, { name, holds }: ColumnType): Column {
  const { length } = values;
  const numberAt = (row: number): number => Number(values[row] ?? Number.NaN);
  if (holds === 'time')
    return timeColumn(
      doublesOf(length, (row) => numberAt(row) * US_PER_MS),
      0,
    );
  const text = (row: number): string => (Number.isNaN(values[row]) ? '' : String(values[row] ?? ''));
  if (holds !== 'number') return { text };
  if (name === 'Float32Array') return { text: (row) => text(row) && float32Text(numberAt(row)), isNumber: true };
  const isWide = values instanceof Float64Array || values instanceof BigInt64Array;
  return { text, isNumber: true, numbers: isWide ? values : doublesOf(length, numberAt) };
}

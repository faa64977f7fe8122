import type { PastItems, PastKind } from '../../client/queries.js';
import { ByteBuilder } from '../../files/output/byte-builder.js';
import { fileFormat } from '../../files/output/file-format.js';
import type { Schema, Table } from '../../files/output/table.js';
import { ROW_SCHEMA } from '../../files/output/tables.js';
import { ValueTable } from '../../indicators/value-table.js';
import { BAR_FIELDS } from '../../market/bars.js';
import { parseInstantUs } from '../../market/time.js';
import { TRADE_SCHEMA } from '../../trading/trade-table.js';
import type { Pace } from './pace.js';
import type { Query } from './query.js';

type Fields = Record<string, unknown>;

const STEP_ITEMS = 256;
const columns = (type: Schema[number]['type'], ...names: string[]): Schema => names.map((name) => ({ name, type }));
const camelCase = (name: string): string => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());

/** How a kind's items lie in a table. Rows, values and trades have the columns of their files. */
interface ItemColumns<Item> {
  readonly schema: Schema;
  /** By the columns' names in camel case. */
  fieldsOf(item: Item): object;
}

const LAYOUTS: { [Kind in PastKind]: (items: readonly PastItems[Kind][]) => ItemColumns<PastItems[Kind]> } = {
  rows: () => ({
    schema: ROW_SCHEMA,
    fieldsOf: (row) => (row.partial ? { ...row, flag: row.flag ? `${row.flag} partial` : 'partial' } : row),
  }),
  values(items) {
    const outputs = [...new Set(items.flatMap(({ values }) => Object.keys(values)))];
    const { schema } = new ValueTable([{ indicator: '', over: '', outputs, prices: [] }]);
    const named = (values: Fields) => Object.entries(values).map(([name, value]) => [camelCase(name), value]);
    return { schema, fieldsOf: (item) => ({ ...Object.fromEntries(named(item.values)), ...item }) };
  },
  bars: () => ({
    schema: [
      ...columns('time', 'time', 'start'),
      ...columns('text', 'symbol'),
      ...columns('number', ...BAR_FIELDS),
      ...columns('label', 'closed'),
    ],
    fieldsOf: (bar) => bar,
  }),
  trades: () => ({ schema: TRADE_SCHEMA, fieldsOf: (trade) => trade }),
  alerts: () => ({
    schema: [
      ...columns('time', 'time'),
      ...columns('text', 'symbol', 'rule', 'kind', 'window', 'side'),
      ...columns('number', 'bid', 'bid_size', 'ask', 'ask_size', 'vwap', 'gap_bps', 'bargain_index'),
      ...columns('text', 'message', 'values', 'id'),
    ],
    fieldsOf: (alert) => ({ ...alert, values: alert.values && JSON.stringify(alert.values) }),
  }),
};

export async function encodeItems(items: readonly object[], { kind, format }: Query, pace: Pace): Promise<Uint8Array> {
  const parts: Uint8Array[] = [];
  if (format === 'json') {
    for (let start = 0; start < items.length; start += STEP_ITEMS) {
      const text = JSON.stringify(items.slice(start, start + STEP_ITEMS));
      parts.push(Buffer.from(`${start > 0 ? ',' : ''}${text.slice(1, -1)}`));
      await pace.step();
    }
    return Buffer.concat([Buffer.from('['), ...parts, Buffer.from(']\n')]);
  }
  const { schema, fieldsOf } = (LAYOUTS[kind] as (items: readonly object[]) => ItemColumns<object>)(items);
  const [file, room, entries] = [await fileFormat(format, schema), new ByteBuilder(), [] as unknown[]];
  const textIds = schema.map(() => ({ texts: [], ids: new Map() }));
  parts.push(file.header);
  for (let start = 0, offset = file.header.length; start < items.length; start += 4 * STEP_ITEMS) {
    const table = tableOf(items.slice(start, start + 4 * STEP_ITEMS).map(fieldsOf) as Fields[], schema, textIds);
    const { pieces, part } = file.encodePart(table, room.emptied());
    entries.push(file.entryOf?.(part, offset));
    parts.push(Buffer.concat(pieces));
    offset += parts[parts.length - 1].length;
    await pace.step();
  }
  if (file.encodeEnd) parts.push(file.encodeEnd(entries));
  return Buffer.concat(parts);
}

/** An encoder takes each id to keep its text from one table to the next. */
function tableOf(
  items: readonly Fields[],
  schema: Schema,
  textIds: readonly { texts: (string | null)[]; ids: Map<string | null, number> }[],
): Table {
  const tableColumns = schema.map(({ name, type }, position) => {
    const key = camelCase(name);
    if (type === 'number') return Float64Array.from(items, (item) => Number(item[key] ?? Number.NaN));
    if (type === 'time') return Float64Array.from(items, (item) => parseInstantUs(String(item[key])));
    const { texts, ids } = textIds[position];
    const idOf = (item: Fields): number => {
      const text = item[key]?.toString() ?? null;
      if (!ids.has(text)) ids.set(text, texts.push(text) - 1);
      return ids.get(text) as number;
    };
    return { ids: Uint32Array.from(items, idOf), texts };
  });
  return { length: items.length, columns: tableColumns };
}

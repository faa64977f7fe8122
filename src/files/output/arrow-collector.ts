import * as arrow from 'apache-arrow';
import { arrowPacker, arrowSchema } from './arrow-columns.js';
import { isText, type Schema, type Table } from './table.js';

/** Makes an Arrow table in memory, with the columns and types that a file would have. */
export class ArrowCollector {
  private readonly schema: arrow.Schema;
  private readonly pack: ReturnType<typeof arrowPacker>;
  private readonly batches: arrow.RecordBatch[] = [];

  constructor(schema: Schema) {
    this.schema = arrowSchema(arrow, schema);
    this.pack = arrowPacker(schema);
  }

  /** It copies the table. */
  write(table: Table): void {
    const [{ schema }, { length }] = [this, table];
    if (length === 0) return;
    const columns = table.columns.map((column) => (isText(column) ? column : column.slice(0, length)));
    const children = this.pack({ length, columns }, (byteCount) => new Uint8Array(byteCount)).map((buffers, position) =>
      arrow.makeData({ type: schema.fields[position].type, length, ...buffers }),
    );
    const data = arrow.makeData({ type: new arrow.Struct(schema.fields), length, children });
    this.batches.push(new arrow.RecordBatch(schema, data));
  }

  finish(): arrow.Table {
    return new arrow.Table(this.schema, this.batches);
  }
}

/** Names are in snake case; JSON has them in camel case. A `label` is text that never comes from a user's data. */
export type Schema = readonly {
  readonly name: string;
  readonly type: 'time' | 'number' | 'text' | 'label';
  /** For a label that JSON has in another form: by id, the text after its key. */
  readonly json?: readonly string[];
}[];

/** Each row's position in a list that may grow from one table to the next, but never changes. */
export interface TextValues {
  readonly ids: Uint32Array | Uint8Array;
  readonly texts: readonly (string | null)[];
}

/** Rows to write, with an entry for each column of a schema. Times are in microseconds, and NaN is a blank. */
export interface Table {
  readonly length: number;
  readonly columns: readonly (Float64Array | TextValues)[];
}

/** Turns tables into a file's bytes. */
export interface Encoder {
  encode(table: Table): Chunk[];
  finish(): Chunk[];
}

export type Chunk = string | Uint8Array;

export function joinChunks(chunks: readonly Chunk[]): Buffer {
  return Buffer.concat(chunks.map((chunk) => (typeof chunk === 'string' ? Buffer.from(chunk) : chunk)));
}

export function isText(column: Float64Array | TextValues): column is TextValues {
  return 'ids' in column;
}

/** Gathers small tables, since a row group or record batch of a few rows costs more than it holds. */
export function gathering(encoder: Encoder, minRows: number): Encoder {
  let waiting: Table[] = [];
  let waitingRows = 0;
  const flush = (): Chunk[] => {
    const chunks = waitingRows > 0 ? encoder.encode(concatenate(waiting)) : [];
    [waiting, waitingRows] = [[], 0];
    return chunks;
  };
  return {
    encode(table) {
      if (table.length > 0) waiting.push(table);
      waitingRows += table.length;
      return waitingRows >= minRows ? flush() : [];
    },
    finish: () => [...flush(), ...encoder.finish()],
  };
}

export function concatenate(tables: readonly Table[]): Table {
  const length = tables.reduce((rows, table) => rows + table.length, 0);
  const columns = tables[tables.length - 1].columns.map((last, position) => {
    const joined = isText(last) ? new Uint32Array(length) : new Float64Array(length);
    let offset = 0;
    for (const { columns: parts, length: rows } of tables) {
      const part = parts[position];
      joined.set(isText(part) ? part.ids : part, offset);
      offset += rows;
    }
    return isText(last) ? { ids: joined as Uint32Array, texts: last.texts } : (joined as Float64Array);
  });
  return { length, columns };
}

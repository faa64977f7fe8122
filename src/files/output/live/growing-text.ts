import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { promisify } from 'node:util';
import { createGunzip, gzip } from 'node:zlib';
import { InputError } from '../../../support/errors.js';
import { ByteBuilder } from '../byte-builder.js';
import { fileFormat } from '../file-format.js';
import { isGzipName } from '../output.js';
import type { EditedFile } from './edited-file.js';
import type { FileDescription, GrowingFile } from './types.js';

const NEWLINE = 10;
const GZIP_MAGIC = Buffer.of(0x1f, 0x8b);

interface EarlierText {
  /** As many bytes as the header has, if there are so many. */
  readonly start: Buffer;
  readonly endsInNewline: boolean;
}

/**
 * Lines, plain or compressed. Each edit of a gzip is a whole member, and readers take a series of members as one.
 * Undefined for a gzip that is broken, since no reader would get past that to the new rows.
 */
export async function growingText(description: FileDescription, file: EditedFile): Promise<GrowingFile | undefined> {
  const { path, format, schema } = description;
  const isGzip = isGzipName(path);
  const { header, encodePart } = await fileFormat(format, schema);
  const [unwritten, room] = [[] as Uint8Array[], new ByteBuilder()];
  if (file.sizeBytes === 0) unwritten.push(header);
  else {
    const earlier = await (isGzip ? readGzip(description, file, header.length) : readPlain(file, header.length));
    if (!earlier) return undefined;
    if (!earlier.start.equals(header))
      throw new InputError(`${path} has other columns than this run writes; name another file.`);
    if (!earlier.endsInNewline) unwritten.push(Uint8Array.of(NEWLINE));
  }
  return {
    isFull: false,
    async editFor(tables) {
      for (const table of tables) {
        unwritten.push(Buffer.concat(encodePart(table, room.emptied()).pieces));
        // A long stretch of encoding would hold up the feed.
        await nextTurn();
      }
      const bytes = Buffer.concat(unwritten.splice(0));
      // An empty file is no gzip, so that gets an empty member.
      if (isGzip && (bytes.length > 0 || file.sizeBytes === 0)) return { bytes: await promisify(gzip)(bytes) };
      return bytes.length > 0 ? { bytes } : undefined;
    },
  };
}

async function readPlain(file: EditedFile, headerBytes: number): Promise<EarlierText> {
  const [last] = await file.read(file.sizeBytes - 1, 1);
  return { start: await file.read(0, headerBytes), endsInNewline: last === NEWLINE };
}

/** Only unpacking shows whether a gzip is whole, so one that another program wrote is read to its end, once. */
async function readGzip(
  { path, target }: FileDescription,
  file: EditedFile,
  headerBytes: number,
): Promise<EarlierText | undefined> {
  if (!GZIP_MAGIC.equals(await file.read(0, GZIP_MAGIC.length)))
    throw new InputError(`${path} is not a gzip, so this run cannot add to it; name another file.`);
  let [start, last] = [Buffer.alloc(0), NEWLINE];
  try {
    for await (const chunk of pipeline(createReadStream(target), createGunzip(), () => {})) {
      if (start.length < headerBytes) start = Buffer.concat([start, chunk]).subarray(0, headerBytes);
      if (file.isAsLeft && start.length === headerBytes) return { start, endsInNewline: true };
      last = chunk.at(-1);
    }
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code?.startsWith('Z_')) return undefined;
    throw error;
  }
  return { start, endsInNewline: last === NEWLINE };
}

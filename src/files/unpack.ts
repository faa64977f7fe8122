import { Readable } from 'node:stream';
import { TextDecoder } from 'node:util';
import { InputError, quoted } from '../support/errors.js';
import { ByteSource } from './byte-source.js';

const GZIP_MAGIC = '\x1f\x8b';
/** The second starts a frame that is passed over, as pzstd's files do. */
const ZSTD_MAGICS = ['\x28\xb5\x2f\xfd', '\x50\x2a\x4d\x18'];
const BYTE_ORDER_MARKS = { 'utf-16le': '\xff\xfe', 'utf-16be': '\xfe\xff' };

/** Closing it closes the sources that the chunks are made from. */
export function derived(chunks: AsyncIterable<Uint8Array>, ...from: ByteSource[]): Promise<ByteSource> {
  const stream = Readable.from(chunks, { objectMode: false });
  return ByteSource.ofStream(stream.on('close', () => Promise.all(from.map((source) => source.close()))));
}

export const isZstd = (source: ByteSource): boolean => ZSTD_MAGICS.some((magic) => source.startsWith(magic));

/** What a gzip or zstd holds, or else the source itself. */
export async function unpacked(source: ByteSource): Promise<ByteSource> {
  if (source.startsWith(GZIP_MAGIC)) return source.gunzip();
  if (!isZstd(source)) return source;
  const { unzstd } = await import('./zstd.js');
  return derived(unzstd(source), source);
}

/** Text in the given encoding, or in that of its byte order mark, as UTF-8. */
export async function asUtf8(source: ByteSource, given: string | undefined): Promise<ByteSource> {
  const encoding = Object.entries(BYTE_ORDER_MARKS).find(([, mark]) => source.startsWith(mark))?.[0] ?? given;
  if (encoding === undefined) return source;
  const decoder = decoderFor(encoding);
  async function* chunks(): AsyncGenerator<Buffer> {
    for await (const chunk of source.chunks()) yield Buffer.from(decoder.decode(chunk, { stream: true }));
    yield Buffer.from(decoder.decode());
  }
  return derived(chunks(), source);
}

function decoderFor(encoding: string): TextDecoder {
  try {
    return new TextDecoder(encoding);
  } catch {
    throw new InputError(`--encoding must be a name such as utf-16, windows-1252 or gbk, not ${quoted(encoding)}.`);
  }
}

import { CODECS, Workspace } from '../support/codecs.js';
import { type ByteSource, CHUNK_BYTES } from './byte-source.js';

const PIECE_BYTES = 1 << 18;

/** Unpacks a piece at a time, which bounds the memory. All that comes before any damage is still given. */
export async function* unzstd(source: ByteSource): AsyncGenerator<Uint8Array> {
  const space = new Workspace(['zstd', 'decompress'], PIECE_BYTES, CHUNK_BYTES);
  const { library: zstd, input, output, word } = space;
  const created = space.call(() => zstd.cu_decompress_stream_create(CODECS.zstd.id, word));
  if (created.failure) throw created.failure;
  const stream = created.word;
  function* pieces(run: (isFirst: boolean) => number): Generator<Uint8Array> {
    for (let isFirst = true; ; isFirst = false) {
      const { word: length, hasMore, failure } = space.call(() => run(isFirst));
      // A failure may have left the word as it was.
      if (length > 0 && !(failure && length === PIECE_BYTES)) yield space.result(length).slice();
      if (failure) throw failure;
      if (!hasMore) return;
    }
  }
  try {
    for await (const chunk of source.chunks()) {
      space.bytes.set(chunk, input);
      // The decoder keeps the input that it has not used.
      yield* pieces((isFirst) =>
        zstd.cu_decompress_stream_write(stream, input, isFirst ? chunk.length : 0, output, word),
      );
    }
    yield* pieces(() => zstd.cu_decompress_stream_finish(stream, output, word));
  } finally {
    zstd.cu_decompress_stream_destroy(stream);
    space.free();
  }
}

import { WorkerThread } from '../support/worker.js';
import { ByteSource } from './byte-source.js';
import type { ZstdWorker } from './zstd-worker.js';

/** Together they hold a few blocks of text, so the thread goes on while this one is busy with a batch. */
const [ROOM_BYTES, ROOM_COUNT] = [4 << 20, 6];

/** What a zstd file holds, unpacked by a thread of its own. `onRead` has been told of its first `countedBytes`. */
export function unzstdOnThread(
  path: string,
  countedBytes: number,
  onRead: (byteCount: number) => void,
): Promise<ByteSource> {
  const worker = new WorkerThread<ZstdWorker>('files/zstd-worker', 'buffers');
  worker.call((calls) => calls.open(path));
  const ask = (room: SharedArrayBuffer) => ({ room, filling: worker.call((calls) => calls.fill(room)) });
  async function* chunks(): AsyncGenerator<Uint8Array> {
    const asked = Array.from({ length: ROOM_COUNT }, () => ask(new SharedArrayBuffer(ROOM_BYTES)));
    for (let turn = 0, readBytes = countedBytes; ; turn = (turn + 1) % ROOM_COUNT) {
      const { room, filling } = asked[turn];
      const { length, packedBytes, failure } = await filling;
      onRead(packedBytes - readBytes);
      readBytes = packedBytes;
      if (length > 0) yield new Uint8Array(room, 0, length);
      if (length === ROOM_BYTES) asked[turn] = ask(room);
      else if (failure) throw failure;
      else return;
    }
  }
  return ByteSource.ofChunks(chunks(), () => worker.close());
}

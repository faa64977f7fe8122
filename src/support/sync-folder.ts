import { open } from 'node:fs/promises';

/** A new file's name reaches the disk only with its folder. Some systems cannot open a folder, and need no such step. */
export async function syncFolder(path: string): Promise<void> {
  const folder = await open(path).catch(() => undefined);
  await folder?.sync().catch(() => {});
  await folder?.close().catch(() => {});
}

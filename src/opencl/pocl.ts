import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

export const POCL_PLATFORM = 'Portable Computing Language';

function cacheFolder(): string {
  const { POCL_CACHE_DIR, XDG_CACHE_HOME, HOME } = process.env;
  return POCL_CACHE_DIR || join(XDG_CACHE_HOME || (HOME ? join(HOME, '.cache') : '/tmp'), 'pocl', 'kcache');
}

/** Without a folder to compile in, PoCL lists no device or builds nothing, and does not say why. */
export async function poclCacheProblem(): Promise<string | undefined> {
  const folder = cacheFolder();
  try {
    await mkdir(folder, { recursive: true });
    const trial = await mkdtemp(join(folder, 'trial-'));
    await writeFile(join(trial, 'byte'), '0').finally(() => rm(trial, { recursive: true }));
    return undefined;
  } catch (error) {
    return `PoCL cannot write to its cache folder ${folder} (${(error as NodeJS.ErrnoException).code}); set POCL_CACHE_DIR to a writable one`;
  }
}

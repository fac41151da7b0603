import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import envPaths from 'env-paths';

/** A path in the per-user cache, which `SCONCE_CACHE` can move. */
export function cachePath(...parts: string[]): string {
  return resolve(process.env.SCONCE_CACHE || envPaths('sconce', { suffix: '' }).cache, ...parts);
}

/** Runs `work` in a folder of its own in the cache, from which a finished result can be renamed into place. */
export async function inStagingFolder(work: (folder: string) => Promise<void>): Promise<void> {
  mkdirSync(cachePath('staging'), { recursive: true });
  const folder = mkdtempSync(join(cachePath('staging'), 'work-'));
  try {
    await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Fills the per-user cache with an official PyTorch wheel, which holds LibTorch's headers and libraries. */
import { spawnSync } from 'node:child_process';
import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { DeviceError } from '@sconce/core/backend';
import { inStagingFolder } from './cache.js';
import { inspect, installFolder, type LibTorch, python } from './locate.js';

/** The version that the conformance results come from. */
export const DEFAULT_VERSION = '2.13.0';

/** Installs `version` with pip, which also gets `pipArguments`. What the cache held stays until that has succeeded. */
export async function install(version: string, pipArguments: readonly string[]): Promise<LibTorch> {
  if (spawnSync(python(), ['-m', 'pip', '--version']).status !== 0) {
    throw new DeviceError(
      `libtorch: installing needs ${python()} with pip. Install those (\`sudo apt install python3-pip\`), or unpack LibTorch from pytorch.org and set LIBTORCH to its folder`,
    );
  }
  await inStagingFolder(async (folder) => {
    const target = join(folder, 'new');
    const args = [
      '-m',
      'pip',
      'install',
      '--no-compile',
      '--no-cache-dir',
      '--target',
      target,
      `torch==${version}`,
      ...pipArguments,
    ];
    // pip unpacks several gigabytes, which can be more than the system's temporary folder holds.
    const { status } = spawnSync(python(), args, { stdio: ['ignore', 2, 2], env: { ...process.env, TMPDIR: folder } });
    if (status !== 0) throw new DeviceError(`libtorch: pip could not install torch ${version}. Its messages are above`);
    inspect(join(target, 'torch'), 'the downloaded torch');
    if (existsSync(installFolder())) renameSync(installFolder(), join(folder, 'old'));
    renameSync(target, installFolder());
  });
  return inspect(join(installFolder(), 'torch'), 'the cached LibTorch');
}

// Run by `npm test`: gets a software adapter if Dawn finds none. Outside CI, a failure only skips the tests that need one.
// With --env it prints that adapter's variables for a shell: eval "$(node packages/backend-webgpu/test/set-up.js --env)"
import { spawnSync } from 'node:child_process';
import { cachePath } from '../../backend-libtorch/dist/toolchain/cache.js';
import { adapterKinds, findAdapter, NO_ADAPTER } from './adapter.js';

const prefix = cachePath('lavapipe');
const printsEnv = process.argv.includes('--env');

function installLavapipe() {
  if (process.platform !== 'linux' || !adapterKinds().includes('lavapipe')) return undefined;
  if (spawnSync('micromamba', ['--version']).error) return undefined;
  console.error('Installing lavapipe, a software adapter of about 300 MB, in the per-user cache.');
  const options = ['--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  const { status } = spawnSync('micromamba', ['create', ...options, 'mesa-lavapipe', 'libvulkan-loader'], {
    stdio: ['ignore', process.stderr, process.stderr],
  });
  if (status !== 0) throw new Error('micromamba could not install lavapipe');
  return findAdapter(prefix);
}

try {
  const found = findAdapter(prefix) ?? installLavapipe();
  if (!found) throw new Error(NO_ADAPTER);
  console.error(`WebGPU adapter: ${found.description}`);
  if (printsEnv) {
    for (const [name, value] of Object.entries(found.env))
      console.log(`export ${name}='${value.replaceAll("'", "'\\''")}'`);
  }
} catch (error) {
  const isFatal = printsEnv || process.env.CI === 'true';
  console.error(`${isFatal ? 'Cannot set up' : 'Skipping the tests of'} backend-webgpu. ${error.message}`);
  if (isFatal) process.exitCode = 1;
}

// Run by `npm test`: gets LibTorch if there is none, and compiles the addon. Outside CI, a failure only skips its tests.
import { buildAddon, checkCMake } from '../dist/toolchain/build.js';
import { DEFAULT_VERSION, install } from '../dist/toolchain/install.js';
import { findLibTorch } from '../dist/toolchain/locate.js';

try {
  let found = findLibTorch();
  if (!found) {
    checkCMake();
    console.error(`Installing LibTorch ${DEFAULT_VERSION} in the per-user cache. On Linux that downloads about 3 GB.`);
    found = await install(DEFAULT_VERSION, ['--quiet']);
  }
  await buildAddon(found);
} catch (error) {
  console.error(
    `${process.env.CI === 'true' ? 'Cannot set up' : 'Skipping the tests of'} backend-libtorch. ${error.message}`,
  );
  if (process.env.CI === 'true') process.exitCode = 1;
}

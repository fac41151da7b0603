/** The `sconce-libtorch` command. */
import { rmSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { addonPath } from './toolchain/build.js';
import { DEFAULT_VERSION, install } from './toolchain/install.js';
import { loadAddon } from './toolchain/load.js';
import { requireLibTorch } from './toolchain/locate.js';

const USAGE = `Usage: sconce-libtorch <command>

  install [--version V] [-- pip options]
      Downloads an official PyTorch build (default ${DEFAULT_VERSION}) into the per-user cache, and prints its folder.
  build
      Compiles the addon afresh for the LibTorch in use, and checks that it loads.

LibTorch is that of $LIBTORCH, else that of the active Python environment, else the cached one.`;

try {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { version: { type: 'string', default: DEFAULT_VERSION }, help: { type: 'boolean', short: 'h' } },
  });
  const [command, ...pipArguments] = positionals;
  if (values.help) console.log(USAGE);
  else if (command === 'install') console.log((await install(values.version, pipArguments)).root);
  else if (command === 'build') {
    rmSync(addonPath(requireLibTorch()), { force: true });
    const { version, root } = await loadAddon();
    console.log(`The addon works with LibTorch ${version} at ${root}`);
  } else throw new Error(USAGE);
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}

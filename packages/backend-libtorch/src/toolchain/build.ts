/** Compiles the addon with cmake-js, once for each LibTorch and each version of its source. */
import { execFile, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { DeviceError } from '@sconce/core/backend';
import { cachePath, inStagingFolder } from './cache.js';
import type { LibTorch } from './locate.js';

const SOURCE = fileURLToPath(new URL('../../native', import.meta.url));
const folderOf = (dependency: string) => dirname(createRequire(import.meta.url).resolve(`${dependency}/package.json`));

/** Whether to build with AddressSanitizer. */
const sanitizes = () => process.env.SCONCE_SANITIZE === '1';

const COMPILER_COMMANDS: Partial<Record<string, string>> = {
  darwin: 'xcode-select --install',
  win32: 'winget install Microsoft.VisualStudio.2022.BuildTools',
};

/** The path has the version, and a hash of all else that the binary depends on. It links to LibTorch by its path. */
export function addonPath({ root, version }: LibTorch): string {
  const hash = createHash('sha256').update(`${root} ${process.platform} ${process.arch} ${sanitizes()}`);
  for (const name of readdirSync(SOURCE).sort()) hash.update(readFileSync(join(SOURCE, name)));
  // The CPU and CUDA builds of one version can take each other's place.
  const libraries = readdirSync(join(root, 'lib')).filter((name) => /torch_cpu|torch_cuda\./.test(name));
  for (const name of libraries.sort()) hash.update(`${name} ${statSync(join(root, 'lib', name)).size}`);
  return cachePath('addon', `${version}-${hash.digest('hex').slice(0, 16)}.node`);
}

/** Throws if CMake is missing. CMake looks for the compiler itself. */
export function checkCMake(): void {
  if (spawnSync('cmake', ['--version']).status === 0) return;
  throw new DeviceError('libtorch: compiling the addon needs CMake, which is not on the PATH. Run `pip install cmake`');
}

/** The error for a failed build, given all that it printed. */
export function explainBuild(output: string, { root, version }: LibTorch): DeviceError {
  const compiler = COMPILER_COMMANDS[process.platform] ?? 'sudo apt install build-essential';
  const cause = /CMAKE_CXX_COMPILER|CMAKE_MAKE_PROGRAM|variable CXX|cxx_std_20|Compiler toolset|no Visual C/i.test(
    output,
  )
    ? `compiling the addon needs a C++20 compiler and make. Run \`${compiler}\`, or set CXX`
    : /Could not find \w+_LIBRARY/.test(output)
      ? `a library is missing from ${join(root, 'lib')}. Install it again, or run \`npx sconce-libtorch install\` and set LIBTORCH to the folder that that prints`
      : `the addon does not compile against LibTorch ${version} at ${root}`;
  return new DeviceError(`libtorch: ${cause}\n\n${output.trim().split('\n').slice(-25).join('\n')}`);
}

/** Returns the path of the addon, after compiling it if need be. Several processes can do so at once. */
export async function buildAddon(libtorch: LibTorch): Promise<string> {
  const path = addonPath(libtorch);
  if (existsSync(path)) return path;
  checkCMake();
  console.error(
    `Compiling Sconce's addon for LibTorch ${libtorch.version}. This happens once, and takes about a minute.`,
  );
  await inStagingFolder(async (folder) => {
    const variables = {
      LIBTORCH: libtorch.root,
      NODE_ADDON_API: folderOf('node-addon-api'),
      NODE_API_HEADERS: join(folderOf('node-api-headers'), 'include'),
      SANITIZE: sanitizes() ? 'ON' : 'OFF',
    };
    const flags = Object.entries(variables).map(([name, value]) => `--CD${name}=${value}`);
    const command = [
      join(folderOf('cmake-js'), 'bin/cmake-js'),
      'build',
      '--directory',
      SOURCE,
      '--out',
      folder,
      '--parallel',
      '2',
      ...flags,
    ];
    await promisify(execFile)(process.execPath, command, { cwd: folder, maxBuffer: 2 ** 26 }).catch(
      ({ stdout, stderr }) => {
        throw explainBuild(`${stdout}\n${stderr}`, libtorch);
      },
    );
    mkdirSync(dirname(path), { recursive: true });
    renameSync(join(folder, 'Release/addon.node'), path);
  });
  return path;
}

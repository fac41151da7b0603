/** Finds LibTorch: in `LIBTORCH`, else in the active Python environment, else in the per-user cache. */
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { DeviceError } from '@sconce/core/backend';
import { cachePath } from './cache.js';

/** A folder with LibTorch's `include` and `lib`. */
export interface LibTorch {
  readonly root: string;
  readonly version: string;
}

/** The command that fills the cache. */
export const INSTALL_COMMAND = 'npx sconce-libtorch install';

/** The Python of the active environment, unless `PYTHON` names another. */
export const python = (): string => process.env.PYTHON || (process.platform === 'win32' ? 'python' : 'python3');

/** Where `install` puts the wheel and its dependencies. */
export const installFolder = (): string => cachePath('libtorch');

const OLDEST = [2, 11];
const VERSION_HEADERS = ['include/torch/headeronly/version.h', 'include/torch/csrc/api/include/torch/version.h'];

/** Checks a folder that `origin` led to. */
export function inspect(root: string, origin: string): LibTorch {
  const header = VERSION_HEADERS.map((path) => join(root, path)).find(existsSync);
  if (!header || !existsSync(join(root, 'lib'))) {
    throw new DeviceError(
      `libtorch: ${origin} is ${root}, which lacks LibTorch's include and lib folders. Set LIBTORCH to an unpacked ` +
        `LibTorch or a Python torch package, or run \`${INSTALL_COMMAND}\` and set it to the folder that that prints`,
    );
  }
  const text = readFileSync(header, 'utf8');
  const parts = ['MAJOR', 'MINOR', 'PATCH'].map((part) =>
    Number(text.match(`#define TORCH_VERSION_${part} (\\d+)`)?.[1]),
  );
  const version = parts.join('.');
  if (parts[0] > OLDEST[0] || (parts[0] === OLDEST[0] && parts[1] >= OLDEST[1]))
    return { root: realpathSync(root), version };
  throw new DeviceError(
    `libtorch: ${origin} is version ${version}, at ${root}, but ${OLDEST.join('.')} or later is needed. Upgrade it, ` +
      `or run \`${INSTALL_COMMAND}\` and set LIBTORCH to the folder that that prints`,
  );
}

/** Finding the package takes a fraction of the time of importing it. */
function pythonTorch(): string | undefined {
  const script = "import importlib.util as u, os; print(os.path.dirname(u.find_spec('torch').origin))";
  const { status, stdout } = spawnSync(python(), ['-c', script], {
    encoding: 'utf8',
    env: { ...process.env, PYTHONUTF8: '1' },
  });
  return status === 0 ? stdout.trim() : undefined;
}

/** The LibTorch to use, if there is one. One that is there but unfit throws. */
export function findLibTorch(): LibTorch | undefined {
  if (process.env.LIBTORCH) return inspect(process.env.LIBTORCH, 'LIBTORCH');
  const fromPython = pythonTorch();
  if (fromPython) return inspect(fromPython, `the torch of ${python()}`);
  const cached = join(installFolder(), 'torch');
  return existsSync(cached) ? inspect(cached, 'the cached LibTorch') : undefined;
}

/** The LibTorch to use. */
export function requireLibTorch(): LibTorch {
  const found = findLibTorch();
  if (found) return found;
  throw new DeviceError(
    `libtorch: LibTorch is not installed. Run \`${INSTALL_COMMAND}\`, activate a Python environment that has torch, ` +
      'or set LIBTORCH to an unpacked LibTorch',
  );
}

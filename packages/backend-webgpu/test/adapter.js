// Finds the environment in which Dawn has an adapter: the machine's own, or else one that runs on the CPU.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { findChromium } from '../../testkit/test/browser/chromium.js';

const PROBE = `
  import { create } from 'webgpu';
  globalThis.gpu = create([]);
  const adapter = await gpu.requestAdapter();
  if (adapter) console.log(adapter.info.description || adapter.info.device);
  process.exit(adapter ? 0 : 1);`;

/** Drivers and libraries are looked up once in a process, so each environment is tried in a new one. */
function probe(env) {
  const { status, stdout } = spawnSync(process.execPath, ['--input-type=module', '--eval', PROBE], {
    cwd: new URL('..', import.meta.url),
    env: { ...process.env, ...env },
    encoding: 'utf8',
    timeout: 30_000,
  });
  return status === 0 ? stdout.trim() : undefined;
}

/**
 * The ways to use a Vulkan driver: alone, or with the libraries that came with it. Those serve a machine that has no
 * Vulkan loader, or whose libstdc++, which Node loads before the driver, is too old.
 */
function withDriver(manifest, libraries) {
  const LD_LIBRARY_PATH = [libraries, process.env.LD_LIBRARY_PATH].filter(Boolean).join(':');
  return [{ VK_DRIVER_FILES: manifest }, { VK_DRIVER_FILES: manifest, LD_LIBRARY_PATH }];
}

function swiftShader() {
  const chromium = findChromium();
  if (!chromium || !existsSync(chromium)) return [];
  // A distribution's command is a script, and the browser itself is under lib.
  const path = realpathSync(chromium);
  return ['.', `../lib/${basename(path)}`, `../lib64/${basename(path)}`]
    .map((folder) => join(dirname(path), folder, 'vk_swiftshader_icd.json'))
    .filter(existsSync)
    .flatMap((manifest) => withDriver(manifest, dirname(manifest)));
}

function lavapipe(prefix) {
  const folder = join(prefix, 'share/vulkan/icd.d');
  if (!existsSync(folder)) return [];
  return readdirSync(folder).flatMap((name) => withDriver(join(folder, name), join(prefix, 'lib')));
}

/** SwiftShader comes before lavapipe since it compiles a small shader in a quarter of the time. It has no `shader-f16`. */
const SOURCES = { system: () => [{}], swiftshader: swiftShader, lavapipe };

/** The kinds of adapter to try, in order. `SCONCE_ADAPTER` names just one. */
export function adapterKinds() {
  const kinds = Object.keys(SOURCES);
  const chosen = process.env.SCONCE_ADAPTER;
  if (!chosen) return kinds;
  if (kinds.includes(chosen)) return [chosen];
  throw new Error(`SCONCE_ADAPTER must be one of ${kinds.join(', ')}, got '${chosen}'`);
}

/** What to say when {@link findAdapter} finds none. */
export const NO_ADAPTER =
  `Dawn finds no ${process.env.SCONCE_ADAPTER || 'WebGPU'} adapter. For a software one on Linux, install Chromium ` +
  '(SwiftShader), or put micromamba on PATH and run `npm test` (lavapipe)';

/** An adapter's `description` and the `env` that it needs, if there is one. Lavapipe is looked for in `prefix`. */
export function findAdapter(prefix) {
  for (const env of adapterKinds().flatMap((kind) => SOURCES[kind](prefix))) {
    const description = probe(env);
    if (description !== undefined) return { description, env };
  }
}

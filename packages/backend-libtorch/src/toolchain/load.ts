/** Loads the addon, and explains the ways in which that fails. */
import { createRequire } from 'node:module';
import { delimiter, join } from 'node:path';
import { DeviceError } from '@sconce/core/backend';
import type { Addon } from '../addon.js';
import { buildAddon } from './build.js';
import { INSTALL_COMMAND, type LibTorch, requireLibTorch } from './locate.js';

const USE_OFFICIAL = `run \`${INSTALL_COMMAND}\` and set LIBTORCH to the folder that that prints`;

/** The error for an addon that the system would not load, given the loader's message. */
export function explainLoad(message: string, { root, version }: LibTorch, path: string): DeviceError {
  // A conda environment keeps its libraries in the `lib` that holds `pythonX.Y/site-packages/torch`.
  const libraries = root.match(/^(.*\/lib)\/python[\d.]+\/site-packages/)?.[1] ?? join(root, 'lib');
  let cause = `the addon at ${path} does not load. Delete it to have it compiled again`;
  if (/(GLIBCXX|CXXABI)_[\d.]+'? not found/.test(message)) {
    cause = `LibTorch ${version} needs a newer libstdc++ than the one that Node has already loaded. Start Node with \`LD_PRELOAD=${join(libraries, 'libstdc++.so.6')}\`, or ${USE_OFFICIAL}`;
  } else if (/undefined symbol|symbol not found|procedure could not be found/i.test(message)) {
    cause = `the libraries at ${root} do not match their headers or the compiler's C++ ABI. Take any other LibTorch off LD_LIBRARY_PATH and run \`npx sconce-libtorch build\`, or ${USE_OFFICIAL}`;
  } else if (/cannot open shared object|library not loaded|module could not be found/i.test(message)) {
    cause = `LibTorch ${version} at ${root} needs a library that is missing. Add its folder to LD_LIBRARY_PATH, or ${USE_OFFICIAL}`;
  }
  return new DeviceError(`libtorch: ${cause}\n\n${message}`);
}

/** The addon, and the LibTorch that it runs on. */
export interface Loaded extends LibTorch {
  readonly addon: Addon;
}

async function load(): Promise<Loaded> {
  const libtorch = requireLibTorch();
  const path = await buildAddon(libtorch);
  // Windows has no run path.
  if (process.platform === 'win32') process.env.PATH = join(libtorch.root, 'lib') + delimiter + process.env.PATH;
  try {
    return { ...libtorch, addon: createRequire(import.meta.url)(path) };
  } catch (error) {
    throw explainLoad((error as Error).message, libtorch, path);
  }
}

let loading: Promise<Loaded> | undefined;

/** Finds LibTorch, and builds and loads the addon, once. After a failure it tries afresh. */
export function loadAddon(): Promise<Loaded> {
  loading ??= load().catch((error) => {
    loading = undefined;
    throw error;
  });
  return loading;
}

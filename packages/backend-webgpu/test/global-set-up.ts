import { cachePath } from '../../backend-libtorch/src/toolchain/cache.js';
import { findAdapter } from './adapter.js';

/** Run by vitest before it starts its workers. They inherit the adapter's environment, as do their own children. */
export function setup(project) {
  const found = findAdapter(cachePath('lavapipe'));
  Object.assign(process.env, found?.env);
  project.provide('adapter', found);
}

/** The backends that Sconce is timed on. */
import type { WebGpuBackend } from '@sconce/backend-webgpu';
import * as torch from '@sconce/core';
import type { Started } from './serve.js';

const BACKENDS = {
  cpu: async (threads: number) => (await import('@sconce/backend-cpu')).cpu({ threads }),
  libtorch: async (threads: number) => (await import('@sconce/backend-libtorch')).libtorch({ threads }),
  webgpu: async () => (await import('@sconce/backend-webgpu')).webgpu(),
};

/** A name that `--backend` takes. */
export type BackendName = keyof typeof BACKENDS;

/** Every such name. */
export const BACKEND_NAMES = Object.keys(BACKENDS) as BackendName[];

/** Makes the backend the default device, with its description as the version. */
export async function useBackend(name: BackendName, threads: number): Promise<Started> {
  const backend = await BACKENDS[name](threads);
  await torch.use(backend);
  const version = backend.description;
  if (name !== 'webgpu') return { version };
  const gpu = backend as WebGpuBackend;
  return { version, wait: () => gpu.synchronize(), counts: () => gpu.stats() };
}

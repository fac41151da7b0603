/** The backends that Sconce is timed on. */
import * as torch from '@sconce/core';

const BACKENDS = {
  cpu: async (threads: number) => (await import('@sconce/backend-cpu')).cpu({ threads }),
  libtorch: async (threads: number) => (await import('@sconce/backend-libtorch')).libtorch({ threads }),
};

/** A name that `--backend` takes. */
export type BackendName = keyof typeof BACKENDS;

/** Every such name. */
export const BACKEND_NAMES = Object.keys(BACKENDS) as BackendName[];

/** Makes the backend the default device, and returns its description. */
export async function useBackend(name: BackendName, threads: number): Promise<string> {
  const backend = await BACKENDS[name](threads);
  await torch.use(backend);
  return backend.description;
}

/** The backends that `--backend` can name. Only the chosen one is imported. */
export const BACKENDS = {
  cpu: async () => (await import('@sconce/backend-cpu')).cpu(),
  libtorch: async () => (await import('@sconce/backend-libtorch')).libtorch(),
  'libtorch:cuda': async () => (await import('@sconce/backend-libtorch')).libtorch({ device: 'cuda:0' }),
  webgpu: async () => (await import('@sconce/backend-webgpu')).webgpu(),
};

/** The name of one of them. */
export type BackendName = keyof typeof BACKENDS;

import type { Runtime } from '../runtime.js';

export const embeddingKernels = (_runtime: Runtime) => ({});

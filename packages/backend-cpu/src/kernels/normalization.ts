import type { Runtime } from '../runtime.js';

export const normalizationKernels = (_runtime: Runtime) => ({});

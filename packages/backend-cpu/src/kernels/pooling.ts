import type { Runtime } from '../runtime.js';

export const poolingKernels = (_runtime: Runtime) => ({});

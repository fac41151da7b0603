import type { Runtime } from '../runtime.js';

export const recurrentKernels = (_runtime: Runtime) => ({});

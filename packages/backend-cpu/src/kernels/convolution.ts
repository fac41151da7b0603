import type { Runtime } from '../runtime.js';

export const convolutionKernels = (_runtime: Runtime) => ({});

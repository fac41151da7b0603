import type { Runtime } from '../runtime.js';

export const attentionKernels = (_runtime: Runtime) => ({});

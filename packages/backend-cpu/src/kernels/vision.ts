import type { Runtime } from '../runtime.js';

export const visionKernels = (_runtime: Runtime) => ({});

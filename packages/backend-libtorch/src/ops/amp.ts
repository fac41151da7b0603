export const ampKernels = {};

export const poolingKernels = {};

export const normalizationKernels = {};

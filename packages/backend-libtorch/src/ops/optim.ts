export const optimKernels = {};

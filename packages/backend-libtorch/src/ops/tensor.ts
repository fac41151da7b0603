export const tensorKernels = {};

export const recurrentKernels = {};

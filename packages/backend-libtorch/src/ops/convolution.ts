export const convolutionKernels = {};

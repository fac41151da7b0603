export const visionKernels = {};

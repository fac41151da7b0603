export const attentionKernels = {};

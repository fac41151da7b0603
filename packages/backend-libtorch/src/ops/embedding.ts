export const embeddingKernels = {};

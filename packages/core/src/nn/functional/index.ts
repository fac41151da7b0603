/** `nn.functional`: what the modules compute, as functions that hold no state. */
export type { Reduction } from '../../backend/kernels.js';
export type { AdaptiveResult } from '../../ops/nn/adaptive.js';
export type { Lengths } from '../../ops/nn/ctc-lengths.js';
export * from './activation.js';
export * from './adaptive.js';
export * from './attention.js';
export * from './convolution.js';
export * from './ctc-loss.js';
export * from './distance.js';
export * from './dropout.js';
export * from './embedding.js';
export * from './linear.js';
export * from './loss.js';
export * from './normalization.js';
export type { FunctionalOptions } from './options.js';
export * from './padding.js';
export * from './pooling.js';
export * from './vision.js';

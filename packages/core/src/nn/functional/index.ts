/** `nn.functional`: what the modules compute, as functions that hold no state. */
export type { Reduction } from '../../backend/kernels.js';
export type { AdaptiveResult } from '../../ops/nn/adaptive.js';
export type { Lengths } from '../../ops/nn/ctc-lengths.js';
export * from './activation.js';
export * from './adaptive.js';
export * from './ctc-loss.js';
export * from './embedding.js';
export * from './linear.js';
export * from './loss.js';
export type { FunctionalOptions } from './options.js';

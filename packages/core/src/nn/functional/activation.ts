/** Activation functions. */

export * from './activation/piecewise.js';
export type { InPlaceFuncOptions } from './activation/run.js';
export * from './activation/smooth.js';
export * from './activation/softmax.js';

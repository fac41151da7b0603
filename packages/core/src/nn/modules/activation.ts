/** Activation modules. */
export * from './activation/piecewise.js';
export * from './activation/smooth.js';
export * from './activation/softmax.js';

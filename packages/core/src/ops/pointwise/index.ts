/** Every pointwise function that is also a Tensor method with an in-place form. */
export * from './binary.js';
export * from './elementary.js';
export * from './numeric.js';
export * from './special.js';
export * from './ternary.js';
export * from './unary.js';

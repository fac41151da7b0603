export * from './loss/binary.js';
export * from './loss/margin.js';
export * from './loss/probability.js';
export * from './loss/regression.js';
export * from './loss/similarity.js';

/** The tensor ops that are functions of the `torch` namespace. */
export { clone } from './copy.js';
export {
  arange,
  empty,
  emptyLike,
  eye,
  full,
  fullLike,
  linspace,
  ones,
  onesLike,
  tensor,
  zeros,
  zerosLike,
} from './creation.js';
export type { Destination } from './destination.js';
export { diag, diagEmbed, diagonal, trace, tril, triu } from './diagonal.js';
export * from './einsum.js';
export * from './extrema.js';
export type { TensorOptions } from './factory.js';
export { gather, indexAdd, indexSelect, scatter, scatterAdd } from './gather.js';
export { type Index, type Slice, slice } from './indexing/basic.js';
export { maskedSelect, maskedSelectAsync, nonzero, nonzeroAsync } from './indexing/get.js';
export * from './join.js';
export * from './logic.js';
export * from './matmul.js';
export * from './pointwise/binary.js';
export * from './pointwise/ternary.js';
export * from './pointwise/unary.js';
export * from './pointwise/where.js';
export * from './prod.js';
export * from './products.js';
export * from './random/factories.js';
export {
  defaultGenerator,
  Generator,
  getRngState,
  manualSeed,
  type RandomOptions,
  setRngState,
} from './random/generator.js';
export { bernoulli } from './random/sampling.js';
export * from './rearrange.js';
export type { Dims, ReduceOptions, ValuesAndIndices } from './reduce-op.js';
export * from './softmax.js';
export * from './sort.js';
export * from './statistics.js';
export * from './sum.js';
export * from './views.js';

/** The tensor ops that are functions of the `torch` namespace. */
export { clone } from './copy.js';
export * from './counting.js';
export {
  arange,
  empty,
  emptyLike,
  eye,
  full,
  fullLike,
  hammingWindow,
  hannWindow,
  linspace,
  logspace,
  ones,
  onesLike,
  tensor,
  trilIndices,
  triuIndices,
  zeros,
  zerosLike,
} from './creation.js';
export type { Destination } from './destination.js';
export { diag, diagEmbed, diagonal, trace, tril, triu } from './diagonal.js';
export * from './einsum.js';
export * from './extrema.js';
export type { TensorOptions } from './factory.js';
export { gather, indexAdd, indexCopy, indexSelect, scatter, scatterAdd } from './gather.js';
export { type Index, type Slice, slice } from './indexing/basic.js';
export { maskedSelect, maskedSelectAsync, nonzero, nonzeroAsync } from './indexing/get.js';
export { indexPut } from './indexing/put.js';
export * from './join.js';
export * from './limits.js';
export * as linalg from './linalg.js';
export * from './logic.js';
export * from './matmul.js';
export * from './order.js';
export * from './pointwise/index.js';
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
export * from './random/multinomial.js';
export { bernoulli } from './random/sampling.js';
export * from './rearrange.js';
export type { Dims, ReduceOptions, ValuesAndIndices } from './reduce-op.js';
export * from './reductions.js';
export * from './running.js';
export { scatterReduce } from './scatter-reduce.js';
export * from './search.js';
export * from './softmax.js';
export * from './sort.js';
export * from './statistics.js';
export * from './sum.js';
export { indexFill, maskedScatter, take, takeAlongDim } from './take.js';
export * from './views.js';

/** `@sconce/core`: tensors, autograd, modules and optimizers. Use it with one backend package. */
import './ops/methods.js';

export * as autograd from './autograd/index.js';
export { enableGrad, isGradEnabled, noGrad } from './autograd/mode.js';
export type { Backend } from './backend/contract.js';
export { getDefaultDevice, registerBackend, use } from './backend/registry.js';
export * as ctc from './ctc/index.js';
export * from './errors.js';
export * from './nn/enums.js';
export * as nn from './nn/index.js';
export { clone } from './ops/copy.js';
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
} from './ops/creation.js';
export type { Destination } from './ops/destination.js';
export * from './ops/extrema.js';
export type { TensorOptions } from './ops/factory.js';
export { gather, indexAdd, indexSelect, scatter, scatterAdd } from './ops/gather.js';
export { type Index, type Slice, slice } from './ops/indexing/basic.js';
export { maskedSelect, maskedSelectAsync, nonzero, nonzeroAsync } from './ops/indexing/get.js';
export * from './ops/join.js';
export * from './ops/logic.js';
export * from './ops/matmul.js';
export * from './ops/pointwise/binary.js';
export * from './ops/pointwise/unary.js';
export * from './ops/pointwise/where.js';
export * from './ops/prod.js';
export * from './ops/random/factories.js';
export {
  defaultGenerator,
  Generator,
  getRngState,
  manualSeed,
  type RandomOptions,
  setRngState,
} from './ops/random/generator.js';
export { bernoulli } from './ops/random/sampling.js';
export * from './ops/rearrange.js';
export type { Dims, ReduceOptions, ValuesAndIndices } from './ops/reduce-op.js';
export * from './ops/softmax.js';
export * from './ops/sort.js';
export * from './ops/statistics.js';
export * from './ops/sum.js';
export * from './ops/views.js';
export * as optim from './optim/index.js';
export { type DType, promoteTypes, type Scalar } from './tensor/dtype.js';
export type { HostTensor, NestedNumbers, TensorData } from './tensor/host.js';
export type { Shape } from './tensor/layout.js';
export type { Operand } from './tensor/promotion.js';
export { keep, scope } from './tensor/scope.js';
export { Tensor } from './tensor/tensor.js';

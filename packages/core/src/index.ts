/** `@sconce/core`: tensors, autograd, modules and optimizers. Use it with one backend package. */
import './ops/methods.js';

export * as amp from './amp/index.js';
export * as autograd from './autograd/index.js';
export {
  type AutocastDType,
  enableGrad,
  getAutocastDtype,
  inferenceMode,
  isAutocastEnabled,
  isGradEnabled,
  noGrad,
  setGradEnabled,
} from './autograd/mode.js';
export type { Backend } from './backend/contract.js';
export { getDefaultDevice, registerBackend, use } from './backend/registry.js';
export * as ctc from './ctc/index.js';
export * as data from './data/index.js';
export * from './errors.js';
export * from './nn/enums.js';
export * as nn from './nn/index.js';
export { type AutocastOptions, autocast } from './ops/autocast.js';
export * from './ops/index.js';
export * as optim from './optim/index.js';
export type { DType, Scalar } from './tensor/dtype.js';
export type { HostTensor, NestedNumbers, TensorData } from './tensor/host.js';
export type { Shape } from './tensor/layout.js';
export type { Operand } from './tensor/promotion.js';
export { keep, scope } from './tensor/scope.js';
export { Tensor } from './tensor/tensor.js';
export * as utils from './utils/index.js';

/** `@sconce/core/backend`: everything that a backend imports. */
export { checkBoolean, checkInteger, checkOptions, describe } from '../arguments.js';
export * from '../errors.js';
export * from '../ir/approximations.js';
export {
  type Binary,
  computeType,
  Expr,
  type FloatUnary,
  type Operator,
  type ScalarType,
  type Unary,
} from '../ir/expr.js';
export { Interpreter, type Register, type ScalarFunction, scalarFunction } from '../ir/interpreter.js';
export * from '../ir/program.js';
export {
  arrayClass,
  checkDType,
  DTYPES,
  type DType,
  elementSize,
  isFloating,
  isHalf,
  type StorageArray,
  type StorageArrayClass,
} from '../tensor/dtype.js';
export { halfCodecs } from '../tensor/half.js';
export {
  broadcastShapes,
  broadcastStrides,
  checkShape,
  coalesce,
  contiguousStrides,
  isContiguous,
  type Layout,
  type LoopNest,
  numel,
  type Shape,
  sameShape,
  span,
  viewStrides,
} from '../tensor/layout.js';
export type * from './contract.js';
export * from './host-checks.js';
export * from './interop.js';
export type * from './kernels.js';
export * from './signatures/activation.js';

export * from './signatures/attention.js';
export * from './signatures/convolution.js';
export * from './signatures/embedding.js';
export * from './signatures/loss.js';
export * from './signatures/normalization.js';
export * from './signatures/optim.js';
export * from './signatures/pooling.js';
export * from './signatures/recurrent.js';
export * from './signatures/tensor.js';
export * from './signatures/vision.js';
export * from './views.js';

/** Activation functions. */
import { checkBoolean } from '../../arguments.js';
import { ArgumentError } from '../../errors.js';
import * as family from '../../ops/nn/softmax.js';
import type { DType } from '../../tensor/dtype.js';
import { checkTensor, type Tensor } from '../../tensor/tensor.js';
import { type FunctionalOptions, readOptions } from './options.js';

/** Options of {@link relu}. */
export interface ReLUFuncOptions {
  /** Whether to overwrite the input and return it. Defaults to false. */
  inplace?: boolean;
}

/** `max(x, 0)` for each element. NaN stays NaN. */
export function relu(input: Tensor, options?: FunctionalOptions<ReLUFuncOptions>): Tensor {
  const { inplace = false } = readOptions('relu', options, ['inplace']);
  checkTensor('relu', 'the input', input);
  return checkBoolean('relu', 'inplace', inplace) ? input.relu_() : input.relu();
}

/** Options of {@link softmax}, {@link logSoftmax} and {@link softmin}. */
export interface SoftmaxFuncOptions {
  /** The dim along which the probabilities sum to 1. */
  dim: number;
  /** The dtype that the input is cast to first. Defaults to the input's, which must then be floating-point. */
  dtype?: DType;
}

/** A function of the softmax family. Its `dim` is required, by position or in the options. */
export interface SoftmaxFunction {
  (input: Tensor, dim: number, options?: Omit<SoftmaxFuncOptions, 'dim'>): Tensor;
  (input: Tensor, options: FunctionalOptions<SoftmaxFuncOptions>): Tensor;
}

function withDimOption(name: 'softmax' | 'logSoftmax' | 'softmin', op: typeof family.softmax): SoftmaxFunction {
  return (input, dim, options?: Omit<SoftmaxFuncOptions, 'dim'>) => {
    if (typeof dim !== 'object') return op(input, dim, options);
    if (options !== undefined) throw new ArgumentError(`${name}: give dim and dtype in one options object`);
    const given = readOptions(name, dim, ['dim', 'dtype']);
    return op(input, given.dim as number, { dtype: given.dtype });
  };
}

/** `exp(x)`, scaled so that each slice along `dim` sums to 1. A slice that holds NaN or +inf, or only -inf, is NaN. */
export const softmax = withDimOption('softmax', family.softmax);

/** The logarithm of {@link softmax} along `dim`. It stays finite where the probabilities would round to 0. */
export const logSoftmax = withDimOption('logSoftmax', family.logSoftmax);

/** {@link softmax} of `-x`: the smallest element along `dim` gets the largest share. */
export const softmin = withDimOption('softmin', family.softmin);

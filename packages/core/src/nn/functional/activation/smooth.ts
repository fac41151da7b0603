/** Activations that are curves. They keep the input's shape, and take only floating-point input unless they say. */
import { checkChoice, checkNoOptions, checkNumber } from '../../../arguments.js';
import { ArgumentError } from '../../../errors.js';
import * as ops from '../../../ops/nn/activations.js';
import type { PointwiseOp } from '../../../ops/pointwise/op.js';
import { checkTensor, type Tensor } from '../../../tensor/tensor.js';
import { type FunctionalOptions, readOptions } from '../options.js';
import { type InPlaceFuncOptions, inPlaceOf, type Overwriting, overwriting, runOnFloats } from './run.js';

/** Options of {@link elu} and {@link celu}. */
export interface ELUFuncOptions extends InPlaceFuncOptions {
  /** The depth of the negative side. Defaults to 1. */
  alpha?: number;
}

/** `x` above 0, and `alpha * (exp(x) - 1)` elsewhere. */
export function elu(input: Tensor, options?: FunctionalOptions<ELUFuncOptions>): Tensor {
  const { alpha = 1, inplace } = readOptions('elu', options, ['alpha', 'inplace']);
  return runOnFloats('elu', ops.ELU, [input, checkNumber('elu', 'alpha', alpha), 1, 1], inplace);
}

/** {@link elu} in place. */
export function elu_(input: Tensor, options?: Overwriting<ELUFuncOptions>): Tensor {
  return elu(input, overwriting('elu_', options, ['alpha']));
}

/** The alpha and scale of SELU, from Klambauer and others (2017). */
const SELU_ALPHA = 1.6732632423543772;
const SELU_SCALE = 1.0507009873554805;

/** The {@link elu} whose constants keep a mean of 0 and a variance of 1. */
export function selu(input: Tensor, options?: FunctionalOptions<InPlaceFuncOptions>): Tensor {
  return runOnFloats('selu', ops.ELU, [input, SELU_ALPHA, SELU_SCALE, 1], inPlaceOf('selu', options));
}

/** {@link selu} in place. */
export function selu_(input: Tensor): Tensor {
  checkNoOptions('selu_', arguments, 1);
  return selu(input, { inplace: true });
}

/** `x` above 0, and `alpha * (exp(x / alpha) - 1)` elsewhere. Throws if `alpha` is 0. */
export function celu(input: Tensor, options?: FunctionalOptions<ELUFuncOptions>): Tensor {
  const { alpha = 1, inplace } = readOptions('celu', options, ['alpha', 'inplace']);
  if (checkNumber('celu', 'alpha', alpha) === 0) throw new ArgumentError('celu: alpha must be other than 0, got 0');
  return runOnFloats('celu', ops.ELU, [input, alpha, 1, 1 / alpha], inplace);
}

/** {@link celu} in place. */
export function celu_(input: Tensor, options?: Overwriting<ELUFuncOptions>): Tensor {
  return celu(input, overwriting('celu_', options, ['alpha']));
}

/** Options of {@link gelu}. */
export interface GELUFuncOptions {
  /** `'tanh'` estimates the CDF with a tanh. Defaults to `'none'`. */
  approximate?: 'none' | 'tanh';
}

/** `x` times the normal distribution's CDF at `x`. */
export function gelu(input: Tensor, options?: FunctionalOptions<GELUFuncOptions>): Tensor {
  const { approximate = 'none' } = readOptions('gelu', options, ['approximate']);
  const exact = checkChoice('gelu', 'approximate', approximate, ['none', 'tanh']) === 'none';
  return runOnFloats('gelu', exact ? ops.GELU : ops.GELU_TANH, [input]);
}

/** `x * sigmoid(x)`. */
export function silu(input: Tensor, options?: FunctionalOptions<InPlaceFuncOptions>): Tensor {
  return runOnFloats('silu', ops.SILU, [input], inPlaceOf('silu', options));
}

/** `x * tanh(softplus(x))`. */
export function mish(input: Tensor, options?: FunctionalOptions<InPlaceFuncOptions>): Tensor {
  return runOnFloats('mish', ops.MISH, [input], inPlaceOf('mish', options));
}

/** Options of {@link softplus}. */
export interface SoftplusFuncOptions {
  /** The sharpness of the bend. Defaults to 1. */
  beta?: number;
  /** Where `beta * x` is above this, the result is `x`. Defaults to 20. */
  threshold?: number;
}

/** `log(1 + exp(beta * x)) / beta`. */
export function softplus(input: Tensor, options?: FunctionalOptions<SoftplusFuncOptions>): Tensor {
  const { beta = 1, threshold = 20 } = readOptions('softplus', options, ['beta', 'threshold']);
  checkNumber('softplus', 'beta', beta);
  checkNumber('softplus', 'threshold', threshold);
  return runOnFloats('softplus', ops.SOFTPLUS, [input, beta, threshold]);
}

/** `log(sigmoid(x))`, which stays finite where the sigmoid would round to 0. */
export function logsigmoid(input: Tensor): Tensor {
  checkNoOptions('logsigmoid', arguments, 1);
  // It is `-softplus(-x)`, which is `x` to the last bit of a float64 from -40 down.
  return runOnFloats('logsigmoid', ops.SOFTPLUS, [input, -1, 40]);
}

/** `1 / (1 + exp(-x))`. Integers give float32. */
export function sigmoid(input: Tensor): Tensor {
  checkNoOptions('sigmoid', arguments, 1);
  return checkTensor('sigmoid', 'the input', input).sigmoid();
}

/** The hyperbolic tangent. Integers give float32. */
export function tanh(input: Tensor): Tensor {
  checkNoOptions('tanh', arguments, 1);
  return checkTensor('tanh', 'the input', input).tanh();
}

const promoting = (op: PointwiseOp, input: Tensor) =>
  op.apply([input], checkTensor(op.caller, 'the input', input).isFloatingPoint() ? input.dtype : 'float32');

/** `x - tanh(x)`. Integers give float32. */
export function tanhshrink(input: Tensor): Tensor {
  checkNoOptions('tanhshrink', arguments, 1);
  return promoting(ops.TANHSHRINK, input);
}

/** `x / (1 + |x|)`. Integers give float32. */
export function softsign(input: Tensor): Tensor {
  checkNoOptions('softsign', arguments, 1);
  return promoting(ops.SOFTSIGN, input);
}

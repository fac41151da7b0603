/** Activations that are joined from pieces. They keep the input's shape, and NaN stays NaN. */
import { checkBoolean, checkNoOptions, checkNumber } from '../../../arguments.js';
import { ArgumentError, DTypeError, ShapeError } from '../../../errors.js';
import { inLowPrecision, isAutocastEnabled } from '../../../ops/autocast.js';
import * as ops from '../../../ops/nn/activations.js';
import { checkFloating, checkSameDType } from '../../../ops/nn/floats.js';
import { drawFactors, factorsLike } from '../../../ops/nn/random-scale.js';
import type { PointwiseOp } from '../../../ops/pointwise/op.js';
import { formatShape } from '../../../tensor/layout.js';
import { temporaries } from '../../../tensor/scope.js';
import { checkSameDevice, checkTensor, type Tensor } from '../../../tensor/tensor.js';
import { type FunctionalOptions, readOptions } from '../options.js';
import { type InPlaceFuncOptions, inPlaceOf, type Overwriting, overwriting, run, runOnFloats } from './run.js';

/** Options of {@link relu}. */
export type ReLUFuncOptions = InPlaceFuncOptions;

/** `max(x, 0)` for each element. NaN stays NaN. */
export function relu(input: Tensor, options?: FunctionalOptions<ReLUFuncOptions>): Tensor {
  const { inplace = false } = readOptions('relu', options, ['inplace']);
  checkTensor('relu', 'the input', input);
  return checkBoolean('relu', 'inplace', inplace) ? input.relu_() : input.relu();
}

/** {@link relu} in place. */
export function relu_(input: Tensor): Tensor {
  checkNoOptions('relu_', arguments, 1);
  return relu(input, { inplace: true });
}

/** Runs an op that also takes integers. Its two parameters then lose their fractions. */
function runOnNumbers(caller: string, op: PointwiseOp, input: Tensor, a: number, b: number, inplace?: boolean): Tensor {
  if (checkTensor(caller, 'the input', input).dtype !== 'bool') return run(caller, op, [input, a, b], inplace);
  throw new DTypeError(`${caller}: the input must be numeric, got bool`);
}

/** `x`, clamped to `[0, 6]`. */
export function relu6(input: Tensor, options?: FunctionalOptions<InPlaceFuncOptions>): Tensor {
  return runOnNumbers('relu6', ops.HARDTANH, input, 0, 6, inPlaceOf('relu6', options));
}

/** Options of {@link hardtanh}. */
export interface HardtanhFuncOptions extends InPlaceFuncOptions {
  /** The least result. Defaults to -1. */
  minVal?: number;
  /** The greatest result. Defaults to 1. */
  maxVal?: number;
}

/** `x`, clamped to `[minVal, maxVal]`. Throws if `minVal` is the greater. */
export function hardtanh(input: Tensor, options?: FunctionalOptions<HardtanhFuncOptions>): Tensor {
  const { minVal = -1, maxVal = 1, inplace } = readOptions('hardtanh', options, ['minVal', 'maxVal', 'inplace']);
  if (checkNumber('hardtanh', 'minVal', minVal) > checkNumber('hardtanh', 'maxVal', maxVal)) {
    throw new ArgumentError(`hardtanh: minVal must be at most maxVal, got ${minVal} and ${maxVal}`);
  }
  return runOnNumbers('hardtanh', ops.HARDTANH, input, minVal, maxVal, inplace);
}

/** {@link hardtanh} in place. */
export function hardtanh_(input: Tensor, options?: Overwriting<HardtanhFuncOptions>): Tensor {
  return hardtanh(input, overwriting('hardtanh_', options, ['minVal', 'maxVal']));
}

/** Options of {@link threshold}. */
export interface ThresholdFuncOptions extends InPlaceFuncOptions {
  /** The largest element that is replaced. */
  threshold: number;
  /** What replaces it. */
  value: number;
}

/** `x` above `threshold`, and `value` elsewhere. */
export function threshold(input: Tensor, threshold: number, value: number, options?: InPlaceFuncOptions): Tensor;
export function threshold(input: Tensor, options: FunctionalOptions<ThresholdFuncOptions>): Tensor;
export function threshold(
  input: Tensor,
  first: number | FunctionalOptions<ThresholdFuncOptions>,
  value?: number,
  options?: InPlaceFuncOptions,
): Tensor {
  const caller = 'threshold';
  const given =
    typeof first === 'object' && value === undefined
      ? readOptions(caller, first, ['threshold', 'value', 'inplace'])
      : { threshold: first, value, inplace: inPlaceOf(caller, options) };
  const limit = checkNumber(caller, 'threshold', given.threshold);
  return runOnNumbers(caller, ops.THRESHOLD, input, limit, checkNumber(caller, 'value', given.value), given.inplace);
}

/** {@link threshold} in place. */
export function threshold_(input: Tensor, limit: number, value: number): Tensor {
  checkNoOptions('threshold_', arguments, 3);
  return threshold(input, limit, value, { inplace: true });
}

/** `x / 6 + 1 / 2`, clamped to `[0, 1]`, for floating-point input. */
export function hardsigmoid(input: Tensor, options?: FunctionalOptions<InPlaceFuncOptions>): Tensor {
  return runOnFloats('hardsigmoid', ops.HARDSIGMOID, [input], inPlaceOf('hardsigmoid', options));
}

/** `x * hardsigmoid(x)`, for floating-point input. */
export function hardswish(input: Tensor, options?: FunctionalOptions<InPlaceFuncOptions>): Tensor {
  return runOnFloats('hardswish', ops.HARDSWISH, [input], inPlaceOf('hardswish', options));
}

/** Options of {@link hardshrink} and {@link softshrink}. */
export interface ShrinkFuncOptions {
  /** The largest magnitude that becomes 0. Defaults to 0.5. */
  lambda?: number;
}

const lambdaOf = (caller: string, options?: FunctionalOptions<ShrinkFuncOptions>) =>
  checkNumber(caller, 'lambda', readOptions(caller, options, ['lambda']).lambda ?? 0.5);

/** 0 within `lambda` of 0, and `x` elsewhere, for floating-point input. */
export function hardshrink(input: Tensor, options?: FunctionalOptions<ShrinkFuncOptions>): Tensor {
  return runOnFloats('hardshrink', ops.HARDSHRINK, [input, lambdaOf('hardshrink', options)]);
}

/** The floating-point `x`, moved toward 0 by `lambda` but not past it. Throws if `lambda` is negative or infinite. */
export function softshrink(input: Tensor, options?: FunctionalOptions<ShrinkFuncOptions>): Tensor {
  const lambda = lambdaOf('softshrink', options);
  if (lambda >= 0 && lambda < Infinity) return runOnFloats('softshrink', ops.SOFTSHRINK, [input, lambda]);
  throw new ArgumentError(`softshrink: lambda must be finite and at least 0, got ${lambda}`);
}

/** Options of {@link leakyRelu}. */
export interface LeakyReLUFuncOptions extends InPlaceFuncOptions {
  /** The slope below 0. Defaults to 0.01. */
  negativeSlope?: number;
}

/** `x` above 0, and `negativeSlope * x` elsewhere, for floating-point input. */
export function leakyRelu(input: Tensor, options?: FunctionalOptions<LeakyReLUFuncOptions>): Tensor {
  const { negativeSlope = 0.01, inplace } = readOptions('leakyRelu', options, ['negativeSlope', 'inplace']);
  checkNumber('leakyRelu', 'negativeSlope', negativeSlope);
  return runOnFloats('leakyRelu', ops.LEAKY_RELU, [input, negativeSlope], inplace);
}

/** {@link leakyRelu} in place. */
export function leakyRelu_(input: Tensor, options?: Overwriting<LeakyReLUFuncOptions>): Tensor {
  return leakyRelu(input, overwriting('leakyRelu_', options, ['negativeSlope']));
}

/** {@link leakyRelu} with the slopes in `weight`: one, or one for each channel, which is dim 1 of `input`. */
export function prelu(input: Tensor, weight: Tensor): Tensor {
  checkNoOptions('prelu', arguments, 2);
  if (isAutocastEnabled()) return inLowPrecision('prelu', prelu, input, weight);
  checkSameDevice('prelu', checkFloating('prelu', 'the input', input), checkTensor('prelu', 'weight', weight));
  checkSameDType('prelu', 'weight', weight, input);
  const [count, channels] = [weight.numel(), input.shape[1] ?? 1];
  if (weight.ndim > 1 || (count !== 1 && count !== channels)) {
    throw new ShapeError(
      `prelu: weight must be a vector of 1 or ${channels} slopes for an input of shape ${formatShape(input.shape)}, got shape ${formatShape(weight.shape)}`,
    );
  }
  const shape = input.shape.map((_, dim) => (dim === 1 ? count : 1));
  return temporaries(() => ops.preluOp([input, weight.reshape(shape)], undefined)[0]);
}

/** Options of {@link rrelu}. */
export interface RReLUFuncOptions extends InPlaceFuncOptions {
  /** The least slope. Defaults to 1/8. */
  lower?: number;
  /** The greatest slope. Defaults to 1/3. */
  upper?: number;
  /** Whether each element draws its own slope. Otherwise, and by default, all have the mean. */
  training?: boolean;
}

/** {@link leakyRelu} with random slopes. Throws unless `lower` and `upper` are finite and in order. */
export function rrelu(input: Tensor, options?: FunctionalOptions<RReLUFuncOptions>): Tensor {
  const caller = 'rrelu';
  const given = readOptions(caller, options, ['lower', 'upper', 'training', 'inplace']);
  const { lower = 1 / 8, upper = 1 / 3, training = false, inplace = false } = given;
  const width = checkNumber(caller, 'upper', upper) - checkNumber(caller, 'lower', lower);
  if (!(width >= 0 && width < Infinity)) {
    throw new ArgumentError(`${caller}: lower and upper must be finite and in order, got ${lower} and ${upper}`);
  }
  if (!checkBoolean(caller, 'training', training)) {
    return runOnFloats(caller, ops.LEAKY_RELU, [input, (lower + upper) / 2], inplace);
  }
  checkFloating(caller, 'the input', input);
  const compute = (x: Tensor) => ops.preluOp([x, factorsLike(x, x.shape, drawFactors(0, lower, upper))], undefined)[0];
  if (checkBoolean(caller, 'inplace', inplace)) return ops.computeInPlace(caller, input, compute);
  return temporaries(() => compute(input));
}

/** {@link rrelu} in place. */
export function rrelu_(input: Tensor, options?: Overwriting<RReLUFuncOptions>): Tensor {
  return rrelu(input, overwriting('rrelu_', options, ['lower', 'upper', 'training']));
}

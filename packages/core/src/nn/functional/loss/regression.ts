/** Losses on real-valued targets. The input and target broadcast, and their dtypes promote. */
import { checkBoolean, checkNumber } from '../../../arguments.js';
import { ArgumentError, ShapeError } from '../../../errors.js';
import { inFloat32, isAutocastEnabled } from '../../../ops/autocast.js';
import { type ElementLossOp, reduceLosses } from '../../../ops/nn/element-loss.js';
import { checkFloating } from '../../../ops/nn/floats.js';
import {
  gaussianNllLossOp,
  huberLossOp,
  l1LossOp,
  mseLossOp,
  poissonNllLossOps,
  smoothL1LossOp,
} from '../../../ops/nn/loss-formulas.js';
import { formatShape, sameShape } from '../../../tensor/layout.js';
import { temporaries } from '../../../tensor/scope.js';
import { checkTensor, type Tensor } from '../../../tensor/tensor.js';
import { type FunctionalOptions, readOptions } from '../options.js';
import { checkPositive, checkSameShape, elementLoss, type ReductionOptions, reductionOf } from './shared.js';

/** Options of {@link l1Loss} and {@link mseLoss}. */
export interface WeightedLossFuncOptions extends ReductionOptions {
  /** A factor for each element, in the input's shape. The mean then divides by their sum. Defaults to none. */
  weight?: Tensor | null;
}

/** The loss of each element, times its weight. */
function weighted(caller: string, op: ElementLossOp, inputs: Tensor[], weight: Tensor, scalars?: number[]): Tensor {
  checkSameShape(caller, 'weight', weight, inputs[0]);
  return elementLoss(caller, op, inputs, 'none', scalars).mul(weight);
}

function errorLoss(
  caller: string,
  op: ElementLossOp,
  inputs: Tensor[],
  options?: FunctionalOptions<WeightedLossFuncOptions>,
): Tensor {
  if (isAutocastEnabled()) return inFloat32(caller, errorLoss, caller, op, inputs, options);
  const given = readOptions(caller, options, ['reduction', 'weight']);
  const [reduction, { weight }] = [reductionOf(caller, given), given];
  if (weight == null) return elementLoss(caller, op, inputs, reduction);
  return temporaries(() => {
    const losses = weighted(caller, op, inputs, weight);
    return reduction === 'mean' ? losses.sum().div(weight.sum()) : reduceLosses(losses, reduction);
  });
}

/** The absolute error, `|input - target|`. The two broadcast. */
export function l1Loss(input: Tensor, target: Tensor, options?: FunctionalOptions<WeightedLossFuncOptions>): Tensor {
  return errorLoss('l1Loss', l1LossOp, [input, target], options);
}

/** The squared error, `(input - target) ** 2`. The two broadcast. */
export function mseLoss(input: Tensor, target: Tensor, options?: FunctionalOptions<WeightedLossFuncOptions>): Tensor {
  return errorLoss('mseLoss', mseLossOp, [input, target], options);
}

/** Options of {@link smoothL1Loss}. */
export interface SmoothL1LossFuncOptions extends ReductionOptions {
  /** The error, at least 0, from which on the loss is linear. Defaults to 1. */
  beta?: number;
}

/** For an absolute error `e`: `e ** 2 / (2 * beta)` below `beta`, and `e - beta / 2` from there on. */
export function smoothL1Loss(
  input: Tensor,
  target: Tensor,
  options?: FunctionalOptions<SmoothL1LossFuncOptions>,
): Tensor {
  const caller = 'smoothL1Loss';
  if (isAutocastEnabled()) return inFloat32(caller, smoothL1Loss, input, target, options);
  const given = readOptions(caller, options, ['reduction', 'beta']);
  const [reduction, beta] = [reductionOf(caller, given), checkNumber(caller, 'beta', given.beta ?? 1)];
  if (beta < 0) throw new ArgumentError(`${caller}: beta must be at least 0, got ${beta}`);
  if (beta === 0) return elementLoss(caller, l1LossOp, [input, target], reduction);
  return elementLoss(caller, smoothL1LossOp, [input, target], reduction, [beta]);
}

/** Options of {@link huberLoss}. */
export interface HuberLossFuncOptions extends ReductionOptions {
  /** The positive error from which on the loss is linear. Defaults to 1. */
  delta?: number;
  /** A factor for each element, in the input's shape. The mean still divides by their number. Defaults to none. */
  weight?: Tensor | null;
}

/** For an absolute error `e`: `e ** 2 / 2` below `delta`, and `delta * (e - delta / 2)` from there on. */
export function huberLoss(input: Tensor, target: Tensor, options?: FunctionalOptions<HuberLossFuncOptions>): Tensor {
  const caller = 'huberLoss';
  if (isAutocastEnabled()) return inFloat32(caller, huberLoss, input, target, options);
  const given = readOptions(caller, options, ['reduction', 'delta', 'weight']);
  const [reduction, { weight }] = [reductionOf(caller, given), given];
  const scalars = [checkPositive(caller, 'delta', given.delta ?? 1)];
  if (weight == null) return elementLoss(caller, huberLossOp, [input, target], reduction, scalars);
  return temporaries(() => reduceLosses(weighted(caller, huberLossOp, [input, target], weight, scalars), reduction));
}

/** Options of {@link poissonNllLoss}. */
export interface PoissonNLLLossFuncOptions extends ReductionOptions {
  /** Whether the input is the logarithm of the rate. Defaults to true. */
  logInput?: boolean;
  /** Whether Stirling's approximation of `log(target!)` is added for targets above 1. Defaults to false. */
  full?: boolean;
  /** Added to the rate before its logarithm is taken, without `logInput`. Defaults to 1e-8. */
  eps?: number;
}

/** The negative log-likelihood of counts under a Poisson distribution: `rate - target * log(rate)`. */
export function poissonNllLoss(
  input: Tensor,
  target: Tensor,
  options?: FunctionalOptions<PoissonNLLLossFuncOptions>,
): Tensor {
  const caller = 'poissonNllLoss';
  if (isAutocastEnabled()) return inFloat32(caller, poissonNllLoss, input, target, options);
  const given = readOptions(caller, options, ['logInput', 'full', 'eps', 'reduction']);
  const logInput = +checkBoolean(caller, 'logInput', given.logInput ?? true);
  const full = +checkBoolean(caller, 'full', given.full ?? false);
  const scalars = [logInput, full, checkNumber(caller, 'eps', given.eps ?? 1e-8)];
  return elementLoss(
    caller,
    poissonNllLossOps[2 * logInput + full],
    [input, target],
    reductionOf(caller, given),
    scalars,
  );
}

/** Options of {@link gaussianNllLoss}. */
export interface GaussianNLLLossFuncOptions extends ReductionOptions {
  /** Whether the constant `log(2 * pi) / 2` is added. Defaults to false. */
  full?: boolean;
  /** The least that a variance counts as. It does not stop the gradient. Defaults to 1e-6. */
  eps?: number;
}

/** `variance` in a form that broadcasts to the input. */
function spreadVariance(input: Tensor, variance: Tensor | number): Tensor {
  if (typeof variance === 'number') {
    if (variance < 0) throw new ArgumentError(`gaussianNllLoss: the variance must not be negative, got ${variance}`);
    return input.newFull([], variance);
  }
  const { shape } = checkTensor('gaussianNllLoss', 'the variance', variance);
  const stretched = shape.filter((size, d) => size !== input.shape[d]);
  if (shape.length === input.ndim && stretched.length <= 1 && (stretched[0] ?? 1) === 1) return variance;
  if (sameShape(shape, input.shape.slice(0, -1))) return variance.unsqueeze(-1);
  throw new ShapeError(
    `gaussianNllLoss: the variance must have the input's shape ${formatShape(input.shape)}, but for one size of 1 or a missing last dim, got ${formatShape(shape)}`,
  );
}

/**
 * The negative log-likelihood under a normal distribution with mean `input`:
 * `(log(variance) + (input - target) ** 2 / variance) / 2`. The variance is a number, or has the input's shape, perhaps
 * with one size of 1 or without the last dim. A negative one throws an `ArgumentError`.
 */
export function gaussianNllLoss(
  input: Tensor,
  target: Tensor,
  variance: Tensor | number,
  options?: FunctionalOptions<GaussianNLLLossFuncOptions>,
): Tensor {
  const caller = 'gaussianNllLoss';
  const given = readOptions(caller, options, ['full', 'eps', 'reduction']);
  const reduction = reductionOf(caller, given);
  const scalars = [+checkBoolean(caller, 'full', given.full ?? false), checkNumber(caller, 'eps', given.eps ?? 1e-6)];
  checkFloating(caller, 'the input', input);
  return temporaries(() =>
    elementLoss(caller, gaussianNllLossOp, [input, target, spreadVariance(input, variance)], reduction, scalars),
  );
}

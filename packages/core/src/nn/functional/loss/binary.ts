/** Losses where each element is a choice between two classes. */
import { ShapeError } from '../../../errors.js';
import { inFloat32, isAutocastEnabled } from '../../../ops/autocast.js';
import { checkFloating, checkSameDType } from '../../../ops/nn/floats.js';
import { binaryCrossEntropyOp, logitCrossEntropyOp, softMarginLossOp } from '../../../ops/nn/loss-formulas.js';
import { broadcastsTo, formatShape } from '../../../tensor/layout.js';
import { temporaries } from '../../../tensor/scope.js';
import type { Tensor } from '../../../tensor/tensor.js';
import { type FunctionalOptions, readOptions } from '../options.js';
import { checkSameShape, elementLoss, optionalTensor, type ReductionOptions, reductionOf } from './shared.js';

/** A tensor, if it is given, that must broadcast to the input. It gets the input's dtype. */
function fitted(caller: string, name: string, given: Tensor | null | undefined, input: Tensor): Tensor | undefined {
  const value = optionalTensor(caller, name, given);
  if (!value || broadcastsTo(value.shape, input.shape)) return value?.to(input.dtype);
  throw new ShapeError(
    `${caller}: ${name} must broadcast to the input's shape ${formatShape(input.shape)}, got ${formatShape(value.shape)}`,
  );
}

/** Options of {@link binaryCrossEntropy} and {@link multilabelSoftMarginLoss}. */
export interface BinaryCrossEntropyFuncOptions extends ReductionOptions {
  /** A factor for each loss, which broadcasts to the input. Defaults to none. */
  weight?: Tensor | null;
}

/**
 * `-target * log(input) - (1 - target) * log(1 - input)`, with each logarithm at least -100. The two are probabilities of
 * one shape and dtype. A value outside `[0, 1]` throws an `ArgumentError`.
 */
export function binaryCrossEntropy(
  input: Tensor,
  target: Tensor,
  options?: FunctionalOptions<BinaryCrossEntropyFuncOptions>,
): Tensor {
  const caller = 'binaryCrossEntropy';
  if (isAutocastEnabled()) return inFloat32(caller, binaryCrossEntropy, input, target, options);
  const given = readOptions(caller, options, ['weight', 'reduction']);
  checkSameShape(caller, 'target', target, checkFloating(caller, 'the input', input));
  checkSameDType(caller, 'target', target, input);
  return temporaries(() => {
    const weights = [fitted(caller, 'weight', given.weight, input)];
    return elementLoss(caller, binaryCrossEntropyOp, [input, target], reductionOf(caller, given), [], weights);
  });
}

/** Options of {@link binaryCrossEntropyWithLogits}. */
export interface BinaryCrossEntropyWithLogitsFuncOptions extends BinaryCrossEntropyFuncOptions {
  /** A factor for the positive class's term, which broadcasts to the input. Defaults to none. */
  posWeight?: Tensor | null;
}

/** {@link binaryCrossEntropy} of `sigmoid(input)`, computed so that large logits stay accurate. */
export function binaryCrossEntropyWithLogits(
  input: Tensor,
  target: Tensor,
  options?: FunctionalOptions<BinaryCrossEntropyWithLogitsFuncOptions>,
): Tensor {
  const caller = 'binaryCrossEntropyWithLogits';
  if (isAutocastEnabled()) return inFloat32(caller, binaryCrossEntropyWithLogits, input, target, options);
  const given = readOptions(caller, options, ['weight', 'reduction', 'posWeight']);
  checkSameShape(caller, 'target', checkFloating(caller, 'target', target), input);
  return temporaries(() => {
    const weights = [
      fitted(caller, 'weight', given.weight, target),
      fitted(caller, 'posWeight', given.posWeight, target),
    ];
    return elementLoss(caller, logitCrossEntropyOp, [input, target], reductionOf(caller, given), [], weights);
  });
}

/** {@link binaryCrossEntropyWithLogits} for `[..., C]` logits and labels of 0 or 1, averaged over the classes first. */
export function multilabelSoftMarginLoss(
  input: Tensor,
  target: Tensor,
  options?: FunctionalOptions<BinaryCrossEntropyFuncOptions>,
): Tensor {
  const caller = 'multilabelSoftMarginLoss';
  const given = readOptions(caller, options, ['weight', 'reduction']);
  const [reduction, weights] = [
    reductionOf(caller, given),
    [optionalTensor(caller, 'weight', given.weight), undefined],
  ];
  const { shape } = checkFloating(caller, 'the input', input);
  if (shape.length === 0) throw new ShapeError(`${caller}: the input must have shape [..., C], got a 0-d tensor`);
  return temporaries(() => {
    const losses = elementLoss(
      caller,
      logitCrossEntropyOp,
      [input, target],
      reduction === 'mean' ? 'mean' : 'none',
      [],
      weights,
    );
    if (reduction === 'mean') return losses;
    return reduction === 'none' ? losses.mean(-1) : losses.mean(-1).sum();
  });
}

/** `log(1 + exp(-target * input))`, for a target of -1 or 1 that broadcasts to the input. It does not overflow. */
export function softMarginLoss(input: Tensor, target: Tensor, options?: FunctionalOptions<ReductionOptions>): Tensor {
  const caller = 'softMarginLoss';
  if (isAutocastEnabled()) return inFloat32(caller, softMarginLoss, input, target, options);
  const reduction = reductionOf(caller, readOptions(caller, options, ['reduction']));
  checkFloating(caller, 'the input', input);
  return temporaries(() =>
    elementLoss(caller, softMarginLossOp, [input, fitted(caller, 'target', target, input) as Tensor], reduction),
  );
}

/** Losses over class probabilities. */
import { checkBoolean, checkChoice, checkInteger, checkNumber } from '../../../arguments.js';
import type { Reduction } from '../../../backend/kernels.js';
import { ArgumentError } from '../../../errors.js';
import { inFloat32, isAutocastEnabled } from '../../../ops/autocast.js';
import { rangeFault } from '../../../ops/gather-op.js';
import { crossEntropyOp, softCrossEntropy } from '../../../ops/nn/cross-entropy.js';
import { checkFloating, widen } from '../../../ops/nn/floats.js';
import { klDivOp } from '../../../ops/nn/kl-div.js';
import { nllLossOp } from '../../../ops/nn/nll-loss.js';
import { broadcastShapes, sameShape } from '../../../tensor/layout.js';
import { commonDType } from '../../../tensor/promotion.js';
import { temporaries } from '../../../tensor/scope.js';
import { checkTensor, type Tensor } from '../../../tensor/tensor.js';
import { type FunctionalOptions, REDUCTIONS, readOptions } from '../options.js';
import { onBatch, optionalTensor, reductionOf } from './shared.js';

/** Options of {@link nllLoss}. */
export interface NLLLossFuncOptions {
  /** `[C]`, in the input's dtype: a factor for the loss of each class. It cannot require gradients. Defaults to ones. */
  weight?: Tensor | null;
  /** A target value that adds nothing to the loss or the gradient. Defaults to -100. */
  ignoreIndex?: number;
  /** Defaults to `'mean'`, which divides by the total weight of the counted targets, and is NaN if there are none. */
  reduction?: Reduction;
}

/**
 * The negative log-likelihood: `-weight[target] * input[target]`, for log-probabilities of shape `[N, C, ...d]` and
 * classes of shape `[N, ...d]`, or `[C]` and one class. Targets are int64, int32 or uint8. One outside `[0, C)` throws
 * an `IndexError`, unless it is `ignoreIndex`.
 */
export function nllLoss(input: Tensor, target: Tensor, options?: FunctionalOptions<NLLLossFuncOptions>): Tensor {
  if (isAutocastEnabled()) return inFloat32('nllLoss', nllLoss, input, target, options);
  const given = readOptions('nllLoss', options, ['weight', 'ignoreIndex', 'reduction']);
  const { shape } = checkTensor('nllLoss', 'the input', input);
  const weight = optionalTensor('nllLoss', 'weight', given.weight);
  const attrs = {
    reduction: reductionOf('nllLoss', given),
    ignoreIndex: checkInteger('nllLoss', 'ignoreIndex', given.ignoreIndex ?? -100),
    fault: rangeFault('nllLoss', 'target', shape[1] ?? shape[0]),
  };
  return onBatch('nllLoss', input, target, (scores, classes) => nllLossOp([scores, classes, weight], attrs)[0]);
}

/** Options of {@link crossEntropy}. */
export interface CrossEntropyFuncOptions extends NLLLossFuncOptions {
  /** The share, in `[0, 1]`, of each target that is spread evenly over all classes. Defaults to 0. */
  labelSmoothing?: number;
}

/**
 * The cross-entropy between `softmax(input)` and the target, for logits of shape `[N, C, ...d]` or `[C]`. The target
 * holds classes, as in {@link nllLoss}, or probabilities in the input's shape. With probabilities, the mean divides by
 * the number of samples whatever the weight is, and `ignoreIndex` cannot name a class.
 */
export function crossEntropy(
  input: Tensor,
  target: Tensor,
  options?: FunctionalOptions<CrossEntropyFuncOptions>,
): Tensor {
  const caller = 'crossEntropy';
  if (isAutocastEnabled()) return inFloat32(caller, crossEntropy, input, target, options);
  const given = readOptions(caller, options, ['weight', 'ignoreIndex', 'reduction', 'labelSmoothing']);
  const { shape } = checkFloating(caller, 'the input', input);
  const weight = optionalTensor(caller, 'weight', given.weight);
  const attrs = {
    reduction: reductionOf(caller, given),
    ignoreIndex: checkInteger(caller, 'ignoreIndex', given.ignoreIndex ?? -100),
    labelSmoothing: checkNumber(caller, 'labelSmoothing', given.labelSmoothing ?? 0),
    fault: rangeFault(caller, 'target', shape[1] ?? shape[0]),
  };
  if (attrs.labelSmoothing < 0 || attrs.labelSmoothing > 1) {
    throw new ArgumentError(`${caller}: labelSmoothing must be in [0, 1], got ${attrs.labelSmoothing}`);
  }
  const soft = checkTensor(caller, 'target', target).isFloatingPoint() && sameShape(target.shape, shape);
  if (soft && shape.length > 0) return softCrossEntropy(input, target, weight, attrs);
  return onBatch(caller, input, target, (scores, classes) => crossEntropyOp([scores, classes, weight], attrs)[0]);
}

/** Options of {@link klDiv}. */
export interface KLDivFuncOptions {
  /**
   * Defaults to `'mean'`, over every element. `'batchmean'` divides the sum by the size of the input's first dim, which
   * gives the divergence as it is defined.
   */
  reduction?: Reduction | 'batchmean';
  /** Whether `target` holds log-probabilities. Defaults to false. */
  logTarget?: boolean;
}

const KL_REDUCTIONS = [...REDUCTIONS, 'batchmean'] as const;

/**
 * The Kullback-Leibler divergence, `target * (log(target) - input)`, where `input` holds log-probabilities. The two are
 * floating-point, and broadcast. A class whose target probability is 0 adds nothing to the loss or to either gradient,
 * even where the input is -inf.
 */
export function klDiv(input: Tensor, target: Tensor, options?: FunctionalOptions<KLDivFuncOptions>): Tensor {
  if (isAutocastEnabled()) return inFloat32('klDiv', klDiv, input, target, options);
  const given = readOptions('klDiv', options, ['reduction', 'logTarget']);
  const reduction = checkChoice('klDiv', 'reduction', given.reduction ?? 'mean', KL_REDUCTIONS);
  const logTarget = checkBoolean('klDiv', 'logTarget', given.logTarget ?? false);
  const dtype = commonDType([checkFloating('klDiv', 'the input', input), checkFloating('klDiv', 'target', target)]);
  const shape = broadcastShapes('klDiv', input.shape, target.shape);
  const align = (operand: Tensor) => {
    const cast = operand.dtype === dtype ? operand : operand.to(dtype);
    // A 16-bit sum can overflow before it is divided.
    const wide = reduction === 'batchmean' ? widen(cast) : cast;
    return sameShape(wide.shape, shape) ? wide : wide.expand(shape);
  };
  return temporaries(() => {
    const operands = [align(input), align(target)] as const;
    if (reduction !== 'batchmean') return klDivOp(operands, { reduction, logTarget })[0];
    const [sum] = klDivOp(operands, { reduction: 'sum', logTarget });
    return sum.div(input.shape[0] ?? 1).to(dtype);
  });
}

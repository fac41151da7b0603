/** Losses over class probabilities. */
import { checkBoolean, checkChoice, checkInteger } from '../../arguments.js';
import type { Reduction } from '../../backend/kernels.js';
import { ShapeError } from '../../errors.js';
import { rangeFault } from '../../ops/gather-op.js';
import { checkFloating, widen } from '../../ops/nn/floats.js';
import { klDivOp } from '../../ops/nn/kl-div.js';
import { nllLossOp } from '../../ops/nn/nll-loss.js';
import { broadcastShapes, formatShape, sameShape } from '../../tensor/layout.js';
import { commonDType } from '../../tensor/promotion.js';
import { temporaries } from '../../tensor/scope.js';
import { checkTensor, type Tensor } from '../../tensor/tensor.js';
import { type FunctionalOptions, REDUCTIONS, readOptions } from './options.js';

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
  const given = readOptions('nllLoss', options, ['weight', 'ignoreIndex', 'reduction']);
  const { shape } = checkTensor('nllLoss', 'the input', input);
  checkTensor('nllLoss', 'target', target);
  const weight = given.weight == null ? undefined : checkTensor('nllLoss', 'weight', given.weight);
  const attrs = {
    reduction: checkChoice('nllLoss', 'reduction', given.reduction ?? 'mean', REDUCTIONS),
    ignoreIndex: checkInteger('nllLoss', 'ignoreIndex', given.ignoreIndex ?? -100),
    fault: rangeFault('nllLoss', 'target', shape[1] ?? shape[0]),
  };
  return temporaries(() => {
    const classes = target.dtype === 'uint8' ? target.to('int32') : target;
    if (shape.length !== 1) return nllLossOp([input, classes, weight], attrs)[0];
    if (target.ndim > 1 || target.numel() !== 1) {
      throw new ShapeError(
        `nllLoss: an input of shape ${formatShape(shape)} needs a 0-d target, got shape ${formatShape(target.shape)}`,
      );
    }
    return nllLossOp([input.unsqueeze(0), classes.view([1]), weight], attrs)[0].view([]);
  });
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

/** Hinge losses over several classes. */
import { checkNumber, describe } from '../../../arguments.js';
import { ArgumentError, IndexError, ShapeError } from '../../../errors.js';
import { inFloat32, isAutocastEnabled } from '../../../ops/autocast.js';
import { checkIndexTensor, rangeFault } from '../../../ops/gather-op.js';
import { checkFloating } from '../../../ops/nn/floats.js';
import { multilabelMarginLossOp, multiMarginLossOp } from '../../../ops/nn/margin.js';
import { formatShape } from '../../../tensor/layout.js';
import { temporaries } from '../../../tensor/scope.js';
import { checkTensor, type Tensor } from '../../../tensor/tensor.js';
import { type FunctionalOptions, readOptions } from '../options.js';
import { checkSameShape, optionalTensor, type ReductionOptions, reductionOf } from './shared.js';

/** The scores as `[N, C]`. */
function asRows(caller: string, input: Tensor): Tensor {
  const { shape } = checkFloating(caller, 'the input', input);
  if (shape.length > 2 || shape.at(-1) === 0) {
    throw new ShapeError(
      `${caller}: the input must have shape [C] or [N, C] with C above 0, got ${formatShape(shape)}`,
    );
  }
  return shape.length === 2 ? input : input.view([1, -1]);
}

/** Options of {@link multiMarginLoss}. */
export interface MultiMarginLossFuncOptions extends ReductionOptions {
  /** The power of each term, 1 or 2. Defaults to 1. */
  p?: number;
  /** How far ahead the target's score has to be. Defaults to 1. */
  margin?: number;
  /** `[C]`, in the input's dtype: a factor for the loss of each target. It cannot require gradients. Defaults to ones. */
  weight?: Tensor | null;
}

/**
 * For each row `x` of `[N, C]` or `[C]` scores and its class `t`, the sum of `max(0, margin - x[t] + x[i]) ** p / C` over
 * the other classes `i`. A class outside `[0, C)` throws an `IndexError`.
 */
export function multiMarginLoss(
  input: Tensor,
  target: Tensor,
  options?: FunctionalOptions<MultiMarginLossFuncOptions>,
): Tensor {
  const caller = 'multiMarginLoss';
  if (isAutocastEnabled()) return inFloat32(caller, multiMarginLoss, input, target, options);
  const given = readOptions(caller, options, ['p', 'margin', 'weight', 'reduction']);
  const [p, margin] = [given.p ?? 1, checkNumber(caller, 'margin', given.margin ?? 1)];
  if (p !== 1 && p !== 2) throw new ArgumentError(`${caller}: p must be 1 or 2, got ${describe(p)}`);
  const [reduction, weight] = [reductionOf(caller, given), optionalTensor(caller, 'weight', given.weight)];
  const single = checkTensor(caller, 'target', target).ndim === 0;
  return temporaries(() => {
    const rows = asRows(caller, input);
    const fault = rangeFault(caller, 'target', rows.shape[1]);
    const [loss] = multiMarginLossOp([rows, single ? target.view([1]) : target, weight], {
      p,
      margin,
      reduction,
      fault,
    });
    return single ? loss.view([]) : loss;
  });
}

/**
 * For each row `x` of `[N, C]` or `[C]` scores, the sum of `max(0, 1 - x[j] + x[i]) / C` over its labels `j` and the other
 * classes `i`. The target has the input's shape, and lists each row's labels up to the first -1. A value outside
 * `[-1, C)` throws an `IndexError`.
 */
export function multilabelMarginLoss(
  input: Tensor,
  target: Tensor,
  options?: FunctionalOptions<ReductionOptions>,
): Tensor {
  const caller = 'multilabelMarginLoss';
  if (isAutocastEnabled()) return inFloat32(caller, multilabelMarginLoss, input, target, options);
  const reduction = reductionOf(caller, readOptions(caller, options, ['reduction']));
  checkIndexTensor(caller, 'target', target);
  return temporaries(() => {
    const rows = asRows(caller, input);
    const batched = rows === input;
    if (batched || target.ndim > 1 || target.numel() !== input.numel()) checkSameShape(caller, 'target', target, input);
    const fault = (value: number, position: number) =>
      new IndexError(`${caller}: target must be in [-1, ${rows.shape[1]}), got ${value} at index ${position}`);
    const [loss] = multilabelMarginLossOp([rows, batched ? target : target.view(rows.shape)], { reduction, fault });
    return batched ? loss : loss.view([]);
  });
}

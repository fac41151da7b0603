/** The negative log-likelihood loss as fused ops. */
import { isGradEnabled } from '../../autograd/mode.js';
import { defineFused } from '../../backend/dispatch.js';
import type { NllLossAttrs, Reduction, Spec } from '../../backend/kernels.js';
import { AutogradError, ShapeError } from '../../errors.js';
import { isHalf } from '../../tensor/dtype.js';
import { formatShape, sameShape } from '../../tensor/layout.js';
import type { Tensor } from '../../tensor/tensor.js';
import { checkRange } from '../check-range.js';
import { checkIndexTensor, gatherOp, scatterOp } from '../gather-op.js';
import { checkFloating, checkSameDType, widen } from './floats.js';

/** Throws unless `weight` has one value for each class. */
export function checkClassCount(caller: string, { shape }: Tensor, classes: number): void {
  if (shape.length === 1 && shape[0] === classes) return;
  throw new ShapeError(
    `${caller}: weight must have shape [${classes}], one value for each class, got ${formatShape(shape)}`,
  );
}

function checkWeight(caller: string, weight: Tensor, input: Tensor): void {
  checkSameDType(caller, 'weight', weight, input);
  checkClassCount(caller, weight, input.shape[1]);
  if (weight.requiresGrad && isGradEnabled()) {
    throw new AutogradError(`${caller}: the loss has no derivative with respect to weight. Pass weight.detach()`);
  }
}

/** Scores `[N, C, ...d]`, classes `[N, ...d]`, and perhaps a weight for each class. */
export type ClassOperands = readonly [input: Tensor, target: Tensor, weight: Tensor | undefined];

/** Validates the operands of a loss on class targets, and gives the loss's shape and dtype. */
export function inferClassLoss(caller: string, [input, target, weight]: ClassOperands, reduction: Reduction): Spec {
  const { dtype, shape } = checkFloating(caller, 'the input', input);
  checkIndexTensor(caller, 'target', target);
  if (shape.length < 2)
    throw new ShapeError(`${caller}: the input must have shape [C] or [N, C, ...], got a 0-d tensor`);
  const expected = shape.toSpliced(1, 1);
  if (!sameShape(target.shape, expected)) {
    throw new ShapeError(
      `${caller}: an input of shape ${formatShape(shape)} needs a target of shape ${formatShape(expected)}, got ${formatShape(target.shape)}`,
    );
  }
  if (weight) checkWeight(caller, weight, input);
  return { shape: reduction === 'none' ? expected : [], dtype };
}

/** For each target: whether it is ignored, a class that is safe to index with, and its weight in the dtype of `like`. */
function resolveTargets(
  target: Tensor,
  weight: Tensor | undefined,
  { ignoreIndex, fault }: NllLossAttrs,
  like: Tensor,
) {
  const ignored = target.to('int64').eq(ignoreIndex);
  const classes = target.maskedFill(ignored, 0);
  const weights = weight
    ? gatherOp([weight, classes.flatten()], { dim: 0, fault })[0].view(target.shape).to(like.dtype)
    : like.newOnes(target.shape);
  return { ignored, index: classes.unsqueeze(1), weights: weights.maskedFill(ignored, 0) };
}

/** With no classes there is nothing to index, and only ignored targets are valid. Gives zeros like `target`. */
function checkAllIgnored(target: Tensor, { ignoreIndex, fault }: NllLossAttrs): Tensor {
  const wide = target.to('int64');
  const shifted = wide.add(wide.ge(0)).maskedFill(wide.eq(ignoreIndex), 0);
  return checkRange(shifted, 1, (value, position) => fault(value > 0 ? value - 1 : value, position));
}

function elementLosses(input: Tensor, target: Tensor, weight: Tensor | undefined, attrs: NllLossAttrs) {
  if (input.shape[1] === 0) {
    const zeros = widen(checkAllIgnored(target, attrs).to(input.dtype));
    return { losses: zeros, weights: zeros };
  }
  const { ignored, index, weights } = resolveTargets(target, weight, attrs, widen(input.newZeros([])));
  const picked = gatherOp([input, index], { dim: 1, fault: attrs.fault })[0].squeeze(1);
  return { losses: weights.mul(picked).neg_().maskedFill_(ignored, 0), weights };
}

/** The gradient of the log-probabilities. */
export const nllLossBackward = /* @__PURE__ */ defineFused({
  name: 'nll_loss_backward',
  infer: ([grad, target], { classes }) => [{ shape: target.shape.toSpliced(1, 0, classes), dtype: grad.dtype }],
  lower([grad, target, weight, totalWeight], attrs, [{ shape, dtype }]) {
    if (attrs.classes === 0) return [grad.newZeros(shape)];
    let scale = widen(grad).neg();
    const { ignored, index, weights } = resolveTargets(target, weight, attrs, scale);
    // A 16-bit total has rounded or overflowed.
    if (attrs.reduction === 'mean') scale = scale.div(isHalf(dtype) ? weights.sum() : totalWeight);
    const values = weights.mul(scale.expand(target.shape).maskedFill(ignored, 0)).to(dtype).unsqueeze(1);
    return scatterOp([grad.newZeros([]).expand(shape), index, values], { op: 'set', dim: 1, fault: attrs.fault });
  },
  derivative: 'lowering',
});

/** The loss and the total weight, for `[N, C, ...d]` log-probabilities. */
export const nllLossOp = /* @__PURE__ */ defineFused({
  name: 'nll_loss_forward',
  caller: 'nllLoss',
  infer: (inputs, { reduction }) => [
    inferClassLoss('nllLoss', inputs, reduction),
    { shape: [], dtype: inputs[0].dtype, constant: true },
  ],
  lower([input, target, weight], attrs) {
    const { losses, weights } = elementLosses(input, target, weight, attrs);
    const total = weights.sum();
    const loss = attrs.reduction === 'none' ? losses : losses.sum();
    return [(attrs.reduction === 'mean' ? loss.div_(total) : loss).to(input.dtype), total.to(input.dtype)];
  },
  derivative({ inputs, outputs, attrs: { reduction, ignoreIndex, fault }, save }) {
    const attrs = { reduction, ignoreIndex, fault, classes: inputs[0].shape[1] };
    const target = save(inputs[1]);
    const weight = inputs[2] && save(inputs[2]);
    const total = save(outputs[1]);
    return (grad) => nllLossBackward([grad, target(), weight?.(), total()], attrs);
  },
});

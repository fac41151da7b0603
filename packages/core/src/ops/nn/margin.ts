/** The hinge losses over several classes, as fused ops. A term that is NaN counts as 0, as in PyTorch. */
import { defineFused } from '../../backend/dispatch.js';
import type { Reduction } from '../../backend/kernels.js';
import type { MarginAttrs, MultiMarginAttrs } from '../../backend/signatures/loss.js';
import type { Expr } from '../../ir/expr.js';
import type { Tensor } from '../../tensor/tensor.js';
import { checkRange } from '../check-range.js';
import { gatherOp, scatterOp } from '../gather-op.js';
import { cat } from '../join.js';
import { PointwiseOp } from '../pointwise/op.js';
import { positionsLike } from '../positions.js';
import { reduceLosses } from './element-loss.js';
import { widen } from './floats.js';
import { type ClassOperands, inferClassLoss } from './nll-loss.js';

/** The gradient of each row's sum of terms, as a column or one value. */
function rowGradient(grad: Tensor, [rows, classes]: readonly number[], reduction: Reduction): Tensor {
  const scaled = widen(grad).div(reduction === 'mean' ? rows * classes : classes);
  return reduction === 'none' ? scaled.unsqueeze(1) : scaled;
}

/** `term` of how far a class is inside the margin, and 0 if it is outside or is the target. */
const hinge = (name: string, term: (excess: Expr) => Expr) =>
  new PointwiseOp({
    name,
    takes: 'onlyFloat',
    masks: 1,
    expression(isOther, x, allowance, scale) {
      const excess = allowance.add(x);
      return isOther.and(excess.gt(0)).select(term(excess).mul(scale), 0);
    },
  });
const STEP = /* @__PURE__ */ hinge('margin_step', (excess) => excess.like(1));
const LINEAR = /* @__PURE__ */ hinge('margin_linear', (excess) => excess);
const SQUARED = /* @__PURE__ */ hinge('margin_squared', (excess) => excess.mul(excess));

function hingeTerms(op: PointwiseOp, [input, target, weight]: ClassOperands, attrs: MultiMarginAttrs, scale: Tensor) {
  const { margin, fault } = attrs;
  const index = target.unsqueeze(1);
  const allowance = widen(gatherOp([input, index], { dim: 1, fault })[0])
    .neg()
    .add(margin);
  const weighted = weight ? scale.mul(widen(gatherOp([weight, target], { dim: 0, fault })[0]).unsqueeze(1)) : scale;
  return op.apply([positionsLike(input, input.shape[1]).ne(index), input, allowance, weighted], allowance.dtype);
}

const multiMarginBackward = /* @__PURE__ */ defineFused({
  name: 'multi_margin_loss_backward',
  infer: ([, { shape, dtype }]) => [{ shape, dtype }],
  lower([grad, ...inputs], attrs, [{ shape, dtype }]) {
    const scale = rowGradient(grad, shape, attrs.reduction).mul(attrs.p);
    const slopes = hingeTerms(attrs.p === 1 ? STEP : LINEAR, inputs, attrs, scale);
    const own = slopes.sum(1, { keepdim: true }).neg();
    return [scatterOp([slopes, inputs[1].unsqueeze(1), own], { op: 'set', dim: 1, fault: attrs.fault })[0].to(dtype)];
  },
  derivative: 'lowering',
});

/** For an `[N, C]` input with at least one class. */
export const multiMarginLossOp = /* @__PURE__ */ defineFused({
  name: 'multi_margin_loss',
  infer: (inputs, { reduction }) => [inferClassLoss('multiMarginLoss', inputs, reduction)],
  lower(inputs, attrs, [{ dtype }]) {
    const terms = hingeTerms(attrs.p === 1 ? LINEAR : SQUARED, inputs, attrs, widen(inputs[0].newOnes([])));
    return [reduceLosses(terms.mean(1), attrs.reduction).to(dtype)];
  },
  derivative({ inputs, attrs, save }) {
    const [input, target, weight] = [save(inputs[0]), save(inputs[1]), inputs[2] && save(inputs[2])];
    return (grad) => multiMarginBackward([grad, input(), target(), weight?.()], attrs);
  },
});

/**
 * Sorts each row's scores together with those scores less 1, which stand for the labels. A label and another class then
 * have a positive term just where the label comes first, so all pairs are counted without a `[N, C, C]` tensor.
 */
function rank(input: Tensor, target: Tensor, { fault }: MarginAttrs) {
  const scores = widen(input.detach());
  const shifted = checkRange(target.add(1), scores.shape[1] + 1, (value, position) => fault(value - 1, position));
  const listed = shifted.eq(0).to(scores.dtype).cumsum(1).eq(0).to(scores.dtype);
  const zeros = scores.newZeros([]).expand(scores.shape);
  const repeats = zeros.scatterAdd(1, shifted.sub_(1).clamp({ min: 0 }), listed);
  const counted = scores.eq(scores);
  const { values, indices } = cat([scores, scores.sub(1)], 1).sort(1);
  const labels = cat([zeros, repeats.mul(counted)], 1).gather(1, indices);
  const others = cat([repeats.eq(0).logicalAnd(counted).to(scores.dtype), zeros], 1).gather(1, indices);
  const othersAfter = others.sum(1, { keepdim: true }).sub(others.cumsum(1));
  return { values, indices, labels, others, labelsSoFar: labels.cumsum(1), othersAfter };
}

/** The gap between two neighbours in a ranking, once for each pair that lies across it. */
const SPANNED = /* @__PURE__ */ new PointwiseOp({
  name: 'margin_spanned',
  takes: 'onlyFloat',
  expression: (low, high, pairs) => pairs.gt(0).and(low.lt(high)).select(high.sub(low).mul(pairs), 0),
});

const multilabelMarginBackward = /* @__PURE__ */ defineFused({
  name: 'multilabel_margin_loss_backward',
  infer: ([, { shape, dtype }]) => [{ shape, dtype }],
  lower([grad, input, target], attrs, [{ shape, dtype }]) {
    const { indices, labels, others, labelsSoFar, othersAfter } = rank(input, target, attrs);
    const ranked = others.mul(labelsSoFar).sub_(labels.mul(othersAfter));
    const slopes = ranked.scatter(1, indices, ranked).view([shape[0], 2, shape[1]]).sum(1);
    return [slopes.mul(rowGradient(grad, shape, attrs.reduction)).to(dtype)];
  },
  derivative: 'lowering',
});

/** For an input and a target that the caller has made `[N, C]`, with at least one class. */
export const multilabelMarginLossOp = /* @__PURE__ */ defineFused({
  name: 'multilabel_margin_loss',
  infer: ([{ shape, dtype }], { reduction }) => [{ shape: reduction === 'none' ? [shape[0]] : [], dtype }],
  lower([input, target], attrs) {
    const { values, labelsSoFar, othersAfter } = rank(input, target, attrs);
    const gaps = (ranked: Tensor, start: number) => ranked.narrow(1, start, 2 * input.shape[1] - 1);
    const terms = SPANNED.apply([gaps(values, 0), gaps(values, 1), gaps(labelsSoFar.mul_(othersAfter), 0)]);
    return [reduceLosses(terms.sum(1).div_(input.shape[1]), attrs.reduction).to(input.dtype)];
  },
  derivative({ inputs, attrs, save, context }) {
    const [input, target] = inputs.map(save);
    return (grad) => multilabelMarginBackward([grad, input(), target()], { ...attrs, context: context() });
  },
});

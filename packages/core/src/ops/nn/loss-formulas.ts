/** The losses that are a formula for each element. At a kink, each gradient is the one that PyTorch picks. */
import { ArgumentError } from '../../errors.js';
import { sign } from '../../ir/derivative.js';
import type { Expr } from '../../ir/expr.js';
import { defineElementLoss } from './element-loss.js';

const oneMinus = (x: Expr) => x.like(1).sub(x);
const square = (x: Expr) => x.mul(x);
const within = (x: Expr, limit: Expr) => x.max(limit.neg()).min(limit);
const opposite = (slope: Expr) => [slope, slope.neg()];
const sigmoid = (x: Expr) => x.like(1).div(x.neg().exp().add(1));
const logSigmoid = (x: Expr) => x.min(0).sub(x.abs().neg().exp().apply('log1p'));

export const l1LossOp = /* @__PURE__ */ defineElementLoss({
  name: 'l1_loss',
  expression: (x, t) => x.sub(t).abs(),
  derivative: (grad, x, t) => opposite(sign(x.sub(t)).mul(grad)),
});

export const mseLossOp = /* @__PURE__ */ defineElementLoss({
  name: 'mse_loss',
  expression: (x, t) => square(x.sub(t)),
  derivative: (grad, x, t) => opposite(x.sub(t).mul(grad.mul(2))),
});

export const smoothL1LossOp = /* @__PURE__ */ defineElementLoss({
  name: 'smooth_l1_loss',
  expression(x, t, beta) {
    const gap = x.sub(t).abs();
    return gap.lt(beta).select(square(gap).mul(0.5).div(beta), gap.sub(beta.mul(0.5)));
  },
  derivative: (grad, x, t, beta) => opposite(within(x.sub(t), beta).div(beta).mul(grad)),
});

export const huberLossOp = /* @__PURE__ */ defineElementLoss({
  name: 'huber_loss',
  expression(x, t, delta) {
    const gap = x.sub(t).abs();
    return gap.lt(delta).select(square(gap).mul(0.5), delta.mul(gap.sub(delta.mul(0.5))));
  },
  derivative: (grad, x, t, delta) => opposite(within(x.sub(t), delta).mul(grad)),
});

const isProbability = (x: Expr) => x.ge(0).and(x.le(1));
const binaryEntropy = (x: Expr, t: Expr) =>
  t
    .sub(1)
    .mul(x.neg().apply('log1p').max(-100))
    .sub(t.mul(x.log().max(-100)));

export const binaryCrossEntropyOp = /* @__PURE__ */ defineElementLoss({
  name: 'binary_cross_entropy',
  expression: (x, t, weight) => binaryEntropy(x, t).mul(weight),
  derivative: (grad, x, t, weight) => [
    grad
      .mul(weight)
      .mul(x.sub(t))
      .div(oneMinus(x).mul(x).max(Math.fround(1e-12))),
    grad.mul(weight).mul(oneMinus(x).div(x).log()),
    grad.mul(binaryEntropy(x, t)),
  ],
  domain: {
    inputs: [0, 1],
    excludes: (x, t) => isProbability(x).and(isProbability(t)).not(),
    fault: (position) =>
      new ArgumentError(
        `binaryCrossEntropy: the input and target must be in [0, 1], and one is not at index ${position}. For logits, use binaryCrossEntropyWithLogits`,
      ),
  },
});

const logitEntropy = (x: Expr, t: Expr, positive: Expr) =>
  oneMinus(t)
    .mul(x)
    .sub(positive.sub(1).mul(t).add(1).mul(logSigmoid(x)));

export const logitCrossEntropyOp = /* @__PURE__ */ defineElementLoss({
  name: 'binary_cross_entropy_with_logits',
  expression: (x, t, weight, positive) => logitEntropy(x, t, positive).mul(weight),
  derivative: (grad, x, t, weight, positive) => [
    positive.sub(1).mul(t).add(1).mul(sigmoid(x)).sub(positive.mul(t)).mul(grad.mul(weight)),
    oneMinus(positive).mul(logSigmoid(x)).sub(x).mul(grad.mul(weight)),
    grad.mul(logitEntropy(x, t, positive)),
    t.neg().mul(logSigmoid(x)).mul(grad.mul(weight)),
  ],
});

export const softMarginLossOp = /* @__PURE__ */ defineElementLoss({
  name: 'soft_margin_loss',
  expression: (x, t) => logSigmoid(x.mul(t)).neg(),
  derivative(grad, x, t) {
    const slope = grad.neg().div(x.mul(t).exp().add(1));
    return [slope.mul(t), slope.mul(x)];
  },
});

export const hingeEmbeddingLossOp = /* @__PURE__ */ defineElementLoss({
  name: 'hinge_embedding_loss',
  expression: (x, t, margin) => t.ne(1).select(margin.sub(x).max(0), 0).add(t.ne(-1).select(x, 0)),
  derivative: (grad, x, t, margin) => [
    t
      .ne(-1)
      .cast(x.type)
      .sub(t.ne(1).and(x.le(margin)).cast(x.type))
      .mul(grad),
  ],
});

/** Takes the first input less the second. */
export const marginRankingLossOp = /* @__PURE__ */ defineElementLoss({
  name: 'margin_ranking_loss',
  expression: (lead, t, margin) => margin.sub(t.mul(lead)).max(0),
  derivative(grad, lead, t, margin) {
    const slope = t.mul(lead).le(margin).select(grad.neg(), 0);
    return [slope.mul(t), slope.mul(lead)];
  },
});

function definePoisson(logInput: boolean, full: boolean) {
  const logRate = (x: Expr, eps: Expr) => (logInput ? x : x.add(eps).log());
  const stirling = (t: Expr) =>
    t
      .mul(t.log())
      .sub(t)
      .add(
        t
          .mul(2 * Math.PI)
          .log()
          .mul(0.5),
      );
  return defineElementLoss({
    name: 'poisson_nll_loss',
    expression(x, t, _logInput, _full, eps) {
      const loss = (logInput ? x.exp() : x).sub(t.mul(logRate(x, eps)));
      return full ? loss.add(t.le(1).select(0, stirling(t))) : loss;
    },
    derivative(grad, x, t, _logInput, _full, eps) {
      const slope = logRate(x, eps).neg();
      return [
        (logInput ? x.exp().sub(t) : oneMinus(t.div(x.add(eps)))).mul(grad),
        (full ? slope.add(t.le(1).select(0, t.log().add(t.like(0.5).div(t)))) : slope).mul(grad),
      ];
    },
  });
}

/** At `2 * logInput + full`. */
export const poissonNllLossOps = /* @__PURE__ */ [0, 1, 2, 3].map((flags) =>
  definePoisson(flags >= 2, flags % 2 === 1),
);

/** The gradient passes through the clamp on the variance. */
export const gaussianNllLossOp = /* @__PURE__ */ defineElementLoss({
  name: 'gaussian_nll_loss',
  expression(x, t, variance, full, eps) {
    const clamped = variance.max(eps);
    return clamped
      .log()
      .add(square(x.sub(t)).div(clamped))
      .add(full.mul(Math.log(2 * Math.PI)))
      .mul(0.5);
  },
  derivative(grad, x, t, variance, _full, eps) {
    const [gap, clamped] = [x.sub(t), variance.max(eps)];
    const ratio = gap.div(clamped);
    return [...opposite(ratio.mul(grad)), oneMinus(ratio.mul(gap)).div(clamped).mul(grad.mul(0.5))];
  },
  domain: {
    inputs: [2],
    excludes: (variance) => variance.lt(0),
    fault: (position) =>
      new ArgumentError(
        `gaussianNllLoss: the variance must not be negative, and is for element ${position} of the input`,
      ),
  },
});

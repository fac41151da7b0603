/** The special functions of statistics. Integers and bools give float32. */
import { checkNumber, gatherArguments, type InOrder } from '../../arguments.js';
import { inverse } from '../../ir/elementary.js';
import type { Expr } from '../../ir/expr.js';
import * as math from '../../ir/special.js';
import type { Tensor } from '../../tensor/tensor.js';
import { binary, smooth, unary, withInPlace } from './forms.js';
import { PointwiseOp } from './op.js';

const ERF_SLOPE = 2 / Math.sqrt(Math.PI);

/** `1 - erf(x)`, accurate where that is small. */
export const erfc = smooth('erfc', math.erfc, (x) => x.mul(x).neg().exp().mul(-ERF_SLOPE));

/** The inverse of `erf`. */
export const erfinv = smooth('erfinv', math.erfinv, (_x, y) => y.mul(y).exp().div(ERF_SLOPE));

/** The logarithm of the absolute value of the gamma function. */
export const lgamma = smooth('lgamma', math.lgamma, math.digamma);

/** The derivative of `lgamma`. */
export const digamma = unary({ name: 'digamma', takes: 'float', expression: math.digamma });

const logOdds = (p: Expr) => p.div(p.like(1).sub(p)).log();
const logOddsSlope = (p: Expr) => inverse(p.mul(p.like(1).sub(p)));

const LOGIT = new PointwiseOp({
  name: 'logit',
  takes: 'float',
  expression: logOdds,
  derivative: (grad, _y, p) => [
    p
      .lt(0)
      .or(p.gt(1))
      .select(Number.NaN, grad.mul(logOddsSlope(p))),
  ],
});
const CLAMPED_LOGIT = new PointwiseOp(
  {
    name: 'logit_eps',
    takes: 'float',
    expression: (p, eps) => logOdds(p.lt(eps).select(eps, p.min(p.like(1).sub(eps)))),
    derivative: (grad, _y, p, eps) => [
      p
        .lt(eps)
        .or(p.gt(p.like(1).sub(eps)))
        .select(0, grad.mul(logOddsSlope(p))),
    ],
  },
  'logit',
);

/** `log(x / (1 - x))`, the inverse of `sigmoid`. With `eps`, `x` is first clamped to `[eps, 1 - eps]`. */
export const logit = withInPlace(
  (run) =>
    (input: Tensor, ...args: InOrder<[eps: number], { eps?: number }>): Tensor => {
      const eps = checkNumber('logit', 'eps', gatherArguments<{ eps: number }>('logit', args, ['eps']).eps ?? -1);
      return eps < 0 ? run(input, LOGIT, [input]) : run(input, CLAMPED_LOGIT, [input, eps]);
    },
);

/** `input * log(other)`, and 0 where `input` is 0 and `other` is not NaN. */
export const xlogy = binary({
  name: 'xlogy',
  takes: 'float',
  expression: (x, y) => x.eq(0).and(y.eq(y)).select(0, x.mul(y.log())),
  derivative: (grad, _result, x, y) => [
    x
      .eq(0)
      .and(y.le(0))
      .or(grad.eq(0).and(y.eq(y)))
      .select(0, grad.mul(y.log())),
    grad.mul(x).div(y),
  ],
});

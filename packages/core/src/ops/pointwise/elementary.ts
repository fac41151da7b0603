/** Logarithms to other bases, and the circular and hyperbolic functions. Integers and bools give float32. */
import * as math from '../../ir/elementary.js';
import type { Expr } from '../../ir/expr.js';
import { binary, smooth, unary } from './forms.js';

/** The logarithm to base 2. */
export const log2 = smooth(
  'log2',
  (x) => math.logarithm(x, 2),
  (x) => math.inverse(x.mul(Math.LN2)),
);

/** The logarithm to base 10. */
export const log10 = smooth(
  'log10',
  (x) => math.logarithm(x, 10),
  (x) => math.inverse(x.mul(Math.LN10)),
);

/** 2 to the power `x`. */
export const exp2 = smooth(
  'exp2',
  (x) => x.like(2).with('pow', x),
  (_x, y) => y.mul(Math.LN2),
);

/** The tangent, of radians. */
export const tan = smooth(
  'tan',
  (x) => x.apply('sin').div(x.apply('cos')),
  (_x, y) => y.mul(y).add(1),
);

/** The inverse of `sin`, in `[-pi/2, pi/2]`. */
export const asin = smooth(
  'asin',
  (x) => math.atan2(x, math.otherLeg(x)),
  (x) => math.inverse(math.otherLeg(x)),
);

/** The inverse of `cos`, in `[0, pi]`. */
export const acos = smooth(
  'acos',
  (x) => math.atan2(math.otherLeg(x), x),
  (x) => math.inverse(math.otherLeg(x)).neg(),
);

/** The inverse of `tan`, in `[-pi/2, pi/2]`. */
export const atan = smooth(
  'atan',
  (x) => math.atan2(x, x.like(1)),
  (x) => math.inverse(x.mul(x).add(1)),
);

/** The angle in `[-pi, pi]` of the point whose y is `input` and whose x is `other`. */
export const atan2 = binary({
  name: 'atan2',
  takes: 'float',
  expression: math.atan2,
  derivative(grad, _angle, y, x) {
    const square = x.mul(x).add(y.mul(y));
    const scale = square.eq(0).select(0, grad.div(square));
    return [scale.mul(x), scale.mul(y).neg()];
  },
});

/** `sqrt(input^2 + other^2)` of floats, without overflow. */
export const hypot = binary({
  name: 'hypot',
  takes: 'onlyFloat',
  expression: math.hypot,
  derivative: (grad, y, a, b) => [a, b].map((side) => grad.mul(side.div(y))),
});

/** The hyperbolic sine. */
export const sinh = smooth('sinh', math.sinh, (x) => cosineOf(x));

/** The hyperbolic cosine. */
export const cosh = smooth('cosh', math.cosh, (x) => sineOf(x));

// These have no `abs`, so their own derivatives are right at 0.
const cosineOf = (x: Expr) => x.exp().add(x.neg().exp()).mul(0.5);
const sineOf = (x: Expr) => x.apply('expm1').sub(x.neg().apply('expm1')).mul(0.5);

/** The inverse of `sinh`. */
export const asinh = smooth('asinh', math.asinh, (x) => math.inverse(x.mul(x).add(1).sqrt()));

/** The inverse of `cosh`, which is at least 0. */
export const acosh = smooth('acosh', math.acosh, (x) => math.inverse(x.sub(1).mul(x.add(1)).sqrt()));

/** The inverse of `tanh`. */
export const atanh = smooth('atanh', math.atanh, (x) => math.inverse(x.like(1).sub(x).mul(x.add(1))));

/** `sin(pi * x) / (pi * x)`, and 1 at 0. */
export const sinc = unary({
  name: 'sinc',
  takes: 'float',
  expression: (x) =>
    x
      .abs()
      .lt(2 ** -30)
      .select(1, math.sinPi(x).div(x.mul(Math.PI))),
  derivative(grad, y, x) {
    // Near 0 the two terms of the closed form cancel, so it takes the series.
    const angle = x.mul(Math.PI);
    const series = [-1 / 3];
    for (let n = 1; n < 9; n++) series.push(-series[n - 1] / (2 * n * (2 * n + 3)));
    const near = math.polynomial(angle.mul(angle), series).mul(angle).mul(Math.PI);
    return [grad.mul(angle.abs().lt(1).select(near, angle.apply('cos').sub(y).div(x)))];
  },
});

/** Turns degrees into radians. */
export const deg2rad = unary({ name: 'deg2rad', takes: 'float', expression: (x) => x.mul(Math.PI / 180) });

/** Turns radians into degrees. */
export const rad2deg = unary({ name: 'rad2deg', takes: 'float', expression: (x) => x.mul(180 / Math.PI) });

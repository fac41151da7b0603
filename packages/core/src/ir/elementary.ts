/** Elementary functions of floats, written with the IR's operators. Each is within a few roundings of the true value. */
import type { Expr } from './expr.js';

/** One of two values, by the precision of `x`. */
export const byPrecision = <T>(x: Expr, single: T, double: T): T => (x.type === 'float64' ? double : single);

/** The polynomial with these coefficients, lowest power first. */
export function polynomial(x: Expr, coefficients: readonly number[]): Expr {
  return coefficients.map((value) => x.like(value)).reduceRight((sum, value) => sum.mul(x).add(value));
}

/** `1 / x`. */
export const inverse = (x: Expr): Expr => x.like(1).div(x);

/** Whether the sign bit is set, which tells -0 from 0. NaN gives false. */
export const isNegative = (x: Expr): Expr => (x.isFloat ? x.lt(0).or(inverse(x).lt(0)) : x.lt(x.like(0)));

/** `size`, negated where the sign bit of `x` is set. */
export const signedLike = (x: Expr, size: Expr): Expr => isNegative(x).select(size.neg(), size);

/** The logarithm to a whole `base`. It is exact at the powers of the base, so that rounding it counts digits. */
export function logarithm(x: Expr, base: 2 | 10): Expr {
  const estimate = x.log().mul(base === 2 ? Math.LOG2E : Math.LOG10E);
  const whole = estimate.apply('round');
  let [rest, power] = [whole.abs(), x.like(1)];
  for (let bit = base === 2 ? byPrecision(x, 64, 512) : 16; bit >= 1; bit /= 2) {
    const isSet = rest.ge(bit);
    rest = isSet.select(rest.sub(bit), rest);
    power = isSet.select(power.mul(base ** bit), power);
  }
  return whole.lt(0).select(inverse(power), power).eq(x).select(whole, estimate);
}

/** The angle of the point `(x, y)`, with C's results for zeros and infinities. */
export function atan2(y: Expr, x: Expr): Expr {
  const [rise, run] = [y.abs(), x.abs()];
  const slope = rise.eq(run).select(rise.eq(0).select(0, y.like(1)), rise.min(run).div(rise.max(run)));
  // Turning by an eighth of a circle leaves a slope under 0.42, where the series is short.
  const turned = slope.gt(Math.SQRT2 - 1);
  const rest = turned.select(slope.sub(1).div(slope.add(1)), slope);
  const series = Array.from({ length: byPrecision(x, 9, 21) }, (_, n) => (-1) ** n / (2 * n + 1));
  const octant = rest.mul(polynomial(rest.mul(rest), series)).add(turned.select(Math.PI / 4, x.like(0)));
  const quadrant = rise.gt(run).select(x.like(Math.PI / 2).sub(octant), octant);
  return signedLike(y, isNegative(x).select(x.like(Math.PI).sub(quadrant), quadrant));
}

/** `sqrt(1 - x^2)`, accurate near 1 and -1. */
export const otherLeg = (x: Expr): Expr => x.like(1).sub(x).mul(x.add(1)).sqrt();

/** `sqrt(a^2 + b^2)`, with no overflow or underflow on the way. An infinity wins over NaN. */
export function hypot(a: Expr, b: Expr): Expr {
  const [x, y] = [a.abs(), b.abs()];
  const long = x.max(y);
  // Scaling by a power of two is exact, so whole-sided triangles come out whole.
  const limit = 2 ** byPrecision(a, 50, 400);
  const factor = 2 ** byPrecision(a, 90, 600);
  const scale = long.gt(limit).select(1 / factor, long.lt(1 / limit).select(factor, a.like(1)));
  const [u, v] = [x.mul(scale), y.mul(scale)];
  return x
    .eq(Infinity)
    .or(y.eq(Infinity))
    .select(Infinity, u.mul(u).add(v.mul(v)).sqrt().div(scale));
}

/** `near` where `size` is small, and elsewhere `exp(size) / 2` with no overflow on the way. */
function orHalfExp(size: Expr, near: Expr): Expr {
  const root = size.mul(0.5).exp();
  return size.gt(40).select(root.mul(0.5).mul(root), near);
}

/** The hyperbolic sine. */
export function sinh(x: Expr): Expr {
  const grown = x.abs().apply('expm1');
  return signedLike(x, orHalfExp(x.abs(), grown.add(grown.div(grown.add(1))).mul(0.5)));
}

/** The hyperbolic cosine. */
export function cosh(x: Expr): Expr {
  const grown = x.abs().exp();
  return orHalfExp(x.abs(), grown.add(inverse(grown)).mul(0.5));
}

/** `log(1 + excess)` where `size` is small enough to square, and elsewhere `log(2 * size)`. */
const orLogOfTwice = (size: Expr, excess: Expr) =>
  size.gt(2 ** 28).select(size.log().add(Math.LN2), excess.apply('log1p'));

/** The inverse of {@link sinh}. */
export function asinh(x: Expr): Expr {
  const square = x.mul(x);
  return signedLike(x, orLogOfTwice(x.abs(), x.abs().add(square.div(square.add(1).sqrt().add(1)))));
}

/** The inverse of {@link cosh}. */
export function acosh(x: Expr): Expr {
  const above = x.sub(1);
  return x.lt(1).select(Number.NaN, orLogOfTwice(x, above.add(above.mul(x.add(1)).sqrt())));
}

/** The inverse of the hyperbolic tangent. */
export function atanh(x: Expr): Expr {
  const size = x.abs();
  return signedLike(x, size.mul(2).div(x.like(1).sub(size)).apply('log1p').mul(0.5));
}

/** `sin(pi * x)`, which is exactly 0 at whole numbers. */
export function sinPi(x: Expr): Expr {
  const whole = x.apply('round');
  const near = x.sub(whole).mul(Math.PI).apply('sin');
  return whole.mul(0.5).apply('floor').mul(2).eq(whole).select(near, near.neg());
}

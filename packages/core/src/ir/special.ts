/** Special functions of floats, written with the IR's operators. Their coefficients are worked out on first use. */
import { byPrecision, inverse, polynomial, signedLike, sinPi } from './elementary.js';
import type { Expr } from './expr.js';
import { scaledErfc } from './interpreter.js';

/** The Chebyshev series of `fn` on `[-1, 1]` at `t`, cut off after `count` terms. */
function chebyshev(t: Expr, fn: (t: number) => number, count: number): Expr {
  const points = 256;
  // The angle is reduced as a whole number, or its rounding would show in the late terms.
  const cosine = (i: number, k: number) => Math.cos((Math.PI * (((2 * i + 1) * k) % (4 * points))) / (2 * points));
  const values = Array.from({ length: points }, (_, i) => fn(cosine(i, 1)));
  const middle = fn(0);
  const term = (k: number) => (2 / points) * values.reduce((sum, value, i) => sum + (value - middle) * cosine(i, k), 0);
  const twice = t.mul(2);
  let [next, after] = [t.like(0), t.like(0)];
  for (let k = count - 1; k > 0; k--) [next, after] = [twice.mul(next).sub(after).add(term(k)), next];
  return t
    .mul(next)
    .sub(after)
    .add(term(0) / 2 + middle);
}

/** `1 - erf(x)`, accurate far into the tail. */
export function erfc(x: Expr): Expr {
  // `t` maps the tail from 1/2 on to [-1, 1], where `(1 + 2x) exp(x^2) erfc(x)` is nearly flat.
  const size = x.min(28);
  const flattened = (t: number) => {
    const at = (4 + 3 * t) / (1 - t);
    return (1 + 2 * at) * scaledErfc(at);
  };
  const scaled = chebyshev(size.sub(4).div(size.add(3)), flattened, byPrecision(x, 11, 24)).div(size.mul(2).add(1));
  // The square of the leading bits is exact, so the exponential does not magnify its rounding.
  const lead = size.mul(64).apply('trunc').div(64);
  const tail = lead.sub(size).mul(lead.add(size)).exp().mul(scaled).mul(lead.mul(lead).neg().exp());
  return x.lt(0.5).select(x.like(1).sub(x.apply('erf')), tail);
}

/** The inverse of erf: Winitzki's approximation, which has three digits, and then steps of Halley's method. */
export function erfinv(x: Expr): Expr {
  const size = x.abs();
  const log = size.neg().apply('log1p').add(size.apply('log1p')).min(0);
  const shape = 0.147;
  const middle = log.mul(0.5).add(2 / (Math.PI * shape));
  let root = middle.mul(middle).sub(log.div(shape)).sqrt().sub(middle).max(0).sqrt();
  for (let step = byPrecision(x, 2, 3); step > 0; step--) {
    const miss = size.lt(0.5).select(root.apply('erf').sub(size), x.like(1).sub(size).sub(erfc(root)));
    const newton = miss.mul(root.mul(root).exp()).mul(Math.sqrt(Math.PI) / 2);
    root = root.sub(newton.div(root.mul(newton).add(1)));
  }
  return signedLike(x, size.eq(1).select(Infinity, root));
}

/** The Bernoulli numbers B2, B4 and so on. */
const BERNOULLI = [1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6];
const EULER_GAMMA = 0.5772156649015329;

/** From here on, the asymptotic series reach double precision. */
const ASYMPTOTIC = 10;

/** `zeta(s) - 1`, by the Euler-Maclaurin formula. */
function zetaExcess(s: number): number {
  const cut = 20;
  let sum = cut ** (1 - s) / (s - 1) + cut ** -s / 2;
  let factor = (s * cut ** (-s - 1)) / 2;
  for (const [i, number] of BERNOULLI.entries()) {
    sum += number * factor;
    factor *= ((s + 2 * i + 1) * (s + 2 * i + 2)) / ((2 * i + 3) * (2 * i + 4) * cut * cut);
  }
  for (let n = cut - 1; n > 1; n--) sum += n ** -s;
  return sum;
}

/** Small arguments go by the recurrence to the Taylor series at 2, which keeps the zeros at 1 and 2 exact. */
function lgammaOfPositive(x: Expr): Expr {
  const whole = x.apply('round');
  const z = x.sub(whole);
  const taylor = Array.from({ length: byPrecision(x, 12, 27) }, (_, i) =>
    i === 0 ? 1 - EULER_GAMMA : ((-1) ** (i + 1) * zetaExcess(i + 1)) / (i + 1),
  );
  let product = x.like(1);
  for (let k = 2; k < ASYMPTOTIC; k++) product = whole.gt(k).select(product.mul(z.add(k)), product);
  const below = z.apply('log1p').add(whole.eq(0).select(z.log(), 0));
  const near = z.mul(polynomial(z, taylor)).add(whole.lt(2).select(below.neg(), product.log()));
  const stirling = BERNOULLI.map((number, i) => number / ((2 * i + 1) * (2 * i + 2)));
  const correction = polynomial(inverse(x.mul(x)), stirling)
    .div(x)
    .add((Math.log(2 * Math.PI) - 1) / 2);
  return x.lt(ASYMPTOTIC).select(near, x.sub(0.5).mul(x.log().sub(1)).add(correction));
}

/** The logarithm of the absolute value of the gamma function. */
export function lgamma(x: Expr): Expr {
  const direct = lgammaOfPositive(x.abs());
  const reflected = x.like(Math.log(Math.PI)).sub(sinPi(x).abs().log()).sub(x.abs().log()).sub(direct);
  const isPole = x.le(0).and(x.eq(x.apply('round')));
  return isPole.select(Infinity, x.lt(0).select(reflected, direct));
}

/** The derivative of {@link lgamma}. */
export function digamma(x: Expr): Expr {
  const positive = x.lt(0).select(x.like(1).sub(x), x);
  const far = positive.add(ASYMPTOTIC);
  const square = inverse(far.mul(far));
  const series = polynomial(
    square,
    BERNOULLI.map((number, i) => number / (2 * i + 2)),
  );
  let value = far.log().sub(inverse(far).mul(0.5)).sub(square.mul(series));
  for (let k = ASYMPTOTIC - 1; k >= 0; k--) value = value.sub(inverse(k === 0 ? positive : positive.add(k)));
  const angle = x.sub(x.apply('round')).mul(Math.PI);
  const reflected = value.sub(angle.apply('cos').div(angle.apply('sin')).mul(Math.PI));
  return x.lt(0).select(angle.eq(0).select(Number.NaN, reflected), value);
}

/** Polynomials for the float32 functions that backends generate. Coefficients come lowest power first. */
import { scalarFunction } from './interpreter.js';

/**
 * The `count` coefficients of the polynomial that meets `fn` at the Chebyshev points of `[low, high]`, which is close to
 * the best one. It is worked out in double precision, so it serves float32 only.
 */
export function fit(fn: (x: number) => number, low: number, high: number, count: number): number[] {
  const points = Array.from(
    { length: count },
    (_, i) => (low + high + (high - low) * Math.cos((Math.PI * (i + 0.5)) / count)) / 2,
  );
  const differences = points.map(fn);
  for (let order = 1; order < count; order++) {
    for (let i = count - 1; i >= order; i--)
      differences[i] = (differences[i] - differences[i - 1]) / (points[i] - points[i - order]);
  }
  // Newton's form, multiplied out from the innermost term.
  const coefficients = differences.slice();
  for (let i = count - 2; i >= 0; i--) {
    for (let j = i; j < count - 1; j++) coefficients[j] -= points[i] * coefficients[j + 1];
  }
  return coefficients;
}

const erf = (x: number) => (scalarFunction({ op: 'erf', type: 'float64' }, 'float64') as (x: number) => number)(x);

/** Each is worked out when it is asked for. */
export const FLOAT32_POLYNOMIALS = {
  /** `(exp(r) - 1 - r) / r^2` in `r`, for `|r|` up to half of ln 2. */
  expm1: () => fit((r) => (Math.abs(r) < 1e-6 ? 0.5 : (Math.expm1(r) - r) / (r * r)), -Math.LN2 / 2, Math.LN2 / 2, 5),
  /** `erf(x) / x` in `x^2`, for `x` up to 1. */
  erf: () => fit((z) => erf(Math.sqrt(z)) / Math.sqrt(z), 0, 1, 7),
  /** `log(1 - erf(x))` in `x - 1`, for `x` from 1 to 4. */
  logErfc: () => fit((t) => Math.log(1 - erf(t + 1)), 0, 3, 9),
  /** `sin(r) / r` in `r^2`, for `|r|` up to half of pi. */
  sin: () => fit((z) => Math.sin(Math.sqrt(z)) / Math.sqrt(z), 0, 2.47, 6),
};

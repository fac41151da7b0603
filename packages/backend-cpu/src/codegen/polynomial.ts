import type { Vec } from './vec.js';

/** The polynomial with these coefficients, lowest power first, by Horner's rule. */
export function polynomial(x: Vec, coefficients: readonly number[]): Vec {
  return coefficients
    .slice(0, -1)
    .reduceRight((sum, coefficient) => sum.madd(x, coefficient), x.like(coefficients[coefficients.length - 1]));
}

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

/**
 * Approximates `fn` on `[low, high]` by `count` Chebyshev polynomials. It costs twice as much a term as {@link fit}, but
 * keeps the absolute error near the last bit of a float64.
 */
export function chebyshev(x: Vec, fn: (x: number) => number, low: number, high: number, count: number): Vec {
  const cosine = (k: number, i: number) => Math.cos((Math.PI * ((k * (2 * i + 1)) % (4 * count))) / (2 * count));
  const samples = Array.from({ length: count }, (_, i) => fn((low + high + (high - low) * cosine(1, i)) / 2));
  const coefficient = (k: number) => (2 / count) * samples.reduce((sum, sample, i) => sum + sample * cosine(k, i), 0);
  const twice = x.sub((low + high) / 2).mul(4 / (high - low));
  let [next, afterNext] = [x.like(0), x.like(0)];
  for (let k = count - 1; k > 0; k--)
    [next, afterNext] = [twice.madd(next, x.like(coefficient(k)).sub(afterNext)), next];
  return twice.mul(0.5).madd(next, x.like(coefficient(0) / 2).sub(afterNext));
}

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

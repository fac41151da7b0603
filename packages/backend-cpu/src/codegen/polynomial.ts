import { target } from '../assembler/function.js';
import type { Term, Vec } from './vec.js';

/**
 * The polynomial with these coefficients, lowest power first. Horner's rule has the fewest operations, but with no
 * fused multiply-add its one long chain leaves the CPU waiting, so there the terms pair up by Estrin's scheme.
 */
export function polynomial(x: Vec, coefficients: readonly Term[]): Vec {
  if (target().relaxed) return x.like(coefficients.reduceRight((sum, coefficient) => x.madd(sum, coefficient)));
  const pairs = coefficients.flatMap((low, i) =>
    i % 2 ? [] : [i + 1 < coefficients.length ? x.madd(coefficients[i + 1], low) : low],
  );
  return pairs.length === 1 ? x.like(pairs[0]) : polynomial(x.mul(x), pairs);
}

/**
 * Approximates `fn` on `[low, high]` by `count` Chebyshev polynomials. It costs twice as much a term as a polynomial, but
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

/** Compares tensors on the host, and words the failures. */
import { isFloating, numel, type Shape } from '@sconce/core/backend';
import { formatNumber } from '../case/program.js';
import { weight } from '../case/random.js';
import type { Reference, Values } from '../expected.js';
import type { Tolerance } from './tolerance.js';

/** A backend, or core on it, did not do what a case expects. */
export class ConformanceError extends Error {
  override name = 'ConformanceError';
}

/** Fails the check unless `condition` holds. */
export function demand(condition: unknown, message: () => string): asserts condition {
  if (!condition) throw new ConformanceError(message());
}

function coordinates(position: number, shape: Shape): number[] {
  return shape.map((size, d) => Math.floor(position / numel(shape.slice(d + 1))) % size);
}

/** Fails unless the shapes and dtypes agree. */
export function compareType(what: string, actual: Values, expected: Values): void {
  const [got, wanted] = [actual, expected].map(({ dtype, shape }) => `${dtype}[${shape}]`);
  demand(got === wanted, () => `${what} is ${got}, expected ${wanted}`);
}

/** The digest of integers takes their low 32 bits, so that it is exact. */
function compareDigest(what: string, { data, dtype }: Values, digest: number, tolerance: Tolerance): void {
  let [sum, lost, variance, magnitude] = [0, 0, 0, 0];
  for (let i = 0; i < data.length; i++) {
    const element = data[i];
    const value = typeof element === 'bigint' ? Number(BigInt.asIntN(32, element)) : element;
    if (!Number.isFinite(value)) continue;
    // Kahan's sum, so that the digest adds no error of its own.
    const term = value * weight(i, 0) - lost;
    lost = sum + term - sum - term;
    sum += term;
    magnitude += Math.abs(value);
    variance += (tolerance(value) * weight(i, 0)) ** 2;
  }
  // The weights have mixed signs, so the elements' errors add like independent ones.
  const bound = isFloating(dtype) ? 4 * Math.sqrt(variance) + 4 * Number.EPSILON * magnitude : 0;
  demand(Math.abs(sum - digest) <= bound, () => `${what} has the weighted sum ${sum}, expected ${digest} ± ${bound}`);
}

/** Fails at the first element that is out of tolerance. NaN equals NaN, and an infinity only itself. */
export function compare(
  what: string,
  actual: Values,
  expected: Values & Partial<Reference>,
  tolerance: Tolerance = () => 0,
  signedZeros = false,
): void {
  compareType(what, actual, expected);
  for (let i = 0; i < expected.data.length; i++) {
    const position = expected.positions?.[i] ?? i;
    const [got, wanted] = [actual.data[position], expected.data[i]];
    if (Object.is(got, wanted)) continue;
    const bound = typeof wanted === 'number' && Number.isFinite(wanted) ? tolerance(wanted) : 0;
    if (got === wanted ? !signedZeros : bound > 0 && Math.abs(Number(got) - Number(wanted)) <= bound) continue;
    const margin = bound > 0 ? ` ± ${bound.toPrecision(2)}` : '';
    throw new ConformanceError(
      `${what} at [${coordinates(position, actual.shape)}] is ${formatNumber(got)}, expected ${formatNumber(wanted)}${margin}`,
    );
  }
  if (expected.digest !== undefined) compareDigest(what, actual, expected.digest, tolerance);
}

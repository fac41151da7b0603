/**
 * How far a float may be from its reference. Integers and bools are always exact.
 *
 * - `'exact'` is for results that IEEE 754 fixes, and for moved data.
 * - `'elementwise'` is for functions of one element. The bound is relative to that element, down into the subnormals.
 * - `'accumulated'` is for all else, and for every gradient. The reference is PyTorch's in float64, and the bound is
 *   relative to the tensor's `scale`, since terms can cancel. The generator measures the scale as the largest of the
 *   tensor's values, their response to a relative change in the inputs, and PyTorch's own rounding error. A
 *   gradient's is also at least the size of the outputs, up to 1, shared among the input's elements.
 */
import { type DType, isHalf } from '@sconce/core/backend';
import type { Accuracy } from '../case/case.js';
import { FLOAT_LIMITS } from '../case/inputs.js';

/** In units of the dtype's epsilon. The 16-bit floats are computed in float32, so only their stores round. */
const EPSILONS = { elementwise: { half: 1, full: 4 }, accumulated: { half: 2, full: 16 } };

/** The largest error allowed beside an expected value. */
export type Tolerance = (expected: number) => number;

/** The bound for a tensor of `dtype`, computed from and through tensors of the dtypes `involved`. */
export function toleranceOf(accuracy: Accuracy, dtype: DType, scale: number, involved: readonly DType[]): Tolerance {
  const limits = FLOAT_LIMITS[dtype];
  if (!limits || accuracy === 'exact') return () => 0;
  if (typeof accuracy === 'number') return () => accuracy;
  const kind = accuracy === 'elementwise' ? accuracy : 'accumulated';
  const count = (of: DType) => EPSILONS[kind][isHalf(of) ? 'half' : 'full'];
  const relative = (of: DType) => count(of) * (FLOAT_LIMITS[of]?.epsilon ?? 0);
  const floor = count(dtype) * limits.tiny;
  if (kind === 'elementwise') return (expected) => relative(dtype) * Math.abs(expected) + floor;
  const bound = Math.max(...[dtype, ...involved].map(relative)) * scale + floor;
  return () => bound;
}

/** Scans that the `scan` primitive lacks, as a few passes over windows that double in length. */
import { needsRecording } from '../backend/dispatch.js';
import { temporaries } from '../tensor/scope.js';
import type { Tensor } from '../tensor/tensor.js';
import { cat } from './join.js';
import { runScan } from './scan-op.js';

/** Moves the elements `by` places toward the end of `dim`, or for a negative count its start, and brings in `fill`. */
export function shifted(input: Tensor, dim: number, by: number, fill: number): Tensor {
  const count = Math.abs(by);
  const rest = input.narrow(dim, by < 0 ? count : 0, input.shape[dim] - count);
  const filler = input.newFull([], fill).expand(input.shape.with(dim, count));
  return cat(by < 0 ? [rest, filler] : [filler, rest], dim);
}

/**
 * A new tensor where each element is combined with all before it along `dim`. `combine` must be associative. It gets
 * the elements `reach` apart, as two tensors that are that much shorter than the input.
 */
export function foldByDoubling(
  input: Tensor,
  dim: number,
  combine: (earlier: Tensor, later: Tensor, reach: number) => Tensor,
): Tensor {
  const length = input.shape[dim] ?? 1;
  let result = input;
  for (let reach = 1; reach < length; reach *= 2) {
    const before = result;
    result = temporaries(() => {
      const [done, later] = before.split([reach, length - reach], dim);
      return cat([done, combine(before.narrow(dim, 0, length - reach), later, reach)], dim);
    });
    if (before !== input) before.dispose();
  }
  return result === input ? input.clone() : result;
}

/** For each element, the product of those before it along `dim`. */
export function productsBefore(input: Tensor, dim: number): Tensor {
  const factors = shifted(input, dim, 1, 1);
  // Plain multiplications have exact derivatives of every order, also at zeros.
  return needsRecording([input]) ? foldByDoubling(factors, dim, (a, b) => a.mul(b)) : runScan('prod', factors, dim);
}

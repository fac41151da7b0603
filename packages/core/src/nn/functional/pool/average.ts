/** The poolings that add up their windows, in `rank` dims, as their modules and functionals share them. */
import { checkBoolean, checkNumber } from '../../../arguments.js';
import { ArgumentError, DTypeError, ShapeError } from '../../../errors.js';
import { inFloat32, isAutocastEnabled } from '../../../ops/autocast.js';
import { checkFloating, widen } from '../../../ops/nn/floats.js';
import { avgPoolOp } from '../../../ops/nn/pool.js';
import { PointwiseOp } from '../../../ops/pointwise/op.js';
import { isFloating } from '../../../tensor/dtype.js';
import { formatShape, numel } from '../../../tensor/layout.js';
import { temporaries } from '../../../tensor/scope.js';
import type { Tensor } from '../../../tensor/tensor.js';
import {
  type AdaptiveSize,
  adaptiveAttrs,
  checkAdaptiveSize,
  checkDivisor,
  checkSliding,
  type GivenWindows,
  pooledSize,
  slidingAttrs,
} from './geometry.js';
import { maxPool } from './maximum.js';

type GivenAverage = GivenWindows & { readonly countIncludePad?: boolean; readonly divisorOverride?: number | null };

/** Average pooling. */
export function avgPool(caller: string, rank: number, input: Tensor, given: GivenAverage): Tensor {
  if (rank === 3 && isAutocastEnabled()) return inFloat32(caller, avgPool, caller, rank, input, given);
  const { inputSize, outputSize, sliding } = slidingAttrs(caller, rank, input, given);
  if (!isFloating(input.dtype) && input.dtype !== 'int64')
    throw new DTypeError(`${caller}: the input must be floating-point or int64, got ${input.dtype}`);
  if (rank === 3 && sliding?.kernelSize.some((size, d) => size > inputSize[d])) {
    throw new ShapeError(
      `${caller}: kernelSize ${formatShape(sliding.kernelSize)} is larger than an input of shape ${formatShape(input.shape)}`,
    );
  }
  const countIncludePad = checkBoolean(caller, 'countIncludePad', given.countIncludePad ?? true);
  const divisorOverride =
    given.divisorOverride == null ? undefined : checkDivisor(caller, 'divisorOverride', given.divisorOverride);
  return avgPoolOp([input], { inputSize, outputSize, sliding, countIncludePad, divisorOverride })[0];
}

/** Adaptive average pooling. */
export function adaptiveAvgPool(
  caller: string,
  rank: number,
  input: Tensor,
  given: { readonly outputSize: AdaptiveSize },
): Tensor {
  if (rank === 3 && isAutocastEnabled()) return inFloat32(caller, adaptiveAvgPool, caller, rank, input, given);
  const { ndim } = checkFloating(caller, 'the input', input);
  const sizes = checkAdaptiveSize(caller, 'outputSize', given.outputSize, rank);
  // PyTorch takes any number of leading dims for a plain mean, but for one pooled dim.
  if (sizes.every((size) => size === 1) && (rank > 1 ? ndim >= rank : ndim === 2 || ndim === 3)) {
    const dims = sizes.map((_, d) => d - rank);
    return input.mean(dims, { keepdim: true });
  }
  const attrs = adaptiveAttrs(caller, pooledSize(caller, rank, input, rank === 3 ? 1 : 2), sizes);
  return avgPoolOp([input], { ...attrs, countIncludePad: false, divisorOverride: undefined })[0];
}

/** A root whose gradient at 0 is 0. As in PyTorch, backward does not need the result, so it can be changed in place. */
const rootOp = (name: string, expression: ConstructorParameters<typeof PointwiseOp>[0]['expression']) =>
  new PointwiseOp({
    name,
    takes: 'onlyFloat',
    expression,
    derivative(grad, _result, mean, count, inverse) {
      const empty = mean.eq(0);
      const nonzero = empty.select(1, mean);
      const root = expression(nonzero, count, inverse);
      return [empty.select(0, grad.mul(inverse).mul(root).div(nonzero))];
    },
  });
const SQUARE_ROOT = /* @__PURE__ */ rootOp('lp_pool_sqrt', (mean, count) => mean.mul(count).sqrt());
const SUM = /* @__PURE__ */ rootOp('lp_pool_sum', (mean, count) => mean.mul(count));
const ROOT = /* @__PURE__ */ rootOp('lp_pool_root', (mean, count, inverse) => mean.mul(count).with('pow', inverse));

/** Power-average pooling. */
export function lpPool(
  caller: string,
  rank: number,
  input: Tensor,
  given: GivenWindows & { readonly normType: number },
): Tensor {
  const p = checkNumber(caller, 'normType', given.normType);
  if (p === 0) throw new ArgumentError(`${caller}: normType must not be 0`);
  if (rank === 3 && isAutocastEnabled()) return inFloat32(caller, lpPool, caller, rank, input, given);
  const { dtype } = checkFloating(caller, 'the input', input);
  const count = numel(checkSliding(caller, rank, given).kernelSize);
  return temporaries(() => {
    if (p === Infinity) return maxPool(caller, rank, input.abs(), given, false)[0];
    if (p === -Infinity) return maxPool(caller, rank, input.abs().neg(), given, false)[0].neg();
    // A window that `ceilMode` cuts short is scaled up to a whole one, as in PyTorch.
    const means = avgPool(caller, rank, p === 1 ? widen(input) : widen(input).pow(p), given);
    return (p === 2 ? SQUARE_ROOT : p === 1 ? SUM : ROOT).apply([means, count, 1 / p]).to(dtype);
  });
}

/** Evenly spaced integers, made on the device. */
import { elementIndex } from '../ir/expr.js';
import { allocate } from '../tensor/allocate.js';
import { fitsInteger, indexDType } from '../tensor/dtype.js';
import type { Tensor } from '../tensor/tensor.js';
import { PointwiseOp } from './pointwise/op.js';

const RAMP = new PointwiseOp({
  name: 'arange',
  takes: 'any',
  expression: (start, step) => start.add(elementIndex().cast(start.type).mul(step)),
});

/** Writes `start + i * step` to element `i`, for whole arguments. It computes in int64 only where it has to. */
export function fillRamp(target: Tensor, start: number, step: number): Tensor {
  const narrow = [start, step, start + (target.numel() - 1) * step].every((value) => fitsInteger(value, 'int32'));
  return RAMP.applyTo(target, [start, step], narrow ? 'int32' : 'int64');
}

/** A vector of `count` indices on the device of `like`. */
export function positionsLike(like: Tensor, count: number, start = 0, step = 1): Tensor {
  return fillRamp(allocate('arange', like.storage.device, indexDType(count), [count]), start, step);
}

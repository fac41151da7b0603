/** Tensor methods that make a tensor with the receiver's dtype and device. */
import type { Scalar } from '../tensor/dtype.js';
import type { TensorData } from '../tensor/host.js';
import type { Shape } from '../tensor/layout.js';
import type { Tensor } from '../tensor/tensor.js';
import { filled, fromData } from './creation.js';
import type { TensorOptions } from './factory.js';

/** Zeros with this tensor's dtype and device. */
export function newZeros(like: Tensor, shape: Shape, options?: TensorOptions): Tensor {
  return filled('newZeros', shape, 0, options, like);
}

/** Like `empty`, with this tensor's dtype and device. */
export function newEmpty(like: Tensor, shape: Shape, options?: TensorOptions): Tensor {
  return filled('newEmpty', shape, 0, options, like);
}

/** Ones with this tensor's dtype and device. */
export function newOnes(like: Tensor, shape: Shape, options?: TensorOptions): Tensor {
  return filled('newOnes', shape, 1, options, like);
}

/** One value, with this tensor's dtype and device. */
export function newFull(like: Tensor, shape: Shape, value: Scalar, options?: TensorOptions): Tensor {
  return filled('newFull', shape, value, options, like);
}

/** A copy of `data` with this tensor's dtype and device. */
export function newTensor(like: Tensor, data: TensorData, options?: TensorOptions & { shape?: Shape }): Tensor {
  return fromData('newTensor', data, options, like);
}

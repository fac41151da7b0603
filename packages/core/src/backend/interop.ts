/** Lets a backend exchange tensors with code that uses its device directly. */

import { DeviceError } from '../errors.js';
import type { DType } from '../tensor/dtype.js';
import { contiguousStrides, numel, type Shape } from '../tensor/layout.js';
import { track } from '../tensor/scope.js';
import { Storage } from '../tensor/storage.js';
import { checkTensor, Tensor } from '../tensor/tensor.js';
import type { View } from './contract.js';
import { findDevice } from './registry.js';

export type { Tensor };

/** A contiguous tensor on `buffer`, a handle of the backend that is registered as `device`. Core takes the handle over. */
export function tensorOn(caller: string, device: string, buffer: unknown, dtype: DType, shape: Shape): Tensor {
  const storage = new Storage(findDevice(caller, device), buffer, numel(shape));
  return track(new Tensor(storage, dtype, shape, contiguousStrides(shape), 0));
}

/** The buffer and layout behind a live tensor on `device`. */
export function viewOf(caller: string, device: string, tensor: Tensor): View<unknown> {
  if (checkTensor(caller, 'the argument', tensor).device === device) return tensor;
  throw new DeviceError(`${caller}: expected a tensor on '${device}', got one on '${tensor.device}'`);
}

/** The one place where tensors get storage. */
import type { Device } from '../backend/registry.js';
import { OutOfMemoryError } from '../errors.js';
import type { DType, StorageArray } from './dtype.js';
import { contiguousStrides, formatShape, numel, type Shape } from './layout.js';
import { track } from './scope.js';
import { Storage } from './storage.js';
import { Tensor } from './tensor.js';

/** A contiguous tensor whose elements are not yet written. */
export function allocate(caller: string, device: Device, dtype: DType, shape: Shape): Tensor {
  device.checkDType(caller, dtype);
  const length = numel(shape);
  if (!Number.isSafeInteger(length)) {
    throw new OutOfMemoryError(`${caller}: a tensor of shape ${formatShape(shape)} has too many elements`);
  }
  const storage = new Storage(device, device.backend.allocate(dtype, length), length);
  return track(new Tensor(storage, dtype, shape, contiguousStrides(shape), 0));
}

/** A contiguous tensor that holds a copy of `data`. */
export function upload(caller: string, device: Device, dtype: DType, shape: Shape, data: StorageArray): Tensor {
  const result = allocate(caller, device, dtype, shape);
  if (data.length > 0) device.backend.write(result.buffer, data);
  return result;
}

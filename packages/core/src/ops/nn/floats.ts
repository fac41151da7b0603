/** What the ops of neural networks share about floating-point inputs. */

import { DTypeError } from '../../errors.js';
import { type DType, isFloating, isHalf } from '../../tensor/dtype.js';
import { commonDType } from '../../tensor/promotion.js';
import { checkSameDevice, checkTensor, type Tensor } from '../../tensor/tensor.js';

/** Returns `value` if it is a floating-point tensor. `name` is what the error calls it. */
export function checkFloating(caller: string, name: string, value: Tensor): Tensor {
  if (isFloating(checkTensor(caller, name, value).dtype)) return value;
  throw new DTypeError(`${caller}: ${name} must be floating-point, got ${value.dtype}. Call to('float32')`);
}

/** Throws unless `value` has the dtype of `input`. */
export function checkSameDType(caller: string, name: string, value: Tensor, input: Tensor): void {
  if (value.dtype === input.dtype) return;
  throw new DTypeError(`${caller}: ${name} must be ${input.dtype} like the input, got ${value.dtype}`);
}

/** A float32 copy of a 16-bit float tensor, and any other tensor itself. */
export function widen(input: Tensor): Tensor {
  return isHalf(input.dtype) ? input.to('float32') : input;
}

/** The dtype that some tensors promote to, which must be floating-point. */
export function commonFloat(caller: string, tensors: readonly Tensor[]): DType {
  for (const tensor of tensors) checkTensor(caller, 'an operand', tensor);
  const dtype = commonDType(tensors);
  if (isFloating(dtype)) return dtype;
  throw new DTypeError(`${caller}: expected floating-point operands, got ${dtype}. Call to('float32')`);
}

/** Throws unless `parameter` is a tensor with the device and dtype of `input`. */
export function checkParameter(caller: string, name: string, parameter: Tensor, input: Tensor): void {
  checkSameDevice(caller, input, checkTensor(caller, name, parameter));
  checkSameDType(caller, name, parameter, input);
}

/** What all the functions that make tensors share: their options, and how those default. */
import { checkBoolean, checkOptions } from '../arguments.js';
import { type Device, findDevice } from '../backend/registry.js';
import { DTypeError } from '../errors.js';
import { allocate } from '../tensor/allocate.js';
import { checkDType, type DType, isFloating } from '../tensor/dtype.js';
import { checkShape, type Shape } from '../tensor/layout.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';

/** Options of every function that makes a tensor. */
export interface TensorOptions {
  /** Defaults to `'float32'`, unless the function says otherwise. */
  dtype?: DType;
  /** The name of a registered device. Defaults to the one given to `torch.use`. */
  device?: string;
  /** Whether autograd records ops on the tensor. Defaults to false. */
  requiresGrad?: boolean;
}

/** The keys of {@link TensorOptions}. */
export const TENSOR_OPTIONS = ['dtype', 'device', 'requiresGrad'] as const;

/** Checked options, with their defaults filled in. */
export interface Placement {
  readonly dtype: DType;
  readonly device: Device;
  readonly requiresGrad: boolean;
}

/** Checks `options`. What they leave open comes from `fallback`, which is a dtype or a tensor to be like. */
export function place<T extends TensorOptions>(
  caller: string,
  options: T | undefined,
  fallback: DType | Tensor,
  known: readonly (keyof T & string)[] = TENSOR_OPTIONS,
): Placement {
  const given = checkOptions(caller, options, known);
  const like = typeof fallback === 'string' ? undefined : checkTensor(caller, 'the input', fallback);
  const dtype = given.dtype === undefined ? (like?.dtype ?? (fallback as DType)) : checkDType(caller, given.dtype);
  const requiresGrad = checkBoolean(caller, 'requiresGrad', given.requiresGrad ?? false);
  if (requiresGrad && !isFloating(dtype))
    throw new DTypeError(`${caller}: only floating-point tensors can require gradients, got ${dtype}`);
  const device = like && given.device === undefined ? like.storage.device : findDevice(caller, given.device);
  return { dtype, device, requiresGrad };
}

/** Allocates a tensor and has `fill` write it. */
export function make(caller: string, shape: Shape, placement: Placement, fill: (blank: Tensor) => void): Tensor {
  const result = allocate(caller, placement.device, placement.dtype, checkShape(caller, shape));
  try {
    fill(result);
  } catch (error) {
    result.dispose();
    throw error;
  }
  return placement.requiresGrad ? result.requiresGrad_() : result;
}

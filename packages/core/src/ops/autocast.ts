/**
 * Mixed precision. An op on one of the lists of PyTorch's CPU autocast starts with a line such as
 *
 *     if (isAutocastEnabled()) return inLowPrecision('linear', linear, input, weight, options);
 *
 * which calls the op again with autocast off and its operands cast, and frees the casts afterwards. Tensors are found
 * among the arguments, also inside arrays and options. Integer and float64 ones are left as they are.
 */
import {
  callSynchronous,
  checkBoolean,
  checkChoice,
  checkOptions,
  isPlainObject,
  type Synchronous,
} from '../arguments.js';
import { type AutocastDType, getAutocastDtype, isGradEnabled, withModes } from '../autograd/mode.js';
import { type DType, isHalf } from '../tensor/dtype.js';
import { temporaries } from '../tensor/scope.js';
import { checkTensor, Tensor } from '../tensor/tensor.js';

export { isAutocastEnabled } from '../autograd/mode.js';

/** Options of {@link autocast}. */
export interface AutocastOptions {
  /** False turns autocast off inside `fn`, also within another `autocast`. Defaults to true. */
  enabled?: boolean;
}

/**
 * Runs a synchronous `fn` in mixed precision, and returns its result. Matrix products, convolutions and attention cast
 * their operands to `dtype`, losses cast theirs to float32, and other ops follow their inputs. Parameters and their
 * gradients keep their dtype. An op throws a `DTypeError` if its device lacks `dtype`.
 */
export function autocast<T>(dtype: AutocastDType, fn: () => Synchronous<T>, options?: AutocastOptions): T {
  checkChoice('autocast', 'dtype', dtype, ['float16', 'bfloat16']);
  const { enabled = true } = checkOptions('autocast', options, ['enabled']);
  const lowered = checkBoolean('autocast', 'enabled', enabled) ? dtype : undefined;
  return withModes(isGradEnabled(), lowered, () => callSynchronous<T>('autocast', fn));
}

/** Arguments, an options object among them, and a list in that. Bounded, so a cyclic argument cannot overflow. */
const MAX_DEPTH = 3;

function castAll(caller: string, value: unknown, dtype: DType, depth: number): unknown {
  if (value instanceof Tensor) {
    if (value.dtype !== 'float32' && !isHalf(value.dtype)) return value;
    checkTensor(caller, 'an operand', value).storage.device.checkDType('autocast', dtype);
    return value.to(dtype);
  }
  if (typeof value !== 'object' || value === null || depth > MAX_DEPTH) return value;
  const cast = (item: unknown) => castAll(caller, item, dtype, depth + 1);
  if (Array.isArray(value)) return value.map(cast);
  const plain = isPlainObject(value) ? value : (value as { toObject?(): object }).toObject?.();
  const entries = Object.entries(plain ?? {});
  const changed = entries.map(([name, item]) => [name, cast(item)]);
  return changed.some(([, item], i) => item !== entries[i][1]) ? Object.fromEntries(changed) : value;
}

function callIn<A extends unknown[], R>(dtype: DType, caller: string, op: (...args: A) => R, args: A): R {
  return withModes(isGradEnabled(), undefined, () => temporaries(() => op(...(castAll(caller, args, dtype, 0) as A))));
}

/** Calls `op` with its operands in the dtype of the `autocast` that is on. */
export function inLowPrecision<A extends unknown[], R>(caller: string, op: (...args: A) => R, ...args: A): R {
  return callIn(getAutocastDtype() as DType, caller, op, args);
}

/** Calls `op` with its operands in float32. */
export function inFloat32<A extends unknown[], R>(caller: string, op: (...args: A) => R, ...args: A): R {
  return callIn('float32', caller, op, args);
}

/** Runs a composite that autocast does not list, so that the listed ops that it is built on keep their dtypes. */
export function withoutAutocast<T>(fn: () => T): T {
  return withModes(isGradEnabled(), undefined, fn);
}

import { describe } from '../arguments.js';
import { ArgumentError, DTypeError } from '../errors.js';
import { type DType, fitsInteger, isFloating, type Scalar } from '../tensor/dtype.js';

/** Returns `value` if it is a number, bigint or boolean that `dtype` can hold once any fraction is dropped. */
export function checkFits(caller: string, value: unknown, dtype: DType): Scalar {
  if (typeof value === 'boolean') return value;
  if (typeof value !== 'number' && typeof value !== 'bigint') {
    throw new ArgumentError(`${caller}: the value must be a number, got ${describe(value)}`);
  }
  if (isFloating(dtype) || dtype === 'bool') return value;
  if (fitsInteger(typeof value === 'number' ? Math.trunc(value) : value, dtype)) return value;
  throw new DTypeError(`${caller}: ${value} is out of range for ${dtype}`);
}

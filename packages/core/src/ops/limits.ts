/** The ranges of the numeric dtypes, and how they promote. */
import { DTypeError } from '../errors.js';
import { category, checkDType, type DType, elementSize, promoteTypes as promote } from '../tensor/dtype.js';
import { SIGNIFICAND_BITS } from '../tensor/precision.js';

/** The smallest dtype that holds both, by PyTorch's table. Anything but a dtype throws. */
export function promoteTypes(a: DType, b: DType): DType {
  return promote(checkDType('promoteTypes', a), checkDType('promoteTypes', b));
}

/** The limits of a floating-point dtype. */
export interface FloatInfo {
  readonly bits: number;
  /** The gap between 1 and the next value. */
  readonly eps: number;
  readonly max: number;
  readonly min: number;
  /** The smallest positive value that has full precision. */
  readonly tiny: number;
  /** The same as `tiny`. */
  readonly smallestNormal: number;
}

/** The limits of a floating-point `dtype`, by default float32. Any other throws. */
export function finfo(dtype: DType = 'float32'): FloatInfo {
  const digits = SIGNIFICAND_BITS[checkDType('finfo', dtype)];
  if (digits === undefined) throw new DTypeError(`finfo: expected a floating-point dtype, got ${dtype}. Use iinfo()`);
  const bits = 8 * elementSize(dtype);
  const topExponent = 2 ** (bits - digits - 1) - 1;
  const [eps, tiny] = [2 ** (1 - digits), 2 ** (1 - topExponent)];
  const max = (2 - eps) * 2 ** topExponent;
  return { bits, eps, max, min: -max, tiny, smallestNormal: tiny };
}

/** The limits of an integer dtype. */
export interface IntegerInfo<Value> {
  readonly bits: number;
  readonly max: Value;
  readonly min: Value;
}

/** The limits of int64, as bigints. */
export function iinfo(dtype: 'int64'): IntegerInfo<bigint>;
/** The limits of an integer `dtype`. Those of int64 are bigints, and any other dtype throws. */
export function iinfo(dtype: 'uint8' | 'int8' | 'int16' | 'int32'): IntegerInfo<number>;
export function iinfo(dtype: DType): IntegerInfo<number | bigint>;
export function iinfo(dtype: DType): IntegerInfo<number | bigint> {
  if (category(checkDType('iinfo', dtype)) !== 1)
    throw new DTypeError(`iinfo: expected an integer dtype, got ${dtype}`);
  const bits = 8 * elementSize(dtype);
  const min = dtype === 'uint8' ? 0n : -(2n ** BigInt(bits - 1));
  const convert = dtype === 'int64' ? BigInt : Number;
  return { bits, max: convert(min + 2n ** BigInt(bits) - 1n), min: convert(min) };
}

/** The ten dtypes, how they are stored, and PyTorch's promotion rules. */
import { describe } from '../arguments.js';
import { DTypeError } from '../errors.js';

const ARRAYS = {
  bool: Uint8Array,
  uint8: Uint8Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
};

/** The type of a tensor's elements. */
export type DType = keyof typeof ARRAYS;

/** Every dtype, in order of promotion. */
export const DTYPES = Object.keys(ARRAYS) as readonly DType[];

/** Elements as they lie in memory: the 16-bit floats are bit patterns, and a bool is one byte, 0 or 1. */
export type StorageArray =
  Uint8Array | Int8Array | Int16Array | Uint16Array | Int32Array | BigInt64Array | Float32Array | Float64Array;

/** The class of a {@link StorageArray}. */
export interface StorageArrayClass {
  new (length: number): StorageArray;
  new (buffer: ArrayBufferLike, byteOffset?: number, length?: number): StorageArray;
  readonly BYTES_PER_ELEMENT: number;
}

/** A JS value that can stand for one element. */
export type Scalar = number | bigint | boolean;

const ORDER = new Map(DTYPES.map((dtype, position) => [dtype, position]));
const SIZES = new Map(DTYPES.map((dtype) => [dtype, ARRAYS[dtype].BYTES_PER_ELEMENT]));

/** The position of `dtype` in {@link DTYPES}. */
export function dtypeCode(dtype: DType): number {
  return ORDER.get(dtype) as number;
}

/** The typed array that stores `dtype`. */
export function arrayClass(dtype: DType): StorageArrayClass {
  return ARRAYS[dtype];
}

/** Bytes in one element. */
export function elementSize(dtype: DType): number {
  return dtype === 'float32' ? 4 : (SIZES.get(dtype) as number);
}

/** Whether `dtype` is float16 or bfloat16. */
export function isHalf(dtype: DType): dtype is 'float16' | 'bfloat16' {
  return dtype === 'float16' || dtype === 'bfloat16';
}

/** Whether `dtype` is one of the four floating-point dtypes. */
export function isFloating(dtype: DType): boolean {
  return dtype === 'float32' || dtype === 'float64' || isHalf(dtype);
}

/** Whether `value` names a dtype. */
export function isDType(value: unknown): value is DType {
  return ORDER.has(value as DType);
}

/** Returns `value` if it names a dtype. */
export function checkDType(caller: string, value: unknown): DType {
  if (isDType(value)) return value;
  throw new DTypeError(`${caller}: dtype must be one of ${DTYPES.join(', ')}, got ${describe(value)}`);
}

/** 0 for bool, 1 for integers and 2 for floats. An in-place op never stores into a lower category. */
export function category(dtype: DType): number {
  return isFloating(dtype) ? 2 : dtype === 'bool' ? 0 : 1;
}

/** The smallest dtype that holds both, by PyTorch's table. */
export function promoteTypes(a: DType, b: DType): DType {
  if (a === b) return a;
  const [low, high] = dtypeCode(a) < dtypeCode(b) ? [a, b] : [b, a];
  if (low === 'uint8' && high === 'int8') return 'int16';
  if (low === 'float16' && high === 'bfloat16') return 'float32';
  return high;
}

/** The dtype that a JS value has in promotion. A whole number counts as an integer. */
export function scalarDType(value: Scalar): DType {
  if (typeof value === 'boolean') return 'bool';
  return typeof value === 'bigint' || (Number.isInteger(value) && value >= -(2 ** 63) && value < 2 ** 63)
    ? 'int64'
    : 'float32';
}

/** Whether a whole `value` is within the range of an integer dtype. */
export function fitsInteger(value: number | bigint, dtype: DType): boolean {
  if (dtype === 'uint8') return value >= 0 && value < 256;
  const limit = dtype === 'int64' ? 2 ** 63 : dtype === 'int32' ? 2 ** 31 : dtype === 'int16' ? 2 ** 15 : 2 ** 7;
  return value >= -limit && value < limit;
}

/** The narrowest dtype for an index into `length` elements. */
export function indexDType(length: number): 'int32' | 'int64' {
  return fitsInteger(length, 'int32') ? 'int32' : 'int64';
}

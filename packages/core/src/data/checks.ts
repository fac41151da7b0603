/** Checks on the sizes and lists that datasets and samplers take. */
import { checkInteger, describe } from '../arguments.js';
import { ArgumentError, IndexError } from '../errors.js';
import { readSync } from '../ops/read.js';
import { Tensor } from '../tensor/tensor.js';

/** The `length` of a dataset or sampler. */
export function lengthOf(caller: string, name: string, source: unknown): number {
  return checkInteger(caller, `the length of ${name}`, (source as { length?: unknown } | undefined)?.length, 0);
}

/** `index` as a position in `[0, length)`. A negative one counts from the end. */
export function checkPosition(caller: string, index: number, length: number): number {
  if (checkInteger(caller, 'an index', index) >= -length && index < length) return index < 0 ? index + length : index;
  throw new IndexError(`${caller}: an index must be in [${-length}, ${length}), got ${index}`);
}

/** A copy of an array, a typed array, or a vector on a device that reads synchronously. */
export function numbersOf(caller: string, name: string, values: ArrayLike<number> | Tensor): number[] {
  if (values instanceof Tensor && values.ndim === 1) return readSync(caller, values).tolist() as number[];
  if (Array.isArray(values) || ArrayBuffer.isView(values)) {
    return Array.from(values as ArrayLike<number>, (value) => (typeof value === 'bigint' ? Number(value) : value));
  }
  throw new ArgumentError(`${caller}: ${name} must be an array or a 1-d tensor, got ${describe(values)}`);
}

/** Returns `value` if `for...of` can go through it. */
export function checkIterable<T>(caller: string, name: string, value: Iterable<T>): Iterable<T> {
  if (typeof value?.[Symbol.iterator] === 'function') return value;
  throw new ArgumentError(`${caller}: ${name} must be iterable, got ${describe(value)}`);
}

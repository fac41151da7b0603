/** Tensors as plain JS data, in both directions. */
import { describe } from '../arguments.js';
import { ArgumentError, DTypeError, ShapeError } from '../errors.js';
import { arrayClass, type DType, fitsInteger, isFloating, isHalf, type Scalar, type StorageArray } from './dtype.js';
import { halfCodecs } from './half.js';
import { formatShape, MAX_RANK, numel, type Shape } from './layout.js';

/** A number, or arrays of them to any depth. */
export type NestedNumbers = number | NestedNumbers[];

/** A copy of a tensor's elements in JS memory, as `read()` gives it. */
export class HostTensor {
  /** The elements in row-major order. The 16-bit floats come as a Float32Array, and bools as a Uint8Array of 0 and 1. */
  readonly data: StorageArray;
  readonly shape: Shape;
  readonly dtype: DType;

  /** @internal */
  constructor(stored: StorageArray, shape: Shape, dtype: DType) {
    this.data = isHalf(dtype) ? new Float32Array(stored as Uint16Array).map(halfCodecs[dtype].decode) : stored;
    this.shape = [...shape];
    this.dtype = dtype;
  }

  /** The only element, as a number. Throws if there are more, or for an integer past 2^53. */
  item(): number {
    checkSingle(this.shape);
    return toNumber('item', this.data[0]);
  }

  /** The elements as nested arrays of numbers, or one number if 0-d. Throws for an integer past 2^53. */
  tolist(): NestedNumbers {
    const { data, shape } = this;
    let next = 0;
    const build = (d: number): NestedNumbers => {
      if (d === shape.length) return toNumber('tolist', data[next++]);
      const items: NestedNumbers[] = [];
      for (let i = 0; i < shape[d]; i++) items.push(build(d + 1));
      return items;
    };
    return build(0);
  }

  /** What `JSON.stringify` writes: the same as `tolist()`. */
  toJSON(): NestedNumbers {
    return this.tolist();
  }
}

/** Throws unless `shape` has exactly one element. */
export function checkSingle(shape: Shape): void {
  if (numel(shape) !== 1)
    throw new ShapeError(`item: the tensor must have one element, got shape ${formatShape(shape)}`);
}

function toNumber(caller: string, value: number | bigint): number {
  if (typeof value === 'number' || (value <= 2n ** 53n && value >= -(2n ** 53n))) return Number(value);
  throw new DTypeError(
    `${caller}: ${value} is past 2^53, where numbers are not exact. Use the BigInt64Array in (await t.read()).data`,
  );
}

/** What `torch.tensor` takes. */
export type TensorData = Scalar | ArrayLike<number> | ArrayLike<bigint> | readonly TensorData[] | HostTensor;

/** Elements in row-major order, with the shape and dtype that they imply. */
export interface FlatData {
  readonly values: ArrayLike<Scalar>;
  readonly shape: Shape;
  readonly dtype: DType;
}

const ARRAY_DTYPES: Record<string, DType | undefined> = {
  Float32Array: 'float32',
  Float64Array: 'float64',
  Float16Array: 'float16',
  BigInt64Array: 'int64',
  Int32Array: 'int32',
  Int16Array: 'int16',
  Int8Array: 'int8',
  Uint8Array: 'uint8',
  Uint8ClampedArray: 'uint8',
  Uint16Array: 'int32',
  Uint32Array: 'int64',
  BigUint64Array: 'int64',
};

const arrayName = (value: unknown) => (value as StorageArray)[Symbol.toStringTag];
const typedDType = (value: unknown) => (ArrayBuffer.isView(value) ? ARRAY_DTYPES[arrayName(value)] : undefined);
const isList = (value: unknown): value is ArrayLike<unknown> => Array.isArray(value) || typedDType(value) !== undefined;

/** Reads the shape and elements of `data`. Ragged arrays, and anything but numbers, throw. */
export function flattenData(data: TensorData): FlatData {
  if (data instanceof HostTensor) return { values: data.data, shape: [...data.shape], dtype: data.dtype };
  const shape: number[] = [];
  let dtype: DType | undefined;
  for (let level: unknown = data; isList(level); level = level[0]) {
    if (shape.push(level.length) > MAX_RANK)
      throw new ShapeError(`tensor: the data is nested more than ${MAX_RANK} deep`);
    dtype = typedDType(level);
  }
  if (dtype && shape.length === 1) return { values: data as ArrayLike<Scalar>, shape, dtype };

  const values: Scalar[] = [];
  const path: number[] = [];
  const where = (depth: number) =>
    `data${path
      .slice(0, depth)
      .map((i) => `[${i}]`)
      .join('')}`;
  let sawNumber = false;
  let sawBigInt = false;
  const visit = (level: unknown, depth: number): void => {
    if (
      depth < shape.length
        ? !isList(level) || level.length !== shape[depth]
        : typeof level === 'object' && isList(level)
    ) {
      const wanted = depth < shape.length ? `an array of length ${shape[depth]}` : 'a number';
      throw new ShapeError(`tensor: the data is ragged. Expected ${wanted} at ${where(depth)}, got ${describe(level)}`);
    }
    if (depth < shape.length) {
      for (path[depth] = 0; path[depth] < shape[depth]; path[depth]++)
        visit((level as unknown[])[path[depth]], depth + 1);
      return;
    }
    if (typeof level === 'number') sawNumber = true;
    else if (typeof level === 'bigint') sawBigInt = true;
    else if (typeof level !== 'boolean')
      throw new ArgumentError(`tensor: expected a number at ${where(depth)}, got ${describe(level)}`);
    values.push(level);
  };
  visit(data, 0);
  return {
    values,
    shape,
    dtype: dtype ?? (sawNumber || values.length === 0 ? 'float32' : sawBigInt ? 'int64' : 'bool'),
  };
}

/** `values` as they are stored in `dtype`. It may be `values` itself. A fraction or an overflow of an integer throws. */
export function encodeValues(caller: string, values: ArrayLike<Scalar>, dtype: DType): StorageArray {
  const Stored = arrayClass(dtype);
  if (values instanceof Stored && dtype !== 'bool' && !isHalf(dtype)) return values;
  const stored = new Stored(values.length);
  if (isFloating(dtype) || dtype === 'bool') {
    const encode = isHalf(dtype) ? halfCodecs[dtype].encode : dtype === 'bool' ? (x: number) => +(x !== 0) : undefined;
    for (let i = 0; i < values.length; i++) stored[i] = encode ? encode(Number(values[i])) : Number(values[i]);
    return stored;
  }
  // Small int64 values go in as two words, which is several times faster than making a bigint of each.
  const words = dtype === 'int64' ? new Int32Array(stored.buffer) : undefined;
  for (let i = 0; i < values.length; i++) {
    const given = values[i];
    const value = typeof given === 'boolean' ? Number(given) : given;
    if (words && typeof value === 'number' && (value | 0) === value) {
      words[2 * i] = value;
      words[2 * i + 1] = value >> 31;
    } else if ((typeof value === 'bigint' || Number.isInteger(value)) && fitsInteger(value, dtype)) {
      stored[i] = words ? BigInt(value) : Number(value);
    } else throw new DTypeError(`${caller}: ${dtype} cannot hold ${value}, at index ${i}`);
  }
  return stored;
}

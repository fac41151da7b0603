/** Functions that make tensors from data or from a rule. */
import { checkInteger, checkNumber, isPlainObject } from '../arguments.js';
import { ArgumentError, DTypeError, ShapeError } from '../errors.js';
import { type DType, isFloating, type Scalar, scalarDType } from '../tensor/dtype.js';
import { encodeValues, flattenData, type TensorData } from '../tensor/host.js';
import { checkShape, formatShape, numel, type Shape } from '../tensor/layout.js';
import { Tensor } from '../tensor/tensor.js';
import { make, place, TENSOR_OPTIONS, type TensorOptions } from './factory.js';
import { fillRamp } from './positions.js';
import { checkFits } from './scalars.js';

/** Makes a tensor of one value. What the options leave open comes from `fallback`. */
export function filled(
  caller: string,
  shape: Shape,
  value: Scalar,
  options: TensorOptions | undefined,
  fallback: DType | Tensor,
): Tensor {
  return make(caller, shape, place(caller, options, fallback), (blank) =>
    blank.fill_(checkFits(caller, value, blank.dtype)),
  );
}

/** Makes a tensor from a copy of `data`. What the options leave open comes from `like`, or else from the data. */
export function fromData(
  caller: string,
  data: TensorData,
  options?: TensorOptions & { shape?: Shape },
  like?: Tensor,
): Tensor {
  if (data instanceof Tensor)
    throw new ArgumentError(`${caller}: the data is a tensor already. Use detach().clone() to copy it`);
  const { values, ...found } = flattenData(data);
  const placement = place(caller, options, like ?? found.dtype, [...TENSOR_OPTIONS, 'shape']);
  const shape = options?.shape === undefined ? found.shape : checkShape(caller, options.shape);
  if (numel(shape) !== values.length) {
    throw new ShapeError(
      `${caller}: shape ${formatShape(shape)} has ${numel(shape)} elements, but the data has ${values.length}`,
    );
  }
  return make(caller, shape, placement, ({ buffer, dtype }) => {
    if (values.length > 0) placement.device.backend.write(buffer, encodeValues(caller, values, dtype));
  });
}

/**
 * A tensor that holds a copy of `data`: a number, nested arrays, a typed array or the result of `read()`.
 *
 * Plain numbers give float32 whatever their values, bigints give int64, booleans give bool, and a typed array keeps its
 * type. `shape` reshapes the data. Ragged data, and a value that an integer dtype cannot hold, throw.
 */
export function tensor(data: TensorData, options?: TensorOptions & { shape?: Shape }): Tensor {
  return fromData('tensor', data, options);
}

/** A tensor of zeros. */
export function zeros(shape: Shape, options?: TensorOptions): Tensor {
  return filled('zeros', shape, 0, options, 'float32');
}

/** A tensor of ones. */
export function ones(shape: Shape, options?: TensorOptions): Tensor {
  return filled('ones', shape, 1, options, 'float32');
}

/** A tensor whose elements are to be written later. They start as zeros, so that no old data shows through. */
export function empty(shape: Shape, options?: TensorOptions): Tensor {
  return filled('empty', shape, 0, options, 'float32');
}

/** A tensor of one value. As in `tensor`, a number gives float32, a bigint int64 and a boolean bool. */
export function full(shape: Shape, value: Scalar, options?: TensorOptions): Tensor {
  return filled('full', shape, value, options, typeof value === 'number' ? 'float32' : scalarDType(value));
}

/** Zeros with the shape, dtype and device of `input`. */
export function zerosLike(input: Tensor, options?: TensorOptions): Tensor {
  return filled('zerosLike', input?.shape, 0, options, input);
}

/** Ones with the shape, dtype and device of `input`. */
export function onesLike(input: Tensor, options?: TensorOptions): Tensor {
  return filled('onesLike', input?.shape, 1, options, input);
}

/** Like `empty`, with the shape, dtype and device of `input`. */
export function emptyLike(input: Tensor, options?: TensorOptions): Tensor {
  return filled('emptyLike', input?.shape, 0, options, input);
}

/** One value, with the shape, dtype and device of `input`. */
export function fullLike(input: Tensor, value: Scalar, options?: TensorOptions): Tensor {
  return filled('fullLike', input?.shape, value, options, input);
}

/** Floats are rounded once from double precision, as in PyTorch, so that a ramp through 0 hits it. */
function ramp(
  caller: string,
  count: number,
  options: TensorOptions | undefined,
  dtype: DType,
  at: (i: number) => number,
): Tensor {
  return make(caller, [count], place(caller, options, dtype), (blank) => {
    const value = isFloating(blank.dtype) ? at : (i: number) => Math.trunc(at(i));
    const values = new Float64Array(count).map((_, i) => value(i));
    if (count > 0) blank.storage.device.backend.write(blank.buffer, encodeValues(caller, values, blank.dtype));
  });
}

/** Values from `start` up to but not including `end`, `step` apart. Whole arguments give int64, and others float32. */
export function arange(end: number, options?: TensorOptions): Tensor;
export function arange(start: number, end: number, options?: TensorOptions & { step?: number }): Tensor;
export function arange(start: number, end: number, step: number, options?: TensorOptions): Tensor;
export function arange(...args: (number | (TensorOptions & { step?: number }) | undefined)[]): Tensor {
  const given = args.filter((arg) => arg !== undefined);
  const { step: named, ...options } = isPlainObject(given.at(-1)) ? (given.pop() as { step?: number }) : {};
  const numbers = given.length === 1 ? [0, given[0]] : given;
  const start = checkNumber('arange', 'start', numbers[0]);
  const end = checkNumber('arange', 'end', numbers[1]);
  const step = checkNumber('arange', 'step', numbers[2] ?? named ?? 1);
  const steps = (end - start) / step;
  if (!(steps >= 0 && steps < 2 ** 31))
    throw new ArgumentError(`arange: cannot go from ${start} to ${end} in up to 2^31 steps of ${step}`);
  const count = Math.abs(Math.ceil(steps));
  const whole = [start, end, step].every((value) => scalarDType(value) === 'int64');
  const placement = place('arange', options, whole ? 'int64' : 'float32');
  if (placement.dtype === 'bool') throw new DTypeError('arange: the dtype cannot be bool');
  if (count > 0) for (const value of [start, start + (count - 1) * step]) checkFits('arange', value, placement.dtype);
  if (!whole) return ramp('arange', count, options, 'float32', (i) => start + i * step);
  return make('arange', [count], placement, (blank) => fillRamp(blank, start, step));
}

/** `steps` evenly spaced values from `start` to `end`, both included. */
export function linspace(start: number, end: number, steps: number, options?: TensorOptions): Tensor {
  const last = checkInteger('linspace', 'steps', steps, 0) - 1;
  const step = (checkNumber('linspace', 'end', end) - checkNumber('linspace', 'start', start)) / (last || 1);
  return ramp('linspace', steps, options, 'float32', (i) =>
    i <= last / 2 ? start + i * step : end - (last - i) * step,
  );
}

/** The identity matrix with `n` rows, and `m` columns if that option is given. */
export function eye(n: number, options?: TensorOptions & { m?: number }): Tensor {
  const placement = place('eye', options, 'float32', [...TENSOR_OPTIONS, 'm']);
  const m = checkInteger('eye', 'm', options?.m ?? checkInteger('eye', 'n', n, 0), 0);
  return make('eye', [n, m], placement, (blank) =>
    blank
      .zero_()
      .asStrided([Math.min(n, m)], [m + 1])
      .fill_(1)
      .dispose(),
  );
}

/** Functions that make tensors from data or from a rule. */
import { checkBoolean, checkInteger, checkNumber, checkOptions, isPlainObject } from '../arguments.js';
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

/** Returns `count` if that many values can be worked out on the host. */
function checkCount(caller: string, count: number): number {
  if (count < 2 ** 31) return count;
  throw new ArgumentError(`${caller}: the size must be below 2^31, got ${count}`);
}

/** Floats are rounded once from double precision, as in PyTorch, so that a ramp through 0 hits it. */
function ramp(
  caller: string,
  count: number,
  options: TensorOptions | undefined,
  dtype: DType,
  at: (i: number) => number,
): Tensor {
  return make(caller, [checkCount(caller, count)], place(caller, options, dtype), (blank) => {
    const value = isFloating(blank.dtype) ? at : (i: number) => Math.trunc(at(i));
    const values = new Float64Array(count).map((_, i) => value(i));
    if (count > 0) blank.storage.device.backend.write(blank.buffer, encodeValues(caller, values, blank.dtype));
  });
}

/** As in PyTorch, the arguments of a ramp of integers lose their fractions first. */
const asEndpoint = (value: number, options: TensorOptions | undefined) =>
  options?.dtype === undefined || isFloating(options.dtype) ? value : Math.trunc(value);

/** Values from `start` up to but not including `end`, `step` apart. Whole arguments give int64, and others float32. */
export function arange(end: number, options?: TensorOptions): Tensor;
export function arange(start: number, end: number, options?: TensorOptions & { step?: number }): Tensor;
export function arange(start: number, end: number, step: number, options?: TensorOptions): Tensor;
export function arange(...args: (number | (TensorOptions & { step?: number }) | undefined)[]): Tensor {
  const given = args.filter((arg) => arg !== undefined);
  const { step: named, ...options } = isPlainObject(given.at(-1)) ? (given.pop() as { step?: number }) : {};
  const numbers = given.length === 1 ? [0, given[0]] : given;
  const exact = [numbers[0], numbers[1], numbers[2] ?? named ?? 1].map((value, i) =>
    checkNumber('arange', ['start', 'end', 'step'][i], value),
  );
  const [start, end, step] = exact.map((value) => asEndpoint(value, options));
  // PyTorch counts with the whole numbers only for int64.
  const steps = (options as TensorOptions).dtype === 'int64' ? (end - start) / step : (exact[1] - exact[0]) / exact[2];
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

function spacing(
  caller: string,
  from: number,
  to: number,
  steps: number,
  options?: TensorOptions,
): (i: number) => number {
  const last = checkInteger(caller, 'steps', steps, 0) - 1;
  const start = asEndpoint(checkNumber(caller, 'start', from), options);
  const end = asEndpoint(checkNumber(caller, 'end', to), options);
  const step = (end - start) / (last || 1);
  return (i) => (i <= last / 2 ? start + i * step : end - (last - i) * step);
}

/** `steps` evenly spaced values from `start` to `end`, both included. */
export function linspace(start: number, end: number, steps: number, options?: TensorOptions): Tensor {
  return ramp('linspace', steps, options, 'float32', spacing('linspace', start, end, steps, options));
}

/** `base`, by default 10, to the powers that `linspace` gives. */
export function logspace(
  start: number,
  end: number,
  steps: number,
  options?: TensorOptions & { base?: number },
): Tensor {
  const { base = 10, ...rest } = checkOptions('logspace', options, [...TENSOR_OPTIONS, 'base']);
  const exponent = spacing('logspace', start, end, steps, options);
  checkNumber('logspace', 'base', base);
  return ramp('logspace', steps, rest, 'float32', (i) => base ** exponent(i));
}

/** Options of the window functions. */
interface WindowOptions extends TensorOptions {
  /** Whether the window is one period of a longer one, and not symmetric. Defaults to true. */
  periodic?: boolean;
}

function raisedCosine(
  caller: string,
  length: number,
  { periodic = true, ...rest }: WindowOptions,
  alpha: number,
  beta: number,
): Tensor {
  const period = checkInteger(caller, 'the length', length, 0) - (checkBoolean(caller, 'periodic', periodic) ? 0 : 1);
  const { dtype } = place(caller, rest, 'float32');
  if (!isFloating(dtype)) throw new DTypeError(`${caller}: expected a floating-point dtype, got ${dtype}`);
  return ramp(caller, length, rest, dtype, (i) =>
    length === 1 ? 1 : alpha - beta * Math.cos((2 * Math.PI * i) / period),
  );
}

/** The Hann window, `(1 - cos(2 pi i / n)) / 2`. */
export function hannWindow(windowLength: number, options?: WindowOptions): Tensor {
  return raisedCosine(
    'hannWindow',
    windowLength,
    checkOptions('hannWindow', options, [...TENSOR_OPTIONS, 'periodic']),
    0.5,
    0.5,
  );
}

/** The Hamming window, `alpha - beta * cos(2 pi i / n)`, by default with `alpha` 0.54 and `beta` 0.46. */
export function hammingWindow(
  windowLength: number,
  options?: WindowOptions & { alpha?: number; beta?: number },
): Tensor {
  const caller = 'hammingWindow';
  const {
    alpha = 0.54,
    beta = 0.46,
    ...rest
  } = checkOptions(caller, options, [...TENSOR_OPTIONS, 'periodic', 'alpha', 'beta']);
  return raisedCosine(
    caller,
    windowLength,
    rest,
    checkNumber(caller, 'alpha', alpha),
    checkNumber(caller, 'beta', beta),
  );
}

function triangleIndices(caller: string, span: (edge: number, columns: number) => [start: number, end: number]) {
  return (row: number, col: number, options?: TensorOptions & { offset?: number }): Tensor => {
    const placement = place(caller, options, 'int64', [...TENSOR_OPTIONS, 'offset']);
    const offset = checkInteger(caller, 'offset', options?.offset ?? 0);
    checkInteger(caller, 'col', col, 0);
    checkCount(caller, checkInteger(caller, 'row', row, 0));
    let count = 0;
    for (let i = 0; i < row && col > 0; i++) {
      const [start, end] = span(i + offset, col);
      count += Math.max(end - start, 0);
      checkCount(caller, 2 * count);
    }
    return make(caller, [2, count], placement, ({ buffer, dtype }) => {
      const values = new Float64Array(2 * count);
      let at = 0;
      for (let i = 0; at < count; i++) {
        const [start, end] = span(i + offset, col);
        for (let j = start; j < end; j++, at++) [values[at], values[count + at]] = [i, j];
      }
      if (count > 0) placement.device.backend.write(buffer, encodeValues(caller, values, dtype));
    });
  };
}

/** The rows and columns, as int64 `[2, count]`, of the elements that `tril` keeps in a matrix of this size. */
export const trilIndices = triangleIndices('trilIndices', (edge, columns) => [0, Math.min(edge + 1, columns)]);

/** The rows and columns, as int64 `[2, count]`, of the elements that `triu` keeps in a matrix of this size. */
export const triuIndices = triangleIndices('triuIndices', (edge, columns) => [Math.max(edge, 0), columns]);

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

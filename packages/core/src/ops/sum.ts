/** Sums and means. */
import { checkNoOptions, checkOptions } from '../arguments.js';
import { defineOp } from '../backend/dispatch.js';
import { DTypeError, ShapeError } from '../errors.js';
import { checkDType, type DType, isFloating, isHalf } from '../tensor/dtype.js';
import { broadcastsTo, checkDim, checkShape, formatShape, numel, type Shape } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';
import {
  accumulate,
  type Dims,
  type Reduced,
  type ReduceOptions,
  reducedShape,
  resolveReduction,
  runReduce,
} from './reduce-op.js';
import { runScan } from './scan-op.js';

const sumOp = defineOp<[Tensor], Reduced>({
  name: 'sum',
  infer: ([{ dtype }], { shape }) => [{ shape, dtype }],
  lower: ([input], { dims, shape }) => [runReduce('sum', input, dims, shape)],
  derivative({ inputs: [{ shape }], attrs }) {
    return (grad) => [grad.reshape(reducedShape(shape, attrs.dims, true)).expand(shape)];
  },
});

/** The sum over `dim`, or over everything. Integers and bools give int64 unless `dtype` says otherwise. */
export function sum(
  input: Tensor,
  dim?: Dims | (ReduceOptions & { dtype?: DType }),
  options?: ReduceOptions & { dtype?: DType },
): Tensor {
  const { dims, shape, given } = resolveReduction('sum', input, dim, options, ['keepdim', 'dtype']);
  return accumulate('sum', input, given.dtype, (values) => sumOp([values], { dims, shape })[0]);
}

const cumsumOp = defineOp<[Tensor], number>({
  name: 'cumsum',
  infer: ([{ shape, dtype }]) => [{ shape, dtype }],
  lower: ([input], dim) => [runScan('sum', input, dim)],
  derivative:
    ({ attrs: dim }) =>
    (grad) => [cumsum(grad.flip(dim), dim).flip(dim)],
});

/** Running sums along `dim`. Integers and bools give int64 unless `dtype` says otherwise. */
export function cumsum(input: Tensor, dim: number, options?: { dtype?: DType }): Tensor {
  const d = checkDim('cumsum', dim, checkTensor('cumsum', 'the input', input).ndim);
  const { dtype } = checkOptions('cumsum', options, ['dtype']);
  return accumulate('cumsum', input, dtype, (values) => cumsumOp([values], d)[0]);
}

/** The mean over `dim`, or over everything. The input, or `dtype` if given, must be floating-point. */
export function mean(
  input: Tensor,
  dim?: Dims | (ReduceOptions & { dtype?: DType }),
  options?: ReduceOptions & { dtype?: DType },
): Tensor {
  const { dims, shape, given } = resolveReduction('mean', input, dim, options, ['keepdim', 'dtype']);
  const dtype = checkDType('mean', given.dtype ?? input.dtype);
  if (!isFloating(dtype))
    throw new DTypeError(`mean: expected a floating-point input, got ${dtype}. Pass { dtype: 'float32' }`);
  const count = numel(dims.map((d) => input.shape[d] ?? 1));
  // The sum of 16-bit floats can overflow where their mean does not.
  return temporaries(() =>
    sumOp([input.to(isHalf(dtype) ? 'float32' : dtype)], { dims, shape })[0]
      .div(count)
      .to(dtype),
  );
}

/** Sums away the dims that broadcasting `shape` to the input's would add or stretch. */
export function sumToSize(input: Tensor, shape: Shape): Tensor {
  checkNoOptions('sumToSize', arguments, 2);
  const sizes = checkShape('sumToSize', shape);
  if (!broadcastsTo(sizes, checkTensor('sumToSize', 'the input', input).shape)) {
    throw new ShapeError(`sumToSize: shape ${formatShape(sizes)} does not broadcast to ${formatShape(input.shape)}`);
  }
  const lead = input.ndim - sizes.length;
  const dims = [...input.shape.keys()].filter((d) => sizes[d - lead] !== input.shape[d]);
  if (dims.length === 0 && (sizes.length > 0 || isFloating(input.dtype))) return input;
  if (isFloating(input.dtype)) return sumOp([input], { dims, shape: sizes })[0];
  return temporaries(() => sum(input, dims).view(sizes));
}

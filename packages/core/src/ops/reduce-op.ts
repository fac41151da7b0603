/** What the reductions share: their arguments, and the reduce primitive on tensors. */
import { checkBoolean, checkOptions, isPlainObject } from '../arguments.js';
import type { ReduceOp } from '../backend/contract.js';
import { DTypeError, ShapeError } from '../errors.js';
import { allocate } from '../tensor/allocate.js';
import { checkDType, type DType, isFloating, isHalf } from '../tensor/dtype.js';
import { checkDims, contiguousStrides, formatShape, type Shape } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';

/** One dim or several. Negative ones count from the end. */
export type Dims = number | readonly number[];

/** Options of every reduction. */
export interface ReduceOptions {
  /** Whether the reduced dims stay, with size 1. Defaults to false. */
  keepdim?: boolean;
}

/** Elements picked along a dim, and their int64 positions along it. */
export interface ValuesAndIndices {
  readonly values: Tensor;
  readonly indices: Tensor;
}

/** The dims that a reduction removes, and the shape that it leaves. */
export interface Reduced {
  readonly dims: readonly number[];
  readonly shape: Shape;
}

/** Resolves the arguments of a reduction. With no dim, or an empty list, it reduces every dim, as in PyTorch. */
export function resolveReduction<T extends ReduceOptions>(
  caller: string,
  input: Tensor,
  dim: Dims | T | undefined,
  options: T | undefined,
  known: readonly (keyof T & string)[],
): { dims: number[]; shape: Shape; given: Partial<T> } {
  const { shape } = checkTensor(caller, 'the input', input);
  const dimless = isPlainObject(dim) && options === undefined;
  const given = checkOptions(caller, dimless ? (dim as T) : options, known);
  const named = dimless || dim === undefined ? [] : checkDims(caller, dim as Dims, shape.length);
  const dims = named.length > 0 ? named : [...shape.keys()];
  return { dims, shape: reducedShape(shape, dims, checkBoolean(caller, 'keepdim', given.keepdim ?? false)), given };
}

/** The shape left by reducing `dims`. With `keepdim` they stay, with size 1. */
export function reducedShape(shape: Shape, dims: readonly number[], keepdim: boolean): Shape {
  return keepdim ? shape.map((size, d) => (dims.includes(d) ? 1 : size)) : shape.filter((_, d) => !dims.includes(d));
}

/** Throws if one of `dims` is empty, for reductions that have no value then. */
export function checkNotEmpty(caller: string, { shape }: Tensor, dims: readonly number[]): void {
  const empty = dims.find((d) => shape[d] === 0);
  if (empty !== undefined)
    throw new ShapeError(`${caller}: cannot reduce the empty dim ${empty} of shape ${formatShape(shape)}`);
}

/** Runs a sum or product in the `requested` dtype. By default floats keep theirs, and the others become int64. */
export function accumulate(
  caller: string,
  input: Tensor,
  requested: DType | undefined,
  run: (values: Tensor) => Tensor,
): Tensor {
  const dtype = checkDType(caller, requested ?? (isFloating(input.dtype) ? input.dtype : 'int64'));
  if (dtype === input.dtype && dtype !== 'bool') return run(input);
  return temporaries(() => run(input.to(dtype).to(dtype === 'bool' ? 'int64' : dtype)).to(dtype));
}

/**
 * Reduces the resolved `dims` of `input` into a new tensor of `shape`, which must be one of the two that
 * {@link reducedShape} gives. It is not recorded. Only `sum` and `prod` can reduce an empty dim.
 */
export function runReduce(op: ReduceOp, input: Tensor, dims: readonly number[], shape: Shape): Tensor {
  const { buffer, dtype, offset, storage } = input;
  const result = allocate(op, storage.device, op === 'argmax' || op === 'argmin' ? 'int64' : dtype, shape);
  if (input.numel() === 0) return result.fill_(op === 'prod' ? 1 : 0);

  const kept = [...input.shape.keys()].filter((d) => !dims.includes(d));
  // In memory order, so that backends can merge the reduced dims of a permuted tensor.
  const reduced = dims.toSorted((a, b) => input.strides[b] - input.strides[a]);
  const order = [...kept, ...reduced];
  const sizes = order.map((d) => input.shape[d] ?? 1);
  const outer = sizes.slice(0, kept.length);
  storage.device.submit({
    kind: 'reduce',
    op,
    input: { buffer, dtype, shape: sizes, strides: order.map((d) => input.strides[d] ?? 1), offset },
    output: { buffer: result.buffer, dtype: result.dtype, shape: outer, strides: contiguousStrides(outer), offset: 0 },
  });
  return result;
}

/** Runs `compute` on a floating-point input, in at least single precision. */
export function widened(
  caller: string,
  input: Tensor,
  compute: (wide: Tensor) => Tensor,
  dtype: DType = input.dtype,
): Tensor {
  if (!isFloating(dtype)) throw new DTypeError(`${caller}: expected a floating-point input, got ${dtype}`);
  return temporaries(() => compute(input.to(isHalf(dtype) ? 'float32' : dtype)).to(dtype));
}

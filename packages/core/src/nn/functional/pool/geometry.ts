/** Checks the input and the windows of a pooling, and works out the size of its output. */
import { checkBoolean, checkInteger, checkNumber, describe } from '../../../arguments.js';
import { type PoolAttrs, windowsAlong } from '../../../backend/signatures/pooling.js';
import { ArgumentError, ShapeError } from '../../../errors.js';
import { formatShape, numel, type Shape } from '../../../tensor/layout.js';
import { checkTensor, type Tensor } from '../../../tensor/tensor.js';
import { checkInts, type Ints } from '../../options/kinds.js';

/** An output size for each pooled dim, or one for all. Null keeps the input's size. */
export type AdaptiveSize = number | null | readonly (number | null)[];

/** A fraction for each pooled dim, or one for all. */
export type Ratios = number | readonly number[];

/** Windows that slide, as a user gives them. */
export interface GivenWindows {
  readonly kernelSize: Ints;
  readonly stride?: Ints | null;
  readonly padding?: Ints;
  readonly dilation?: Ints;
  readonly ceilMode?: boolean;
}

/** The sizes of the `rank` pooled dims. Only the batch may be empty, or else the first `mayBeEmpty` other dims. */
export function pooledSize(caller: string, rank: number, input: Tensor, mayBeEmpty = 0): Shape {
  const { shape } = checkTensor(caller, 'the input', input);
  const lead = shape.length - rank;
  if (lead !== 1 && lead !== 2) {
    const dims = ['L', 'H, W', 'D, H, W'][rank - 1];
    throw new ShapeError(
      `${caller}: the input must have shape [N, C, ${dims}] or [C, ${dims}], got ${formatShape(shape)}`,
    );
  }
  if (shape.includes(0, Math.min(Math.max(lead - 1, mayBeEmpty), lead)))
    throw new ShapeError(`${caller}: only the batch can be empty, got an input of shape ${formatShape(shape)}`);
  return shape.slice(lead);
}

/** Kernels count within a plane in 32 bits. */
function checkCountable(caller: string, name: string, sizes: Shape, count = Math.max(...sizes)): void {
  if (count < 2 ** 31) return;
  throw new ArgumentError(`${caller}: ${name} must span fewer than 2^31 elements, got ${formatShape(sizes)}`);
}

/** Checked windows. As in PyTorch, the stride is the kernel's size if it is missing or an empty array. */
export function checkSliding(caller: string, rank: number, given: GivenWindows) {
  const kernelSize = checkInts(caller, 'kernelSize', given.kernelSize, rank, 1);
  const { stride } = given;
  const tiles = stride == null || (Array.isArray(stride) && stride.length === 0);
  return {
    kernelSize,
    stride: tiles ? kernelSize : checkInts(caller, 'stride', stride, rank, 1),
    padding: checkInts(caller, 'padding', given.padding ?? 0, rank, 0),
    dilation: checkInts(caller, 'dilation', given.dilation ?? 1, rank, 1),
    ceilMode: checkBoolean(caller, 'ceilMode', given.ceilMode ?? false),
  };
}

/** The attributes of a pooling whose windows slide. */
export function slidingAttrs(caller: string, rank: number, input: Tensor, given: GivenWindows): PoolAttrs {
  const sliding = checkSliding(caller, rank, given);
  const { kernelSize, stride, padding, dilation, ceilMode } = sliding;
  checkCountable(caller, 'kernelSize', kernelSize, numel(kernelSize));
  checkCountable(caller, 'stride', stride);
  checkCountable(caller, 'dilation', dilation);
  const inputSize = pooledSize(caller, rank, input);
  const misfit = (fault: string) =>
    new ShapeError(
      `${caller}: with kernelSize ${formatShape(kernelSize)}, padding ${formatShape(padding)} and dilation ` +
        `${formatShape(dilation)}, ${fault} an input of shape ${formatShape(input.shape)}`,
    );
  const outputSize = inputSize.map((length, d) => {
    if (2 * padding[d] > kernelSize[d]) {
      throw new ArgumentError(
        `${caller}: padding must be at most half of kernelSize ${formatShape(kernelSize)}, got ${formatShape(padding)}`,
      );
    }
    const room = (length + 2 * padding[d] - dilation[d] * (kernelSize[d] - 1) - 1) / stride[d];
    const steps = ceilMode ? Math.ceil(room) : Math.floor(room);
    // A window may not start in the padding at the end.
    const count = steps * stride[d] >= length + padding[d] ? steps : steps + 1;
    if (count < 1) throw misfit('no window fits');
    return count;
  });
  const attrs = { inputSize, outputSize, sliding };
  if (inputSize.some((length, d) => dilation[d] > length && windowsAlong(attrs, d).counts.some((count) => count < 1)))
    throw misfit('a window holds only padding for');
  return attrs;
}

function perDim<T>(caller: string, name: string, value: unknown, rank: number, check: (item: unknown) => T): T[] {
  const given: readonly unknown[] = Array.isArray(value) ? value : Array(rank).fill(value);
  if (given.length === rank) return Array.from(given, check);
  throw new ArgumentError(`${caller}: ${name} must be one number or ${rank} of them, got ${describe(value)}`);
}

/** An {@link AdaptiveSize} as a new array. */
export function checkAdaptiveSize(caller: string, name: string, value: unknown, rank: number): (number | null)[] {
  return perDim(caller, name, value, rank, (size) => (size === null ? null : checkInteger(caller, name, size, 0)));
}

/** {@link Ratios} as a new array. */
export function checkRatios(caller: string, name: string, value: unknown, rank: number): number[] {
  return perDim(caller, name, value, rank, (ratio) => checkNumber(caller, name, ratio));
}

/** The attributes of a pooling whose windows adapt to the output's size. */
export function adaptiveAttrs(caller: string, inputSize: Shape, outputSize: AdaptiveSize): PoolAttrs {
  const given = checkAdaptiveSize(caller, 'outputSize', outputSize, inputSize.length);
  const sizes = given.map((size, d) => size ?? inputSize[d]);
  checkCountable(caller, 'outputSize', sizes, numel(sizes));
  return { inputSize, outputSize: sizes, sliding: undefined };
}

/** Returns `value` if it is an int32 other than 0. */
export function checkDivisor(caller: string, name: string, value: unknown): number {
  const divisor = checkInteger(caller, name, value);
  if (divisor !== 0 && Math.abs(divisor) < 2 ** 31) return divisor;
  throw new ArgumentError(`${caller}: ${name} must be a 32-bit integer other than 0, got ${divisor}`);
}

/** Counting and repeating elements. Each op has an async twin, for devices that cannot read synchronously. */
import { checkBoolean, checkInteger, checkOptions, gatherArguments, type InOrder } from '../arguments.js';
import { ArgumentError, DTypeError, ShapeError } from '../errors.js';
import { category } from '../tensor/dtype.js';
import { formatShape, numel, sameShape } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { checkSameDevice, checkTensor, Tensor } from '../tensor/tensor.js';
import { checkNone } from './check-range.js';
import { existingDim } from './dims.js';
import { checkIndexTensor } from './gather-op.js';
import { truePositions } from './indexing/masks.js';
import { cat } from './join.js';
import { positionsLike } from './positions.js';
import { searchsorted } from './search.js';
import { finishAsync, finishSync, type Measured } from './sized.js';

function checkNotNegative(caller: string, name: string, values: Tensor): Tensor {
  const fault = (position: number) =>
    new ArgumentError(`${caller}: ${name} must be at least 0, but is not at index ${position}`);
  return values.add(checkNone(values.lt(0), fault));
}

/** Options of `repeatInterleave`. */
interface RepeatOptions {
  /** Defaults to the only dim of the flattened input. */
  dim?: number;
  /** The size of the result along `dim`. It saves reading the sum of a tensor of counts. */
  outputSize?: number;
}
type RepeatArguments = InOrder<[dim: number], RepeatOptions>;

/** Gives the result where its size is known, and otherwise the way to it. */
function repeating(caller: string, input: Tensor, repeats: number | Tensor, args: RepeatArguments) {
  const { dim, outputSize } = gatherArguments<RepeatOptions>(caller, args, ['dim'], ['outputSize']);
  const whole = dim === undefined ? checkTensor(caller, 'the input', input).flatten() : input;
  const d = existingDim(caller, whole, dim ?? 0);
  const { shape } = whole;
  const misfit = () => new ShapeError(`${caller}: outputSize must be the sum of the repeats, got ${outputSize}`);
  if (!(repeats instanceof Tensor)) {
    const size = checkInteger(caller, 'repeats', repeats, 0) * shape[d];
    if (outputSize !== undefined && outputSize !== size) throw misfit();
    return whole
      .unsqueeze(d + 1)
      .expand(shape.toSpliced(d + 1, 0, repeats))
      .clone()
      .view(shape.with(d, size));
  }
  checkSameDevice(caller, input, checkIndexTensor(caller, 'repeats', repeats));
  if (repeats.ndim > 1 || (repeats.numel() !== 1 && repeats.numel() !== shape[d])) {
    throw new ShapeError(
      `${caller}: repeats must have 1 or ${shape[d]} elements in one dim, got shape ${formatShape(repeats.shape)}`,
    );
  }
  const counts = checkNotNegative(caller, 'repeats', repeats).expand([shape[d]]);
  const [size, ends] = [counts.sum(), counts.cumsum(0)];
  const finish = (total: number, source: Tensor, bounds: Tensor) =>
    source.indexSelect(d, searchsorted(bounds, positionsLike(source, total), { right: true }));
  if (outputSize === undefined) return { size, state: [whole, ends], finish };
  const total = checkInteger(caller, 'outputSize', outputSize, 0);
  return finish(total, whole, ends.add(checkNone(size.ne(total), misfit)));
}

/**
 * Repeats each slice along `dim` in place, `repeats` times: a number, or a vector with a count for each. A tensor of
 * counts needs synchronous reads, unless `outputSize` is given.
 */
export function repeatInterleave(input: Tensor, repeats: number | Tensor, ...args: RepeatArguments): Tensor {
  return temporaries(() => {
    const found = repeating('repeatInterleave', input, repeats, args);
    return found instanceof Tensor ? found : finishSync('repeatInterleave', () => found);
  });
}

/** Like `repeatInterleave`, on any device. It repeats the elements as they are at the call. */
export async function repeatInterleaveAsync(
  input: Tensor,
  repeats: number | Tensor,
  ...args: RepeatArguments
): Promise<Tensor> {
  return temporaries(() => {
    const found = repeating('repeatInterleaveAsync', input, repeats, args);
    return found instanceof Tensor ? found : finishAsync(() => found);
  });
}

/** Options of `bincount`. */
interface BincountOptions {
  /** What each element adds to its bin, in place of 1. The result is then float32 for float32, and otherwise float64. */
  weights?: Tensor;
  /** The least number of bins. Defaults to 0. */
  minlength?: number;
}

function binning(caller: string, input: Tensor, options: BincountOptions | undefined): Measured<Tensor> {
  const { weights, minlength = 0 } = checkOptions(caller, options, ['weights', 'minlength']);
  const { dtype, shape } = checkTensor(caller, 'the input', input);
  checkInteger(caller, 'minlength', minlength, 0);
  if (category(dtype) !== 1) throw new DTypeError(`${caller}: expected an integer input, got ${dtype}`);
  if (shape.length !== 1)
    throw new ShapeError(`${caller}: the input must be a vector, got shape ${formatShape(shape)}`);
  if (weights !== undefined) {
    checkSameDevice(caller, input, checkTensor(caller, 'weights', weights));
    if (!sameShape(weights.shape, shape)) {
      throw new ShapeError(
        `${caller}: weights must have shape ${formatShape(shape)}, got ${formatShape(weights.shape)}`,
      );
    }
  }
  const bins = checkNotNegative(caller, 'the input', input.long());
  const amounts = weights?.detach().to(weights.dtype === 'float32' ? 'float32' : 'float64') ?? bins.newOnes(shape);
  return {
    size: cat([bins.add(1), bins.newFull([1], minlength)]).max(),
    state: [bins, amounts],
    finish: (size, index, source) => source.newZeros([size]).scatterAdd_(0, index, source),
  };
}

/** How often each of 0, 1, 2 and so on is in a vector of integers, as int64. It needs synchronous reads. */
export function bincount(input: Tensor, options?: BincountOptions): Tensor {
  return finishSync('bincount', () => binning('bincount', input, options));
}

/** Like `bincount`, on any device. It counts the elements as they are at the call. */
export function bincountAsync(input: Tensor, options?: BincountOptions): Promise<Tensor> {
  return finishAsync(() => binning('bincountAsync', input, options));
}

/** Options of `unique` and `uniqueConsecutive`. */
interface UniqueOptions {
  /** Compares whole slices along this dim, and not the elements of the flattened input. */
  dim?: number;
  /** Also gives, as int64, the position in the result of each element or slice. */
  returnInverse?: boolean;
  /** Also gives, as int64, how often each was found. */
  returnCounts?: boolean;
  /** Accepted by `unique` as in PyTorch. Its result is in order either way. */
  sorted?: boolean;
}

/** The two forms of such an op: the values alone, or an array of them and what else was asked for. */
interface Distinct<One, Several> {
  (input: Tensor, options: UniqueOptions & ({ returnInverse: true } | { returnCounts: true })): Several;
  (input: Tensor, options?: UniqueOptions): One;
}

/** The order of the rows of a matrix, by stable sorts from the last column to the first. */
function orderOfRows(rows: Tensor): Tensor {
  return rows
    .unbind(1)
    .reduceRight(
      (order, column) => order.gather(0, column.gather(0, order).argsort()),
      positionsLike(rows, rows.shape[0]),
    );
}

function grouping(caller: string, sorts: boolean, input: Tensor, options?: UniqueOptions): Measured<Tensor | Tensor[]> {
  const { dim, ...flags } = checkOptions(caller, options, [
    'dim',
    'returnInverse',
    'returnCounts',
    ...(sorts ? ['sorted' as const] : []),
  ]);
  for (const [name, flag] of Object.entries(flags)) checkBoolean(caller, name, flag ?? false);
  const { shape } = checkTensor(caller, 'the input', input);
  const whole = dim === undefined ? input.detach().flatten() : input.detach();
  const d = existingDim(caller, whole, dim ?? 0);
  const count = whole.shape[d];
  const rows = whole.movedim(d, 0).reshape([count, numel(whole.shape.toSpliced(d, 1))]);
  const order = sorts ? orderOfRows(rows) : positionsLike(input, count);
  const ordered = rows.indexSelect(0, order);
  const starts = ordered.ne(ordered.roll(1, 0)).any(1).logicalOr(positionsLike(input, count).eq(0));
  return {
    size: starts.sum(),
    state: [whole, order, starts],
    finish(size, source, origins, firsts) {
      const values = source.indexSelect(d, origins.gather(0, truePositions(caller, firsts, size)));
      if (!flags.returnInverse && !flags.returnCounts) return values;
      const groups = firsts.cumsum(0).sub_(1);
      const results = [values];
      if (flags.returnInverse)
        results.push(groups.scatter(0, origins, groups).view(dim === undefined ? shape : [count]));
      if (flags.returnCounts) results.push(groups.newZeros([size]).scatterAdd_(0, groups, groups.newOnes([count])));
      return results;
    },
  };
}

const distinct = (caller: string, sorts: boolean) =>
  ((input: Tensor, options?: UniqueOptions) =>
    finishSync(caller, () => grouping(caller, sorts, input, options))) as Distinct<Tensor, Tensor[]>;
const distinctAsync = (caller: string, sorts: boolean) =>
  ((input: Tensor, options?: UniqueOptions) => finishAsync(() => grouping(caller, sorts, input, options))) as Distinct<
    Promise<Tensor>,
    Promise<Tensor[]>
  >;

/** The distinct elements in order, with no gradient. NaNs all differ. It needs synchronous reads. */
export const unique = distinct('unique', true);

/** Like `unique`, on any device. It looks at the elements as they are at the call. */
export const uniqueAsync = distinctAsync('uniqueAsync', true);

/** The first of each run of equal elements, with no gradient. It needs synchronous reads. */
export const uniqueConsecutive = distinct('uniqueConsecutive', false);

/** Like `uniqueConsecutive`, on any device. It looks at the elements as they are at the call. */
export const uniqueConsecutiveAsync = distinctAsync('uniqueConsecutiveAsync', false);

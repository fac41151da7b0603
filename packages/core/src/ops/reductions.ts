/** Reductions that are written with the others. */

import { checkChoice, checkInteger, checkNoOptions, checkNumber, gatherArguments, type InOrder } from '../arguments.js';
import { ArgumentError, DTypeError, ShapeError } from '../errors.js';
import type { DType } from '../tensor/dtype.js';
import { broadcastShapes, formatShape, numel } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { checkSameDevice, checkTensor, type Tensor } from '../tensor/tensor.js';
import { inFloat32, isAutocastEnabled } from './autocast.js';
import { checkNone } from './check-range.js';
import { cat } from './join.js';
import { type Dims, type ReduceOptions, resolveReduction, widened } from './reduce-op.js';
import { std, var as variance } from './statistics.js';

type SumOptions = ReduceOptions & { dtype?: DType };

const withoutNaN = (input: Tensor) => (input.isFloatingPoint() ? input.maskedFill(input.isnan(), 0) : input);

/** `sum`, with NaN counted as 0. */
export function nansum(input: Tensor, dim?: Dims | SumOptions, options?: SumOptions): Tensor {
  const { dims, given } = resolveReduction('nansum', input, dim, options, ['keepdim', 'dtype']);
  return temporaries(() => withoutNaN(input).sum(dims, given));
}

/** `mean` of the elements that are not NaN. */
export function nanmean(input: Tensor, dim?: Dims | SumOptions, options?: SumOptions): Tensor {
  const { dims, given } = resolveReduction('nanmean', input, dim, options, ['keepdim', 'dtype']);
  const kept = { keepdim: given.keepdim };
  const average = (wide: Tensor) => withoutNaN(wide).sum(dims, kept).div(wide.eq(wide).sum(dims, kept));
  return widened('nanmean', input, average, given.dtype);
}

/** How many elements are not zero, over `dim` or over everything, as int64. */
export function countNonzero(input: Tensor, dim?: Dims): Tensor {
  checkNoOptions('countNonzero', arguments, 2);
  const { dims } = resolveReduction('countNonzero', input, dim, undefined, []);
  return temporaries(() => input.bool().sum(dims));
}

/** `amin` and `amax` over one `dim`, or over everything. */
export function aminmax(
  input: Tensor,
  ...args: InOrder<[dim: number], ReduceOptions & { dim?: number }>
): { min: Tensor; max: Tensor } {
  const { dim, keepdim } = gatherArguments<ReduceOptions & { dim: number }>('aminmax', args, ['dim'], ['keepdim']);
  const { dims } = resolveReduction('aminmax', input, dim, { keepdim }, ['keepdim']);
  return temporaries(() => ({ min: input.amin(dims, { keepdim }), max: input.amax(dims, { keepdim }) }));
}

function withMean(caller: string, spread: typeof std): (...args: Parameters<typeof std>) => [Tensor, Tensor] {
  return (input, dim, options) => {
    const { dims, given } = resolveReduction(caller, input, dim, options, ['keepdim', 'correction', 'unbiased']);
    return temporaries(() => [spread(input, dims, given), input.mean(dims, { keepdim: given.keepdim })]);
  };
}

/** `[var, mean]`, with the arguments of `var`. */
export const varMean = withMean('varMean', variance);

/** `[std, mean]`, with the arguments of `std`. */
export const stdMean = withMean('stdMean', std);

/** Options of `histc`. */
interface HistogramOptions {
  /** Defaults to 100. */
  bins?: number;
  /** Where the first bin starts. If it equals `max`, as it does by default, the bins span the input. */
  min?: number;
  /** Where the last bin ends, which includes it. */
  max?: number;
}

/** How many elements fall in each of `bins` equal intervals, in the input's dtype and with no gradient. Those outside are left out. */
export function histc(
  input: Tensor,
  ...args: InOrder<[bins: number, min: number, max: number], HistogramOptions>
): Tensor {
  const { bins = 100, min = 0, max = 0 } = gatherArguments<HistogramOptions>('histc', args, ['bins', 'min', 'max']);
  checkInteger('histc', 'bins', bins, 1);
  const fault = () => new ArgumentError('histc: the range of the bins must be finite and in order');
  if (!(checkNumber('histc', 'min', min) <= checkNumber('histc', 'max', max) && Number.isFinite(max - min)))
    throw fault();
  const { dtype } = checkTensor('histc', 'the input', input);
  if (input.numel() === 0) return input.newZeros([bins]);
  return temporaries(() => {
    const x = input
      .detach()
      .flatten()
      .to(dtype === 'float64' ? dtype : 'float32');
    let [low, high] = [x.newFull([], min), x.newFull([], max)];
    if (min === max) {
      const { min: least, max: most } = aminmax(x);
      const margin = least.eq(most).add(checkNone(most.sub(least).isfinite().logicalNot(), fault));
      [low, high] = [least.sub(margin), most.add(margin)];
    }
    const inside = x.ge(low).logicalAnd_(x.le(high));
    const places = x
      .sub(low)
      .mul_(bins)
      .div_(high.sub(low))
      .where(inside, 0)
      .long()
      .clampMax_(bins - 1);
    return x.newZeros([bins], { dtype: 'int32' }).scatterAdd_(0, places, inside.int()).to(dtype);
  });
}

/** The `p`-norm of `input - other`. `p` defaults to 2. */
export function dist(input: Tensor, other: Tensor, ...args: InOrder<[p: number], { p?: number }>): Tensor {
  const { p } = gatherArguments<{ p: number }>('dist', args, ['p']);
  return temporaries(() =>
    checkTensor('dist', 'the input', input)
      .sub(checkTensor('dist', 'other', other))
      .norm(p),
  );
}

const MODES = [
  'use_mm_for_euclid_dist_if_necessary',
  'use_mm_for_euclid_dist',
  'donot_use_mm_for_euclid_dist',
] as const;

/** Options of `cdist`. */
interface CdistOptions {
  /** The order of the norm, from 0 to `Infinity`. Defaults to 2. */
  p?: number;
  /** When the 2-norm goes through a matmul, which is faster and less accurate. By default it does past 25 points. */
  computeMode?: (typeof MODES)[number];
}

/** How many differences `cdist` holds at once, where it needs no gradient. */
const DIFFERENCES = 2 ** 24;

/** The `p`-norm distance between each row of `x1`, `[...batch, P, M]`, and each of `x2`, `[...batch, R, M]`, as `[...batch, P, R]`. */
export function cdist(x1: Tensor, x2: Tensor, ...args: InOrder<[p: number], CdistOptions>): Tensor {
  const caller = 'cdist';
  if (isAutocastEnabled()) return inFloat32(caller, cdist, x1, x2, ...args);
  const { p = 2, computeMode = MODES[0] } = gatherArguments<CdistOptions>(caller, args, ['p'], ['computeMode']);
  checkSameDevice(caller, checkTensor(caller, 'x1', x1), checkTensor(caller, 'x2', x2));
  if (checkNumber(caller, 'p', p) < 0) throw new ArgumentError(`cdist: p must be at least 0, got ${p}`);
  if (x1.dtype !== x2.dtype)
    throw new DTypeError(`cdist: both operands must have one dtype, got ${x1.dtype} and ${x2.dtype}`);
  if (x1.ndim < 2 || x2.ndim < 2 || x1.size(-1) !== x2.size(-1)) {
    throw new ShapeError(
      `cdist: expected rows of one length, got shapes ${formatShape(x1.shape)} and ${formatShape(x2.shape)}`,
    );
  }
  const batch = broadcastShapes(caller, x1.shape.slice(0, -2), x2.shape.slice(0, -2));
  const mode = MODES.indexOf(checkChoice(caller, 'computeMode', computeMode, MODES));
  const multiplies =
    x1.size(-1) === 0 || (p === 2 && (mode === 1 || (mode === 0 && Math.max(x1.size(-2), x2.size(-2)) > 25)));
  return widened(caller, x1, (a) => {
    const b = x2.to(a.dtype);
    if (multiplies) {
      const [left, right] = [a, b].map((points) => points.square().sum(-1, { keepdim: true }));
      const squares = left.add(right.mT).add_(a.matmul(b.mT), { alpha: -2 });
      // Masked on both sides of the root, so that the gradient between equal points is 0.
      const equal = squares.le(0);
      return squares.maskedFill(equal, 1).sqrt().maskedFill(equal, 0);
    }
    const rows = Math.ceil(DIFFERENCES / (numel([...batch, ...b.shape.slice(-2)]) || 1));
    const distances = (block: Tensor) => temporaries(() => block.unsqueeze(-2).sub(b.unsqueeze(-3)).norm(p, -1));
    return cat(a.split(rows, -2).map(distances), -2);
  });
}

/** Elements by their rank along a dim. */

import { checkBoolean, checkChoice, checkInteger, checkNumber, gatherArguments, type InOrder } from '../arguments.js';
import { ArgumentError, DTypeError, IndexError, ShapeError } from '../errors.js';
import { checkDim, formatShape } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { checkSameDevice, checkTensor, Tensor } from '../tensor/tensor.js';
import { inFloat32, isAutocastEnabled } from './autocast.js';
import { checkNone } from './check-range.js';
import { positionsLike } from './positions.js';
import { checkNotEmpty, type ReduceOptions, reducedShape, type ValuesAndIndices } from './reduce-op.js';

type AlongDim = ReduceOptions & { dim?: number };

/** Resolves a dim that defaults to the last, which must not be empty, and the shape that reducing it leaves. */
function resolveLine(caller: string, input: Tensor, { dim = -1, keepdim = false }: AlongDim) {
  const d = checkDim(caller, dim, checkTensor(caller, 'the input', input).ndim);
  checkNotEmpty(caller, input, [d]);
  return {
    d,
    length: input.shape[d] ?? 1,
    shape: reducedShape(input.shape, [d], checkBoolean(caller, 'keepdim', keepdim)),
  };
}

/** The element of each line whose rank `choose` gives, as a number or as a tensor that keeps the dim. */
function pickRank(
  caller: string,
  input: Tensor,
  given: AlongDim,
  choose: (length: number, d: number) => number | Tensor,
): ValuesAndIndices {
  const { d, length, shape } = resolveLine(caller, input, given);
  return temporaries(() => {
    const rank = choose(length, d);
    const order = input.argsort(d);
    const indices =
      input.ndim === 0 ? order : rank instanceof Tensor ? order.gather(d, rank) : order.narrow(d, rank, 1).clone();
    return { values: input.gather(d, indices).view(shape), indices: indices.view(shape) };
  });
}

/** The `k`th smallest element along `dim`, by default the last, as `{ values, indices }`. `k` counts from 1. */
export function kthvalue(input: Tensor, k: number, ...args: InOrder<[dim: number], AlongDim>): ValuesAndIndices {
  return pickRank('kthvalue', input, gatherArguments('kthvalue', args, ['dim'], ['keepdim']), (length) => {
    if (checkInteger('kthvalue', 'k', k) >= 1 && k <= length) return k - 1;
    throw new IndexError(`kthvalue: k must be in [1, ${length}], got ${k}`);
  });
}

/** The two forms of `median` and `nanmedian`. */
interface Median {
  (input: Tensor): Tensor;
  (input: Tensor, dim: number, options?: ReduceOptions): ValuesAndIndices;
}

function middle(caller: 'median' | 'nanmedian'): Median {
  const along = (input: Tensor, given: AlongDim) =>
    pickRank(caller, input, given, (length, d) => {
      const half = Math.floor((length - 1) / 2);
      if (!input.isFloatingPoint()) return half;
      // NaNs sort last, so the count of the others is the rank of the first.
      const numbers = input.eq(input).sum(d, { keepdim: true });
      if (caller === 'median') return numbers.where(numbers.lt(length), half);
      return numbers.sub(1).div(2, { roundingMode: 'trunc' });
    });
  return ((input: Tensor, ...args: unknown[]) => {
    const given = gatherArguments<AlongDim>(caller, args, ['dim'], ['keepdim']);
    if (given.dim !== undefined) return along(input, given);
    return temporaries(() => {
      const all = checkTensor(caller, 'the input', input).flatten();
      if (all.numel() === 0 && all.isFloatingPoint()) return all.mean();
      const { values } = along(all.detach(), {});
      if (!all.requiresGrad) return values;
      // The elements that equal the median share its gradient.
      const ties = all.eq(values).logicalOr(all.isnan().logicalAnd(values.isnan()));
      return all.where(ties, -Infinity).max();
    });
  }) as Median;
}

/**
 * The middle element, or the lower of the two middle ones. With no dim it is of everything, and with one it comes as
 * `{ values, indices }`. NaN wins.
 */
export const median = middle('median');

/** Like `median`, of the elements that are not NaN. */
export const nanmedian = middle('nanmedian');

/** The commonest element along `dim`, by default the last, as `{ values, indices }`. It takes the smallest of those, where it last is. */
export function mode(input: Tensor, ...args: InOrder<[dim: number], AlongDim>): ValuesAndIndices {
  return pickRank('mode', input, gatherArguments('mode', args, ['dim'], ['keepdim']), (length, d) => {
    if (length === 1) return 0;
    const sorted = input.detach().sort(d).values;
    const ranks = positionsLike(input, length).view(input.shape.map((_, other) => (other === d ? length : 1)));
    const runStarts = ranks.where(sorted.ne(sorted.roll(1, d)), 0).cummax(d).values;
    return ranks.sub(runStarts).argmax(d, { keepdim: true });
  });
}

const INTERPOLATIONS = ['linear', 'lower', 'higher', 'nearest', 'midpoint'] as const;

/** Options of `quantile`. */
interface QuantileOptions extends AlongDim {
  /** What to take where the quantile lies between two elements. Defaults to `'linear'`. */
  interpolation?: (typeof INTERPOLATIONS)[number];
}

function checkFractions(input: Tensor, q: number | Tensor): Tensor {
  const fault = () => new ArgumentError('quantile: q must be in [0, 1]');
  if (!(q instanceof Tensor)) {
    if (checkNumber('quantile', 'q', q) < 0 || q > 1) throw fault();
    return input.newFull([], q);
  }
  checkSameDevice('quantile', input, checkTensor('quantile', 'q', q));
  if (q.ndim > 1) throw new ShapeError(`quantile: q must be 0-d or a vector, got shape ${formatShape(q.shape)}`);
  if (q.dtype !== input.dtype)
    throw new DTypeError(`quantile: q must be ${input.dtype} like the input, got ${q.dtype}`);
  return q.add(checkNone(q.ge(0).logicalAnd(q.le(1)).logicalNot(), fault));
}

/**
 * The value that a fraction `q` of the elements lie below, along `dim` or of everything. The input is float32 or
 * float64, and NaN wins. A vector `q` adds a first dim to the result.
 */
export function quantile(input: Tensor, q: number | Tensor, ...args: InOrder<[dim: number], QuantileOptions>): Tensor {
  const caller = 'quantile';
  if (isAutocastEnabled()) return inFloat32(caller, quantile, input, q, ...args);
  const given = gatherArguments<QuantileOptions>(caller, args, ['dim'], ['keepdim', 'interpolation']);
  const interpolation = checkChoice(caller, 'interpolation', given.interpolation ?? 'linear', INTERPOLATIONS);
  const { dtype } = checkTensor(caller, 'the input', input);
  if (dtype !== 'float32' && dtype !== 'float64')
    throw new DTypeError(`quantile: expected float32 or float64, got ${dtype}`);
  checkNotEmpty(caller, input, [...input.shape.keys()]);
  return temporaries(() => {
    const whole = given.dim === undefined || input.ndim === 0 ? input.flatten() : input;
    const { d, length, shape } = resolveLine(caller, whole, given);
    const fractions = checkFractions(input, q);
    const sorted = whole.movedim(d, -1).sort().values;
    const ranks = fractions
      .flatten()
      .mul(length - 1)
      .where(
        sorted
          .narrow(-1, length - 1, 1)
          .isnan()
          .logicalNot(),
        length - 1,
      );
    const at = (rank: Tensor) => sorted.gather(-1, rank.long().clampMax_(length - 1));
    const between = (weight: Tensor | number) => at(ranks.floor()).lerp(at(ranks.ceil()), weight);
    const picks = {
      linear: () => between(ranks.frac()),
      lower: () => at(ranks.floor()),
      higher: () => at(ranks.ceil()),
      nearest: () => at(ranks.round()),
      midpoint: () => between(0.5),
    };
    const left = whole === input ? shape : given.keepdim ? input.shape.map(() => 1) : [];
    return picks[interpolation]()
      .movedim(-1, 0)
      .contiguous()
      .view([...fractions.shape, ...left]);
  });
}

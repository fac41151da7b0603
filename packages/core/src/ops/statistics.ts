/** Reductions that take several passes. The 16-bit floats go through them as float32. */
import { checkBoolean, checkNumber, checkOptions, isPlainObject } from '../arguments.js';
import { defineOp } from '../backend/dispatch.js';
import { ArgumentError } from '../errors.js';
import { sign } from '../ir/derivative.js';
import type { Expr } from '../ir/expr.js';
import { isFloating } from '../tensor/dtype.js';
import { numel } from '../tensor/layout.js';
import type { Tensor } from '../tensor/tensor.js';
import { PointwiseOp } from './pointwise/op.js';
import {
  checkNotEmpty,
  type Dims,
  type Reduced,
  type ReduceOptions,
  reducedShape,
  resolveReduction,
  runReduce,
  widened,
} from './reduce-op.js';

const formula = (name: string, expression: (...operands: Expr[]) => Expr) =>
  new PointwiseOp({ name, takes: 'onlyFloat', expression });

/** A reduction whose gradient comes from its input and result. `gradient` gets the reduced dims kept, with size 1. */
function reduction<A extends Reduced>(
  name: string,
  lower: (input: Tensor, attrs: A) => Tensor,
  gradient: (grad: Tensor, input: Tensor, result: Tensor, attrs: A) => Tensor,
) {
  return defineOp<[Tensor], A>({
    name,
    infer: ([{ dtype }], { shape }) => [{ shape, dtype }],
    lower: ([input], attrs) => [lower(input, attrs)],
    derivative({ inputs, outputs, attrs, save }) {
      const kept = reducedShape(inputs[0].shape, attrs.dims, true);
      const [input, result] = [save(inputs[0]), save(outputs[0])];
      return (grad) => [gradient(grad.reshape(kept), input(), result().view(kept), attrs)];
    },
  });
}

const FINITE_OR_ZERO = formula('finite_or_zero', (x) => x.abs().eq(Infinity).select(0, x));
const SHIFTED_EXP = formula('shifted_exp', (x, shift) => x.sub(shift).exp());

const logsumexpOp = reduction(
  'logsumexp',
  (input, { dims, shape }) => {
    if (input.numel() === 0) return input.newFull(shape, -Infinity);
    const shift = FINITE_OR_ZERO.apply([runReduce('max', input, dims, reducedShape(input.shape, dims, true))]);
    return runReduce('sum', SHIFTED_EXP.apply([input, shift]), dims, shape)
      .log_()
      .add_(shift.view(shape));
  },
  (grad, input, result) => SHIFTED_EXP.apply([input, result]).mul(grad),
);

/** `log(sum(exp(input)))` over `dim`, or over everything, without overflow. Integers and bools give float32. */
export function logsumexp(input: Tensor, dim?: Dims | ReduceOptions, options?: ReduceOptions): Tensor {
  const reduced = resolveReduction('logsumexp', input, dim, options, ['keepdim']);
  const dtype = isFloating(input.dtype) ? input.dtype : 'float32';
  return widened('logsumexp', input, (wide) => logsumexpOp([wide], reduced)[0], dtype);
}

const TWO_NORM_GRADIENT = formula('two_norm_backward', (grad, x, norm) => norm.eq(0).select(0, x.div(norm)).mul(grad));
const P_NORM_GRADIENT = formula('p_norm_backward', (grad, x, norm, p) => {
  const slope = sign(x).mul(x.abs().div(norm).with('pow', p.sub(1)));
  return x.eq(0).and(p.lt(2)).or(norm.eq(0)).select(0, slope).mul(grad);
});

const normOp = reduction<Reduced & { p: number }>(
  'linalg_vector_norm',
  (input, { p, dims, shape }) => {
    if (Math.abs(p) === Infinity) return runReduce(p > 0 ? 'max' : 'min', input.abs(), dims, shape);
    if (p === 2) return runReduce('sum', input.square(), dims, shape).sqrt_();
    const total = runReduce('sum', p === 0 ? input.ne(0).to(input.dtype) : input.abs().pow_(p), dims, shape);
    return p === 0 ? total : total.pow_(1 / p);
  },
  (grad, input, norm, { p, dims }) => {
    if (p === 0) return input.newZeros(input.shape);
    if (p === 1) return input.sign().mul(grad);
    if (p === 2) return TWO_NORM_GRADIENT.apply([grad, input, norm]);
    if (Math.abs(p) < Infinity) return P_NORM_GRADIENT.apply([grad, input, norm, p]);
    const ties = input.abs().eq(norm).logicalOr(input.isnan());
    const share = grad.div(ties.sum(dims, { keepdim: true }));
    return input.sign().mul(ties).mul(share);
  },
);

/** The arguments of `norm`, by name. */
interface NormOptions extends ReduceOptions {
  /** Defaults to 2, which `'fro'` also stands for. */
  p?: number | 'fro';
  /** Defaults to every dim. */
  dim?: Dims;
}

/**
 * The vector `p`-norm over `dim`, or over everything, of a floating-point input. As in PyTorch, `p` comes first. It
 * defaults to 2, and can be 0, negative or infinite. Where the norm is 0, so is the gradient.
 */
export function norm(input: Tensor, p?: number | 'fro', dim?: Dims | ReduceOptions, options?: ReduceOptions): Tensor;
export function norm(input: Tensor, options: NormOptions): Tensor;
export function norm(
  input: Tensor,
  order?: number | 'fro' | NormOptions,
  dim?: Dims | ReduceOptions,
  options?: ReduceOptions,
): Tensor {
  if (isPlainObject(order) && dim === undefined) {
    const named = checkOptions('norm', order as NormOptions, ['p', 'dim', 'keepdim']);
    return norm(input, named.p, named.dim, { keepdim: named.keepdim });
  }
  const p = order === 'fro' ? 2 : checkNumber('norm', 'p', order ?? 2);
  const { dims, shape } = resolveReduction('norm', input, dim, options, ['keepdim']);
  if (p < 0 || p === Infinity) checkNotEmpty('norm', input, dims);
  return widened('norm', input, (wide) => normOp([wide], { p, dims, shape })[0]);
}

/** Options of `var` and `std`. */
export interface VarianceOptions extends ReduceOptions {
  /** What is taken off the number of elements before dividing by it. Defaults to 1. */
  correction?: number;
  /** The older way to give a correction of 1 or 0. */
  unbiased?: boolean;
}

/** Measures from the first element before taking the mean, so that equal elements deviate by exactly 0. */
function deviations(input: Tensor, dims: readonly number[]): Tensor {
  if (input.numel() === 0) return input;
  const offsets = input.sub(input.detach().asStrided(reducedShape(input.shape, dims, true), input.strides));
  return offsets.sub(offsets.mean(dims, { keepdim: true }));
}

function spread(caller: 'var' | 'std') {
  const op = reduction<Reduced & { freedom: number }>(
    caller,
    (input, { dims, shape, freedom }) => {
      const variance = runReduce('sum', deviations(input, dims).square(), dims, shape).div_(freedom);
      return caller === 'var' ? variance : variance.sqrt_();
    },
    (grad, input, result, { dims, freedom }) => {
      const scale = caller === 'var' ? grad.mul(2) : TWO_NORM_GRADIENT.apply([grad, 1, result]);
      return deviations(input, dims).mul(scale.div(freedom));
    },
  );
  return (input: Tensor, dim?: Dims | VarianceOptions, options?: VarianceOptions): Tensor => {
    const { dims, shape, given } = resolveReduction(caller, input, dim, options, ['keepdim', 'correction', 'unbiased']);
    if (given.correction !== undefined && given.unbiased !== undefined) {
      throw new ArgumentError(`${caller}: give correction or unbiased, not both`);
    }
    const correction = given.correction ?? Number(checkBoolean(caller, 'unbiased', given.unbiased ?? true));
    const count = numel(dims.map((d) => input.shape[d] ?? 1));
    const freedom = Math.max(0, count - checkNumber(caller, 'correction', correction));
    return widened(caller, input, (wide) => op([wide], { dims, shape, freedom })[0]);
  };
}

const variance = spread('var');

export {
  /** The variance over `dim`, or over everything, of a floating-point input. By default it divides by `n - 1`. */
  variance as var,
};

/** The square root of `var`. Where it is 0, so is the gradient. */
export const std = spread('std');

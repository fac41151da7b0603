/** Activations that work along a dim. */
import { checkBoolean, checkNumber } from '../../../arguments.js';
import { ArgumentError, ShapeError } from '../../../errors.js';
import { gluOp } from '../../../ops/nn/activations.js';
import { checkFloating, widen } from '../../../ops/nn/floats.js';
import { drawFactors, factorsLike } from '../../../ops/nn/random-scale.js';
import * as family from '../../../ops/nn/softmax.js';
import { PointwiseOp } from '../../../ops/pointwise/op.js';
import type { DType } from '../../../tensor/dtype.js';
import { checkDim, formatShape } from '../../../tensor/layout.js';
import { temporaries } from '../../../tensor/scope.js';
import type { Tensor } from '../../../tensor/tensor.js';
import { type FunctionalOptions, readOptions } from '../options.js';

/** Options of {@link softmax}, {@link logSoftmax} and {@link softmin}. */
export interface SoftmaxFuncOptions {
  /** The dim along which the probabilities sum to 1. */
  dim: number;
  /** The dtype that the input is cast to first. Defaults to the input's, which must then be floating-point. */
  dtype?: DType;
}

/** A function of the softmax family. Its `dim` is required, by position or in the options. */
export interface SoftmaxFunction {
  (input: Tensor, dim: number, options?: Omit<SoftmaxFuncOptions, 'dim'>): Tensor;
  (input: Tensor, options: FunctionalOptions<SoftmaxFuncOptions>): Tensor;
}

function withDimOption(name: 'softmax' | 'logSoftmax' | 'softmin', op: typeof family.softmax): SoftmaxFunction {
  return (input, dim, options?: Omit<SoftmaxFuncOptions, 'dim'>) => {
    if (typeof dim !== 'object') return op(input, dim, options);
    if (options !== undefined) throw new ArgumentError(`${name}: give dim and dtype in one options object`);
    const given = readOptions(name, dim, ['dim', 'dtype']);
    return op(input, given.dim as number, { dtype: given.dtype });
  };
}

/** `exp(x)`, scaled so that each slice along `dim` sums to 1. A slice that holds NaN or +inf, or only -inf, is NaN. */
export const softmax = /* @__PURE__ */ withDimOption('softmax', family.softmax);

/** The logarithm of {@link softmax} along `dim`. It stays finite where the probabilities would round to 0. */
export const logSoftmax = /* @__PURE__ */ withDimOption('logSoftmax', family.logSoftmax);

/** {@link softmax} of `-x`: the smallest element along `dim` gets the largest share. */
export const softmin = /* @__PURE__ */ withDimOption('softmin', family.softmin);

/** Options of {@link gumbelSoftmax}. */
export interface GumbelSoftmaxFuncOptions {
  /** The temperature. Lower ones give samples closer to one-hot. Defaults to 1. */
  tau?: number;
  /** Whether the sample is made one-hot. Its gradient stays that of the soft one. Defaults to false. */
  hard?: boolean;
  /** The dim of the classes. Defaults to -1. */
  dim?: number;
}

const PERTURB = /* @__PURE__ */ new PointwiseOp({
  name: 'gumbel_perturb',
  takes: 'onlyFloat',
  expression: (logit, uniform, tau) => logit.sub(uniform.neg().apply('log1p').neg().log()).div(tau),
});

/** A differentiable sample of the classes that have these unnormalized log-probabilities. */
export function gumbelSoftmax(logits: Tensor, options?: FunctionalOptions<GumbelSoftmaxFuncOptions>): Tensor {
  const caller = 'gumbelSoftmax';
  const { tau = 1, hard = false, dim = -1 } = readOptions(caller, options, ['tau', 'hard', 'dim']);
  const along = checkDim(caller, dim, checkFloating(caller, 'the logits', logits).ndim);
  checkNumber(caller, 'tau', tau);
  checkBoolean(caller, 'hard', hard);
  return temporaries(() => {
    const wide = widen(logits);
    // The draws stay clear of 0 and 1, where the noise is infinite.
    const uniform = factorsLike(wide, wide.shape, drawFactors(0, 2 ** -25, 1 - 2 ** -22));
    const soft = family.softmax(PERTURB.apply([wide, uniform, tau]), along).to(logits.dtype);
    if (!hard) return soft;
    const oneHot = soft.newZeros(soft.shape).scatter_(along, soft.argmax(along, { keepdim: true }), 1);
    return soft.sub(soft.detach()).add(oneHot);
  });
}

/** Options of {@link glu}. */
export interface GLUFuncOptions {
  /** The dim that is halved. Defaults to -1. */
  dim?: number;
}

/** The first half of `input` along `dim`, times the sigmoid of the second half. Throws if that size is odd. */
export function glu(input: Tensor, options?: number | FunctionalOptions<GLUFuncOptions>): Tensor {
  const given = typeof options === 'number' ? options : (readOptions('glu', options, ['dim']).dim ?? -1);
  const { shape } = checkFloating('glu', 'the input', input);
  const dim = checkDim('glu', given, shape.length);
  if (shape[dim] % 2 === 0) return gluOp([input], { dim })[0];
  throw new ShapeError(`glu: dim ${given} must have an even size, got shape ${formatShape(shape)}`);
}

/** Dropout. One seed gives the same masks on every device. With nothing to drop, each function returns its input. */
import { checkBoolean, checkNumber } from '../../arguments.js';
import { assign } from '../../autograd/writes.js';
import { ArgumentError, ShapeError } from '../../errors.js';
import { checkFloating } from '../../ops/nn/floats.js';
import { drawFactors, factorsLike, randomScale } from '../../ops/nn/random-scale.js';
import { PointwiseOp } from '../../ops/pointwise/op.js';
import { formatShape, type Shape } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import { checkTensor, type Tensor } from '../../tensor/tensor.js';
import { type FunctionalOptions, readOptions } from './options.js';

/** Options of the dropout functions. */
export interface DropoutFuncOptions {
  /** The probability of dropping, in `[0, 1]`. Defaults to 0.5. */
  p?: number;
  /** Whether to drop anything. Defaults to true, but as in PyTorch to false for the two alpha forms. */
  training?: boolean;
  /** Whether to overwrite the input and return it. Defaults to false. */
  inplace?: boolean;
}

type Options = FunctionalOptions<DropoutFuncOptions>;

/** The magnitude of SELU's lowest value, which alpha dropout drops to. */
const SATURATION = 1.7580993408473766;

const SHIFTED = /* @__PURE__ */ new PointwiseOp({
  name: 'alpha_dropout',
  takes: 'onlyFloat',
  expression: (x, factor, shift) => x.add(SATURATION).mul(factor).add(shift),
});

/** Drops the slices that the first `dims` dims select, or single elements. */
function drop(caller: string, kind: 'plain' | 'alpha', input: Tensor, options?: Options, dims?: number): Tensor {
  const given = readOptions(caller, options, ['p', 'training', 'inplace']);
  const { p = 0.5, training = kind === 'plain', inplace = false } = given;
  if (checkNumber(caller, 'p', p) < 0 || p > 1) throw new ArgumentError(`${caller}: p must be in [0, 1], got ${p}`);
  checkBoolean(caller, 'inplace', inplace);
  const { shape } = checkTensor(caller, 'the input', input);
  if (!checkBoolean(caller, 'training', training) || p === 0 || shape.includes(0)) return input;
  checkFloating(caller, 'the input', input);
  if (dims !== undefined && shape.length < dims) {
    throw new ShapeError(`${caller}: the input must have a dim of channels, got shape ${formatShape(shape)}`);
  }
  const maskShape = dims === undefined ? shape : shape.map((size, dim) => (dim < dims ? size : 1));
  const compute = kind === 'alpha' && p < 1 ? dropToSaturation : dropToZero;
  if (!inplace) return compute(input, p, maskShape);
  return temporaries(() => assign(caller, input, compute(input, p, maskShape)));
}

function dropToZero(input: Tensor, p: number, maskShape: Shape): Tensor {
  const factors = drawFactors(p, p === 1 ? 0 : 1 / (1 - p));
  if (maskShape === input.shape) return randomScale([input], factors)[0];
  return temporaries(() => input.mul(factorsLike(input, maskShape, factors)));
}

function dropToSaturation(input: Tensor, p: number, maskShape: Shape): Tensor {
  const scale = 1 / Math.sqrt((SATURATION ** 2 * p + 1) * (1 - p));
  return temporaries(() =>
    SHIFTED.apply([input, factorsLike(input, maskShape, drawFactors(p, scale)), SATURATION * scale * (p - 1)]),
  );
}

/** Zeroes each element of a floating-point tensor with probability `p`, and divides the others by `1 - p`. */
export function dropout(input: Tensor, options?: Options): Tensor {
  return drop('dropout', 'plain', input, options);
}

/** {@link dropout} of whole channels of `[N, C, L]` or `[C, L]`. */
export function dropout1d(input: Tensor, options?: Options): Tensor {
  const { shape, ndim } = checkTensor('dropout1d', 'the input', input);
  if (ndim === 2 || ndim === 3) return drop('dropout1d', 'plain', input, options, ndim - 1);
  throw new ShapeError(`dropout1d: the input must be [N, C, L] or [C, L], got ${formatShape(shape)}`);
}

/** {@link dropout} of whole channels of `[N, C, H, W]`. As in PyTorch, three dims mean `[N, C, L]`. */
export function dropout2d(input: Tensor, options?: Options): Tensor {
  return drop('dropout2d', 'plain', input, options, 2);
}

/** {@link dropout} of whole channels of `[N, C, D, H, W]` or `[C, D, H, W]`. */
export function dropout3d(input: Tensor, options?: Options): Tensor {
  return drop('dropout3d', 'plain', input, options, checkTensor('dropout3d', 'the input', input).ndim === 5 ? 2 : 1);
}

/** The dropout that goes with SELU: it keeps a mean of 0 and a variance of 1. It needs `training: true` to drop. */
export function alphaDropout(input: Tensor, options?: Options): Tensor {
  return drop('alphaDropout', 'alpha', input, options);
}

/** {@link alphaDropout} of whole channels of `[N, C, ...]`. */
export function featureAlphaDropout(input: Tensor, options?: Options): Tensor {
  return drop('featureAlphaDropout', 'alpha', input, options, 2);
}

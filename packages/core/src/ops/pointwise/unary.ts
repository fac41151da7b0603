/** Pointwise functions of one tensor. Each is also a Tensor method, with an in-place form. */
import { checkInteger, checkOptions } from '../../arguments.js';
import { sign as signOf } from '../../ir/derivative.js';
import type { Expr } from '../../ir/expr.js';
import type { Tensor } from '../../tensor/tensor.js';
import { unary, withInPlace, withNoOptions } from './forms.js';
import { PointwiseOp } from './op.js';

const one = (x: Expr) => x.like(1);
const logistic = (x: Expr) => one(x).div(x.neg().exp().add(1));
const rounding = (name: 'floor' | 'ceil' | 'trunc') =>
  unary({ name, takes: 'number', expression: (x) => (x.isFloat ? x.apply(name) : x) });

/** `-x`. */
export const neg = unary({ name: 'neg', takes: 'number', expression: (x) => x.neg() });

/** The absolute value. */
export const abs = unary({ name: 'abs', takes: 'number', expression: (x) => x.abs() });

/** -1, 0 or 1. NaN gives 0. */
export const sign = unary({ name: 'sign', takes: 'any', expression: (x) => (x.type === 'bool' ? x : signOf(x)) });

const SQUARE = new PointwiseOp({ name: 'square', takes: 'number', expression: (x) => x.mul(x) });

/** `x * x`. Bools give int64. */
export const square = withNoOptions(
  'square',
  (run) =>
    (input: Tensor): Tensor =>
      run(input, SQUARE, [input], input?.dtype === 'bool' ? 'int64' : undefined),
);

/** `1 / x`. */
export const reciprocal = unary({
  name: 'reciprocal',
  takes: 'float',
  expression: (x) => one(x).div(x),
  derivative: (grad, y) => [grad.neg().mul(y.mul(y))],
});

/** The square root. */
export const sqrt = unary({
  name: 'sqrt',
  takes: 'float',
  expression: (x) => x.sqrt(),
  derivative: (grad, y) => [grad.div(y.mul(2))],
});

/** `1 / sqrt(x)`. */
export const rsqrt = unary({
  name: 'rsqrt',
  takes: 'float',
  expression: (x) => one(x).div(x.sqrt()),
  derivative: (grad, y) => [grad.mul(-0.5).mul(y.mul(y).mul(y))],
});

/** `e` to the power `x`. */
export const exp = unary({
  name: 'exp',
  takes: 'float',
  expression: (x) => x.exp(),
  derivative: (grad, y) => [grad.mul(y)],
});

/** `exp(x) - 1`, accurate near 0. */
export const expm1 = unary({
  name: 'expm1',
  takes: 'float',
  expression: (x) => x.apply('expm1'),
  derivative: (grad, y) => [grad.mul(y.add(1))],
});

/** The natural logarithm. */
export const log = unary({ name: 'log', takes: 'float', expression: (x) => x.log() });

/** `log(1 + x)`, accurate near 0. */
export const log1p = unary({ name: 'log1p', takes: 'float', expression: (x) => x.apply('log1p') });

/** The sine, of radians. */
export const sin = unary({ name: 'sin', takes: 'float', expression: (x) => x.apply('sin') });

/** The cosine, of radians. */
export const cos = unary({ name: 'cos', takes: 'float', expression: (x) => x.apply('cos') });

/** The hyperbolic tangent. */
export const tanh = unary({
  name: 'tanh',
  takes: 'float',
  expression: (x) => x.apply('tanh'),
  derivative: (grad, y) => [grad.mul(one(y).sub(y.mul(y)))],
});

/** The error function. */
export const erf = unary({ name: 'erf', takes: 'float', expression: (x) => x.apply('erf') });

/** `1 / (1 + exp(-x))`. */
export const sigmoid = unary({
  name: 'sigmoid',
  takes: 'float',
  expression: logistic,
  derivative: (grad, y) => [grad.mul(one(y).sub(y)).mul(y)],
});

/** `max(x, 0)`. NaN stays NaN. */
export const relu = unary({
  name: 'relu',
  takes: 'number',
  expression: (x) => x.lt(0).select(0, x),
  derivative: (grad, y) => [y.le(0).select(0, grad)],
});

/** Rounds down. */
export const floor = rounding('floor');

/** Rounds up. */
export const ceil = rounding('ceil');

const ROUND = new PointwiseOp({
  name: 'round',
  takes: 'number',
  expression: (x) => (x.isFloat ? x.apply('round') : x),
});
const roundScaled = (name: string, expression: (x: Expr, scale: Expr) => Expr) =>
  new PointwiseOp({ name, takes: 'onlyFloat', expression }, 'round');
const ROUND_FINE = roundScaled('round_fine', (x, scale) => x.mul(scale).apply('round').div(scale));
const ROUND_COARSE = roundScaled('round_coarse', (x, scale) => x.div(scale).apply('round').mul(scale));

/** Rounds to the nearest integer, and ties to the even one. A float can keep `decimals` places, which may be negative. */
export const round = withInPlace((run) => (input: Tensor, options?: { decimals?: number }): Tensor => {
  const decimals = checkInteger('round', 'decimals', checkOptions('round', options, ['decimals']).decimals ?? 0);
  if (decimals === 0) return run(input, ROUND, [input]);
  return run(input, decimals > 0 ? ROUND_FINE : ROUND_COARSE, [input, 10 ** Math.abs(decimals)]);
});

/** Rounds toward zero. */
export const trunc = rounding('trunc');

/** True where the element is zero. */
export const logicalNot = unary({
  name: 'logical_not',
  takes: 'any',
  predicate: true,
  expression: (x) => x.cast('bool').not(),
});

/** Flips the bits of an integer, or negates a bool. */
export const bitwiseNot = unary({ name: 'bitwise_not', takes: 'bits', expression: (x) => x.not() });

/** True where the element is NaN. */
export const isnan = unary({ name: 'isnan', takes: 'any', predicate: true, expression: (x) => x.isNaN() });

/** True where the element is an infinity of either sign. */
export const isinf = unary({
  name: 'isinf',
  takes: 'any',
  predicate: true,
  expression: (x) => (x.isFloat ? x.abs().eq(Infinity) : x.ne(x)),
});

/** True where the element is neither NaN nor an infinity. */
export const isfinite = unary({
  name: 'isfinite',
  takes: 'any',
  predicate: true,
  expression: (x) => (x.isFloat ? x.abs().lt(Infinity) : x.eq(x)),
});

/** Pointwise functions of several operands, which broadcast. Each is also a Tensor method, with an in-place form. */
import { checkChoice, checkNumber, checkOptions, gatherArguments, type InOrder } from '../../arguments.js';
import { ArgumentError, DTypeError, ShapeError } from '../../errors.js';
import type { Expr } from '../../ir/expr.js';
import { isFloating, type Scalar } from '../../tensor/dtype.js';
import { formatShape } from '../../tensor/layout.js';
import type { Operand } from '../../tensor/promotion.js';
import { temporaries } from '../../tensor/scope.js';
import { checkTensor, Tensor } from '../../tensor/tensor.js';
import { checkNone } from '../check-range.js';
import { checkFits } from '../scalars.js';
import { binary, type Run, withInPlace, withNoOptions } from './forms.js';
import { PointwiseOp, type PointwiseRecord } from './op.js';

type Formula = PointwiseRecord['expression'];

const op = (name: string, takes: PointwiseRecord['takes'], expression: Formula, caller?: string) =>
  new PointwiseOp({ name, takes, expression }, caller);
const wrapping = (name: string, takes: PointwiseRecord['takes'], expression: Formula) =>
  binary({ name, takes, wraps: true, expression });
const predicate = (name: string, expression: Formula) => binary({ name, takes: 'any', predicate: true, expression });

function scaled(name: 'add' | 'sub', takes: PointwiseRecord['takes']) {
  const plain = new PointwiseOp({ name, takes, wraps: true, expression: (a, b) => a[name](b) });
  const withAlpha = new PointwiseOp(
    { name: `${name}_alpha`, takes, wraps: true, expression: (a, b, alpha) => a[name](b.mul(alpha)) },
    name,
  );
  return withInPlace((run) => (input: Operand, other: Operand, options?: { alpha?: number | boolean }): Tensor => {
    const { alpha } = checkOptions(name, options, ['alpha']);
    if (alpha === undefined) return run(input, plain, [input, other]);
    const { dtype } = plain.bind(name, [input, other]);
    if (dtype !== 'bool' || typeof alpha !== 'boolean') checkNumber(name, 'alpha', alpha);
    if (!isFloating(dtype) && !Number.isInteger(Number(alpha)))
      throw new DTypeError(`${name}: alpha must be whole for ${dtype} operands, got ${alpha}`);
    return run(input, withAlpha, [input, other, alpha], dtype);
  });
}

/** `input + alpha * other`. `alpha` defaults to 1. */
export const add = scaled('add', 'any');

/** `input - alpha * other`. `alpha` defaults to 1. */
export const sub = scaled('sub', 'number');

/** `input * other`. */
export const mul = wrapping('mul', 'any', (a, b) => a.mul(b));

/** Where the truncated remainder is on the other side of zero from the divisor. */
const overshoots = (rest: Expr, divisor: Expr) => rest.ne(0).and(rest.lt(0).ne(divisor.lt(0)));

function floorQuotient(a: Expr, b: Expr): Expr {
  const rest = a.with('rem', b);
  const quotient = a.sub(rest).div(b);
  const floored = overshoots(rest, b).select(quotient.sub(1), quotient);
  return a.isFloat ? b.eq(0).select(a.div(b), floored.apply('round')) : floored;
}

const flat = () => [];
const DIVISIONS = {
  true: op('div', 'float', (a, b) => a.div(b)),
  trunc: op('div_trunc', 'number', (a, b) => (a.isFloat ? a.div(b).apply('trunc') : a.div(b)), 'div'),
  floor: new PointwiseOp({ name: 'div_floor', takes: 'number', expression: floorQuotient, derivative: flat }, 'div'),
};

/** Runs a division that stays in the operands' dtype, where an integer divisor must not be zero. */
function divide(run: Run, division: PointwiseOp, input: Operand, other: Operand): Tensor {
  const { caller } = division;
  const { dtype } = division.bind(caller, [input, other]);
  if (isFloating(dtype)) return run(input, division, [input, other]);
  const fault = () => new ArgumentError(`${caller}: integer division by zero`);
  if (!(other instanceof Tensor)) {
    if (Number(other) === 0) throw fault();
    return run(input, division, [input, other]);
  }
  return temporaries(() => {
    const zeros = checkNone(other.to(dtype).eq(0), fault);
    return run(input, division, [input, other.add(zeros.to(other.dtype))]);
  });
}

/** `input / other`, as a float. With a `roundingMode` the quotient is rounded, and integers stay integers. */
export const div = withInPlace(
  (run) =>
    (input: Operand, other: Operand, options?: { roundingMode?: 'trunc' | 'floor' }): Tensor => {
      const { roundingMode } = checkOptions('div', options, ['roundingMode']);
      if (roundingMode === undefined) return run(input, DIVISIONS.true, [input, other]);
      return divide(run, DIVISIONS[checkChoice('div', 'roundingMode', roundingMode, ['trunc', 'floor'])], input, other);
    },
);

/** `input / other` rounded down, like Python's `//`. Integers stay integers. */
export const floorDivide = withNoOptions(
  'floorDivide',
  (run) =>
    (input: Operand, other: Operand): Tensor =>
      divide(run, DIVISIONS.floor, input, other),
);

const FMOD = op('fmod', 'number', (a, b) => a.with('rem', b));
const REMAINDER = op('remainder', 'number', (a, b) => {
  const rest = a.with('rem', b);
  return overshoots(rest, b).select(rest.add(b), rest);
});

/** The remainder with the sign of `input`, like JS's `%`. */
export const fmod = withNoOptions(
  'fmod',
  (run) =>
    (input: Operand, other: Operand): Tensor =>
      divide(run, FMOD, input, other),
);

/** The remainder with the sign of `other`, like Python's `%`. */
export const remainder = withNoOptions(
  'remainder',
  (run) =>
    (input: Operand, other: Operand): Tensor =>
      divide(run, REMAINDER, input, other),
);

const POW = op('pow', 'number', (a, b) => a.with('pow', b));
const FIXED_POWERS = new Map<Operand, PointwiseOp>([
  [2, op('pow_2', 'number', (a) => a.mul(a), 'pow')],
  [3, op('pow_3', 'number', (a) => a.mul(a).mul(a), 'pow')],
  [0.5, op('pow_half', 'number', (a) => a.sqrt(), 'pow')],
  [-0.5, op('pow_minus_half', 'number', (a) => a.like(1).div(a.sqrt()), 'pow')],
  [-1, op('pow_minus_1', 'number', (a) => a.like(1).div(a), 'pow')],
]);

/** `input` to the power `exponent`. An integer tensor cannot be raised to a negative whole number. */
export const pow = withNoOptions('pow', (run) => (input: Operand, exponent: Operand): Tensor => {
  if (!(exponent instanceof Tensor) && Number(exponent) < 0 && !isFloating(POW.bind('pow', [input, exponent]).dtype)) {
    throw new DTypeError(`pow: an integer cannot be raised to the negative power ${exponent}`);
  }
  return run(input, FIXED_POWERS.get(exponent) ?? POW, [input, exponent]);
});

/** The larger of each pair. NaN wins. */
export const maximum = binary({ name: 'maximum', takes: 'any', expression: (a, b) => a.max(b) });

/** The smaller of each pair. NaN wins. */
export const minimum = binary({ name: 'minimum', takes: 'any', expression: (a, b) => a.min(b) });

/** The logistic function, written so that neither it nor its derivatives overflow. */
function share(lead: Expr): Expr {
  const ahead = lead.ge(0);
  const ratio = ahead.select(lead.neg(), lead).exp();
  return ahead.select(1, ratio).div(ratio.add(1));
}

/** `log(exp(input) + exp(other))`, without overflow. */
export const logaddexp = binary({
  name: 'logaddexp',
  takes: 'onlyFloat',
  expression: (a, b) => a.eq(b).select(a.add(Math.LN2), a.max(b).add(a.sub(b).abs().neg().exp().apply('log1p'))),
  derivative: (grad, _y, a, b) => [grad.mul(share(a.sub(b))), grad.mul(share(b.sub(a)))],
});

const CLAMP_MIN = new PointwiseOp(
  {
    name: 'clamp_min',
    takes: 'any',
    expression: (x, low) => x.max(low),
    derivative: (grad, _y, x, low) => [x.ge(low).select(grad, 0), x.lt(low).select(grad, 0)],
  },
  'clamp',
);
const CLAMP_MAX = new PointwiseOp(
  {
    name: 'clamp_max',
    takes: 'any',
    expression: (x, high) => x.min(high),
    derivative: (grad, _y, x, high) => [x.le(high).select(grad, 0), x.gt(high).select(grad, 0)],
  },
  'clamp',
);
const CLAMP = new PointwiseOp({
  name: 'clamp',
  takes: 'number',
  expression: (x, low, high) => x.max(low).min(high),
  derivative: (grad, _y, x, low, high) => [
    x.ge(low).and(x.le(high)).select(grad, 0),
    x.lt(low).and(low.lt(high)).select(grad, 0),
    x.gt(high).or(high.lt(low)).select(grad, 0),
  ],
});

type Bounds = InOrder<[min: Operand | undefined, max: Operand | undefined], { min?: Operand; max?: Operand }>;

/** Limits each element to `[min, max]`, given by name or in that order. At least one of the two is required. */
export const clamp = withInPlace((run) => (input: Tensor, ...bounds: Bounds): Tensor => {
  const { min, max } = gatherArguments<{ min: Operand; max: Operand }>('clamp', bounds, ['min', 'max']);
  if (min !== undefined)
    return max === undefined ? run(input, CLAMP_MIN, [input, min]) : run(input, CLAMP, [input, min, max]);
  if (max !== undefined) return run(input, CLAMP_MAX, [input, max]);
  throw new ArgumentError('clamp: give min, max or both');
});

/** The same as `clamp`. */
export const clip = clamp;

/** Raises each element to at least `min`. */
export const clampMin = withNoOptions(
  'clampMin',
  (run) =>
    (input: Tensor, min: Operand): Tensor =>
      run(input, CLAMP_MIN, [input, min]),
);

/** Lowers each element to at most `max`. */
export const clampMax = withNoOptions(
  'clampMax',
  (run) =>
    (input: Tensor, max: Operand): Tensor =>
      run(input, CLAMP_MAX, [input, max]),
);

const MASKED_FILL = new PointwiseOp({
  name: 'masked_fill',
  takes: 'any',
  masks: 1,
  expression: (mask, x, value) => mask.select(value, x),
});

/** `value` where the bool `mask` is true, and `input` elsewhere. The dtype stays that of `input`. */
export const maskedFill = withNoOptions(
  'maskedFill',
  (run) =>
    (input: Tensor, mask: Tensor, value: Scalar | Tensor): Tensor => {
      const { dtype } = checkTensor('maskedFill', 'the input', input);
      if (!(value instanceof Tensor)) checkFits('maskedFill', value, dtype);
      else if (value.ndim > 0)
        throw new ShapeError(`maskedFill: the value must be 0-d, got shape ${formatShape(value.shape)}`);
      return run(input, MASKED_FILL, [mask, input, value], dtype);
    },
);

/** `input == other`. */
export const eq = predicate('eq', (a, b) => a.eq(b));

/** `input != other`. */
export const ne = predicate('ne', (a, b) => a.ne(b));

/** `input < other`. */
export const lt = predicate('lt', (a, b) => a.lt(b));

/** `input <= other`. */
export const le = predicate('le', (a, b) => a.le(b));

/** `input > other`. */
export const gt = predicate('gt', (a, b) => a.gt(b));

/** `input >= other`. */
export const ge = predicate('ge', (a, b) => a.ge(b));

/** True where both are non-zero. */
export const logicalAnd = predicate('logical_and', (a, b) => a.cast('bool').and(b.cast('bool')));

/** True where either is non-zero. */
export const logicalOr = predicate('logical_or', (a, b) => a.cast('bool').or(b.cast('bool')));

/** True where exactly one is non-zero. */
export const logicalXor = predicate('logical_xor', (a, b) => a.cast('bool').xor(b.cast('bool')));

/** Bitwise AND of integers or bools. */
export const bitwiseAnd = wrapping('bitwise_and', 'bits', (a, b) => a.and(b));

/** Bitwise OR of integers or bools. */
export const bitwiseOr = wrapping('bitwise_or', 'bits', (a, b) => a.or(b));

/** Bitwise XOR of integers or bools. */
export const bitwiseXor = wrapping('bitwise_xor', 'bits', (a, b) => a.xor(b));

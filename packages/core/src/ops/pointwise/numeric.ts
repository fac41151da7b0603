/** Pointwise functions of how numbers are represented: signs, bits, fractions and values that are not finite. */
import { checkNumber, gatherArguments, type InOrder } from '../../arguments.js';
import { DTypeError } from '../../errors.js';
import { isNegative, signedLike } from '../../ir/elementary.js';
import type { Expr } from '../../ir/expr.js';
import { isFloating } from '../../tensor/dtype.js';
import type { Operand } from '../../tensor/promotion.js';
import { checkTensor, type Tensor } from '../../tensor/tensor.js';
import { finfo } from '../limits.js';
import { binary, unary, withInPlace, withNoOptions } from './forms.js';
import { identity, PointwiseOp } from './op.js';

/** `x - trunc(x)`, for floats. */
export const frac = unary({ name: 'frac', takes: 'onlyFloat', expression: (x) => x.sub(x.apply('trunc')) });

/** True where the element is negative or -0. NaN gives false. */
export const signbit = unary({ name: 'signbit', takes: 'any', predicate: true, expression: isNegative });

const isInfinity = (name: string, value: number) =>
  unary({ name, takes: 'any', predicate: true, expression: (x) => (x.isFloat ? x.eq(value) : x.ne(x)) });

/** True where the element is `Infinity`. */
export const isposinf = isInfinity('isposinf', Infinity);

/** True where the element is `-Infinity`. */
export const isneginf = isInfinity('isneginf', -Infinity);

/** The size of `input` with the sign of `other`, as a float. NaN counts as positive. */
export const copysign = binary({ name: 'copysign', takes: 'float', expression: (a, b) => signedLike(b, a.abs()) });

function skippingNaN(name: string, wins: (a: Expr, b: Expr) => Expr) {
  return binary({ name, takes: 'any', expression: (a, b) => wins(a, b).or(b.isNaN()).select(a, b) });
}

/** The larger of each pair. NaN loses. */
export const fmax = skippingNaN('fmax', (a, b) => a.ge(b));

/** The smaller of each pair. NaN loses. */
export const fmin = skippingNaN('fmin', (a, b) => a.le(b));

const NAN_TO_NUM = new PointwiseOp({
  name: 'nan_to_num',
  takes: 'onlyFloat',
  expression: (x, nan, high, low) => x.isNaN().select(nan, x.eq(Infinity).select(high, x.eq(-Infinity).select(low, x))),
});

/** What `nanToNum` puts in place of the values that are not finite. */
interface Replacements {
  /** Defaults to 0. */
  nan?: number;
  /** Defaults to the largest finite value of the dtype. */
  posinf?: number;
  /** Defaults to the smallest finite value of the dtype. */
  neginf?: number;
}

/** Replaces NaN and the infinities with numbers. */
export const nanToNum = withInPlace(
  (run) =>
    (input: Tensor, ...args: InOrder<[nan: number, posinf: number, neginf: number], Replacements>): Tensor => {
      const { dtype } = checkTensor('nanToNum', 'the input', input);
      const names = ['nan', 'posinf', 'neginf'] as const;
      const given = gatherArguments<Replacements>('nanToNum', args, names);
      if (!isFloating(dtype)) return run(input, identity, [input]);
      const values = [0, finfo(dtype).max, finfo(dtype).min].map((fallback, i) => given[names[i]] ?? fallback);
      for (const [i, value] of values.entries()) if (!Number.isNaN(value)) checkNumber('nanToNum', names[i], value);
      return run(input, NAN_TO_NUM, [input, ...values]);
    },
);

/** Shifts are written with powers of two. A count is `past` the width if it moves out every bit but the `spare` ones. */
function shift(name: string, spare: number, move: (value: Expr, power: Expr, past: Expr) => Expr) {
  const op = new PointwiseOp({
    name,
    takes: 'bits',
    wraps: true,
    expression(value, count) {
      const past = count.lt(0).or(count.ge((value.type === 'int64' ? 64 : 32) - spare));
      return move(value, value.like(2).with('pow', past.select(0, count)), past);
    },
  });
  return withNoOptions(op.caller, (run) => (input: Operand, other: Operand): Tensor => {
    if (op.bind(op.caller, [input, other]).dtype !== 'bool') return run(input, op, [input, other]);
    throw new DTypeError(`${op.caller}: expected integer operands, got bool`);
  });
}

/** `input << other` for integers. A count that is negative or past the width gives 0. */
export const bitwiseLeftShift = shift('bitwise_left_shift', 0, (value, power, past) =>
  past.select(0, value.mul(power)),
);

/** `input >> other` for integers, which keeps the sign. A count that is negative or past the width gives 0 or -1. */
export const bitwiseRightShift = shift('bitwise_right_shift', 1, (value, power, past) => {
  const negative = value.lt(0);
  const shifted = past.select(0, negative.select(value.not(), value).div(power));
  return negative.select(shifted.not(), shifted);
});

/** Pointwise functions of three operands, which broadcast. Each is also a Tensor method, with an in-place form. */
import { checkNumber, checkOptions } from '../../arguments.js';
import { DTypeError } from '../../errors.js';
import type { Expr } from '../../ir/expr.js';
import { isFloating } from '../../tensor/dtype.js';
import { checkTensor, type Tensor } from '../../tensor/tensor.js';
import { withInPlace, withNoOptions } from './forms.js';
import { PointwiseOp } from './op.js';

function accumulating(name: 'addcmul' | 'addcdiv', combine: (scaled: Expr, b: Expr) => Expr) {
  const op = new PointwiseOp({
    name,
    takes: 'number',
    expression: (x, a, b, value) => x.add(combine(value.mul(a), b)),
  });
  return withInPlace(
    (run) =>
      (input: Tensor, tensor1: Tensor, tensor2: Tensor, options?: { value?: number }): Tensor => {
        const value = checkNumber(name, 'value', checkOptions(name, options, ['value']).value ?? 1);
        const operands = [input, tensor1, tensor2].map((operand) => checkTensor(name, 'an operand', operand));
        const { dtype } = op.bind(name, operands);
        if (name === 'addcdiv' && !isFloating(tensor1.dtype) && !isFloating(tensor2.dtype)) {
          throw new DTypeError(`addcdiv: cannot divide ${tensor1.dtype} by ${tensor2.dtype}. Use add() and div()`);
        }
        return run(input, op, [...operands, value], dtype);
      },
  );
}

/** `input + value * tensor1 * tensor2`. `value` defaults to 1. */
export const addcmul = accumulating('addcmul', (scaled, b) => scaled.mul(b));

/** `input + value * tensor1 / tensor2`, where one of the last two is floating-point. `value` defaults to 1. */
export const addcdiv = accumulating('addcdiv', (scaled, b) => scaled.div(b));

// Measuring from the nearer end makes the weights 0 and 1 exact.
const LERP = new PointwiseOp({
  name: 'lerp',
  takes: 'onlyFloat',
  expression(start, end, weight) {
    const early = weight.abs().lt(0.5);
    return early.select(start, end).add(early.select(weight, weight.sub(1)).mul(end.sub(start)));
  },
  derivative: (grad, _y, start, end, weight) => [
    grad.mul(weight.like(1).sub(weight)),
    grad.mul(weight),
    grad.mul(end.sub(start)),
  ],
});

/** `input + weight * (end - input)`, in floating point. */
export const lerp = withNoOptions('lerp', (run) => (input: Tensor, end: Tensor, weight: Tensor | number): Tensor => {
  return run(input, LERP, [checkTensor('lerp', 'the input', input), checkTensor('lerp', 'end', end), weight]);
});

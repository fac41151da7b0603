/** Turns pointwise ops into public functions, each with an in-place twin that `methods.ts` installs. */

import { checkNoOptions, checkOptions } from '../../arguments.js';
import type { Expr } from '../../ir/expr.js';
import type { DType } from '../../tensor/dtype.js';
import type { Operand } from '../../tensor/promotion.js';
import type { Tensor } from '../../tensor/tensor.js';
import { PointwiseOp, type PointwiseRecord } from './op.js';

/** Runs `op` on `operands`. The in-place form writes to `self`. */
export type Run = (self: Operand, op: PointwiseOp, operands: readonly Operand[], forced?: DType) => Tensor;

/** The in-place twin of each pointwise function. */
export const inPlaceForms = new WeakMap<object, object>();

/** Builds a function and its in-place twin from one body, which handles the arguments and then calls `run`. */
export function withInPlace<F extends (...args: never) => Tensor>(body: (run: Run) => F): F {
  const fn = body((_self, op, operands, forced) => op.apply(operands, forced));
  inPlaceForms.set(
    fn,
    body((self, op, operands, forced) => op.applyTo(self as Tensor, operands, forced)),
  );
  return fn;
}

/** Like {@link withInPlace}, for a function that takes just the operands that its body names. */
export function withNoOptions<F extends (...args: never) => Tensor>(caller: string, body: (run: Run) => F): F {
  return withInPlace((run) => {
    const fn = body(run);
    const count = fn.length;
    return ((...args: unknown[]) => {
      checkNoOptions(caller, args, count);
      return fn(...(args as never));
    }) as unknown as F;
  });
}

/** A function of one tensor. */
export function unary(record: PointwiseRecord): (input: Tensor) => Tensor {
  const op = new PointwiseOp(record);
  return withInPlace(
    (run) =>
      function apply(input: Tensor) {
        checkNoOptions(op.caller, arguments, 1);
        return run(input, op, [input]);
      },
  );
}

/** A function of two operands that broadcast, of which one may be a number. */
export function binary(record: PointwiseRecord): (input: Operand, other: Operand) => Tensor {
  const op = new PointwiseOp(record);
  return withInPlace((run) => (input: Operand, other: Operand, options?: object) => {
    checkOptions(op.caller, options, []);
    return run(input, op, [input, other]);
  });
}

/** A real function of one tensor, given its `slope` at `x`, where its value is `y`. */
export function smooth(
  name: string,
  expression: (x: Expr) => Expr,
  slope: (x: Expr, y: Expr) => Expr,
): (input: Tensor) => Tensor {
  return unary({ name, takes: 'float', expression, derivative: (grad, y, x) => [grad.mul(slope(x, y))] });
}

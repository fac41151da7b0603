/** The gradients of a pointwise op. Each is a pointwise op itself, so it can be differentiated in turn. */
import { differentiate } from '../../ir/derivative.js';
import { Expr, linearize } from '../../ir/expr.js';
import type { DType } from '../../tensor/dtype.js';
import type { Operand } from '../../tensor/promotion.js';
import { Tensor } from '../../tensor/tensor.js';
import type { PointwiseOp, PointwiseRecord } from './op.js';

/** The gradient of one operand, as an op on the `reads` of `[...operands, grad, result]`. With no op it is `grad`. */
export interface Gradient {
  readonly op: PointwiseOp | undefined;
  readonly reads: readonly number[];
}

/** Works out the gradient of one of the `count` operands of `record`. `define` makes an op from a record. */
export function deriveGradient(
  { name, expression, derivative, masks = 0 }: PointwiseRecord,
  operand: number,
  count: number,
  define: (record: PointwiseRecord) => PointwiseOp,
): Gradient {
  const formula = (values: Expr[]): Expr => {
    const [operands, grad] = [values.slice(0, count), values[count]];
    if (derivative) return derivative(grad, values[count + 1], ...operands)[operand] ?? grad.like(0);
    return differentiate(expression(...operands), operands[operand], grad);
  };
  const placeholders = (like: Expr) =>
    Array.from({ length: count + 2 }, (_, i) => new Expr('input', i < masks ? 'bool' : like.type));
  const probe = placeholders(new Expr('input', 'float32'));
  const body = formula(probe);
  if (body === probe[count]) return { op: undefined, reads: [count] };
  const mentioned = linearize([body]);
  const reads = probe.flatMap((value, i) => (i === count || mentioned.includes(value) ? [i] : []));
  const op = define({
    name: `${name}_backward_${operand}`,
    takes: 'onlyFloat',
    masks: reads.filter((position) => position < masks).length,
    expression: (...given) =>
      formula(placeholders(given[reads.indexOf(count)]).map((unread, i) => given[reads.indexOf(i)] ?? unread)),
  });
  return { op, reads };
}

/** A number, or the way to get a saved tensor back, at each position of `[...operands, grad, result]` that is read. */
type SavedOperands = (Operand | (() => Tensor))[];

/** Saves just the values that `gradients` read. */
export function saveOperands(
  gradients: readonly (Gradient | undefined)[],
  operands: readonly Operand[],
  result: Tensor | undefined,
  save: (tensor: Tensor) => () => Tensor,
): SavedOperands {
  const saved: SavedOperands = [];
  for (const gradient of gradients) {
    for (const position of gradient?.reads ?? []) {
      if (position === operands.length) continue;
      const value = position < operands.length ? operands[position] : (result as Tensor);
      saved[position] ??= value instanceof Tensor ? save(value) : value;
    }
  }
  return saved;
}

/** Stands apart so that the closure holds no tensor but the saved ones. */
export function backwardOf(
  gradients: readonly (Gradient | undefined)[],
  saved: SavedOperands,
  gradPosition: number,
  dtype: DType,
): (grad: Tensor) => (Tensor | undefined)[] {
  return (grad) =>
    gradients.map((gradient) => {
      if (!gradient?.op) return gradient && grad;
      const operands = gradient.reads.map((position) => {
        const value = position === gradPosition ? grad : saved[position];
        return typeof value === 'function' ? value() : value;
      });
      return gradient.op.apply(operands, dtype);
    });
}

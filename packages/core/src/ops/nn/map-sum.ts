/** Losses that are a pointwise formula and then a sum, with one kernel in each direction. */
import type { Backward, Recorded } from '../../autograd/graph.js';
import { defineFused } from '../../backend/dispatch.js';
import type { Reduction } from '../../backend/kernels.js';
import { runMap } from '../../backend/map.js';
import { DTypeError, ShapeError } from '../../errors.js';
import { computeType, type Expr } from '../../ir/expr.js';
import { allocate } from '../../tensor/allocate.js';
import { isFloating } from '../../tensor/dtype.js';
import { formatShape, numel, sameShape } from '../../tensor/layout.js';
import type { Operand } from '../../tensor/promotion.js';
import type { Tensor } from '../../tensor/tensor.js';
import { PointwiseOp } from '../pointwise/op.js';
import { widen } from './floats.js';

/** The sum of a program over its inputs. A program has no derivative, so this serves the lowerings of other ops. */
export const mapSumOp = /* @__PURE__ */ defineFused({
  name: 'map_sum',
  infer(inputs, { program: { name, outputs } }) {
    if (outputs.length !== 1 || !isFloating(outputs[0])) {
      throw new DTypeError(`mapSum: ${name} must have one floating-point output, got [${outputs.join(', ')}]`);
    }
    if (inputs.every(({ shape }) => sameShape(shape, inputs[0].shape))) return [{ shape: [], dtype: outputs[0] }];
    const shapes = inputs.map(({ shape }) => formatShape(shape)).join(' and ');
    throw new ShapeError(`mapSum: the inputs of ${name} must have one shape, got ${shapes}`);
  },
  lower(inputs, { program, scalars, divisor }, [{ dtype }]) {
    const values = allocate('mapSum', inputs[0].storage.device, dtype, inputs[0].shape);
    runMap(program, inputs, scalars, [values]);
    return [widen(values).sum().div_(divisor).to(dtype)];
  },
  derivative: 'none',
});

/** The loss of one element. */
export interface ElementLossRecord {
  /** The ATen name. */
  readonly name: string;
  expression(...inputs: Expr[]): Expr;
  /** The gradient of each input, in order. */
  derivative(grad: Expr, ...inputs: Expr[]): (Expr | undefined)[];
}

/** The lowering and derivative of an elementwise loss. Its inputs have one shape, and the first gives the dtype. */
export class ElementLoss {
  private readonly plain: PointwiseOp;
  /** Takes a scale after the inputs, so that the gradients of a mean need no kernel of their own for it. */
  private readonly scaled: PointwiseOp;

  constructor({ name, expression, derivative }: ElementLossRecord) {
    this.plain = new PointwiseOp({ name, takes: 'onlyFloat', expression });
    this.scaled = new PointwiseOp({
      name,
      takes: 'onlyFloat',
      expression: (...values) => expression(...values.slice(0, -1)).mul(values[values.length - 1]),
      derivative: (grad, _result, ...values) => derivative(grad.mul(values[values.length - 1]), ...values.slice(0, -1)),
    });
  }

  /** The first operand is a tensor. */
  lower(operands: readonly Operand[], reduction: Reduction): Tensor {
    const first = operands[0] as Tensor;
    const { dtype } = first;
    if (reduction === 'none') return this.plain.apply(operands, dtype);
    const program = this.plain.program(operands, dtype, computeType(dtype));
    const { tensors, scalars } = this.plain.bind(this.plain.caller, operands, dtype);
    return mapSumOp(tensors, { program, scalars, divisor: reduction === 'mean' ? first.numel() : 1 })[0].to(dtype);
  }

  derivative(
    { inputs, needs, save }: Pick<Recorded<readonly Operand[], unknown>, 'inputs' | 'needs' | 'save'>,
    reduction: Reduction,
  ): Backward {
    const { dtype, shape } = inputs[0] as Tensor;
    const scale = reduction === 'mean' ? 1 / numel(shape) : 1;
    return spread(this.scaled.prepareBackward([...inputs, scale], dtype, needs, save), shape);
  }
}

/** Stands apart so that the closure holds no tensor but the saved ones. */
function spread(gradients: Backward, shape: readonly number[]): Backward {
  return (grad) => gradients(grad.expand(shape));
}

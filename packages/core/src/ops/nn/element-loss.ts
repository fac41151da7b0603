/** Makes a pair of fused ops from the formula of one element's loss. */
import { defineOp, type Op } from '../../backend/dispatch.js';
import type { Reduction } from '../../backend/kernels.js';
import { runMap } from '../../backend/map.js';
import type { ElementLossAttrs, ElementLossName } from '../../backend/signatures/loss.js';
import { type Expr, elementIndex } from '../../ir/expr.js';
import { allocate } from '../../tensor/allocate.js';
import type { Tensor } from '../../tensor/tensor.js';
import { gatherOp } from '../gather-op.js';
import { PointwiseOp } from '../pointwise/op.js';
import { runReduce } from '../reduce-op.js';
import { ElementLoss, type ElementLossRecord } from './map-sum.js';

type Inputs = readonly (Tensor | undefined)[];

/** The values that a loss refuses. */
interface Domain {
  /** The positions of the inputs that `excludes` gets. */
  readonly inputs: readonly number[];
  excludes(...values: Expr[]): Expr;
  fault(position: number): Error;
}

/** The formulas get the inputs, with 1 for a missing one, and then the scalars. */
interface FusedLossRecord extends ElementLossRecord {
  readonly name: ElementLossName;
  readonly domain?: Domain;
}

/** A loss of inputs that have one shape and one floating-point dtype. */
export type ElementLossOp = Op<Inputs, ElementLossAttrs>;

const SIGN_BIT = -(2 ** 31);

/**
 * Makes a function that copies a loss through a gather, whose index is out of range if an element is outside the domain.
 * That index also holds the position of the first such element, so nothing has to be read here.
 */
function guard(name: string, domain: Domain): (loss: Tensor, inputs: Inputs) => Tensor {
  const marking = new PointwiseOp({
    name: `${name}_domain`,
    takes: 'onlyFloat',
    expression: (...values) => domain.excludes(...values).select(elementIndex().or(SIGN_BIT), 0),
  });
  const attrs = { dim: 0, fault: (mark: number) => domain.fault(mark - SIGN_BIT) };
  return (loss, inputs) => {
    const checked = domain.inputs.map((position) => inputs[position] as Tensor);
    const [{ dtype, shape, storage }] = checked;
    if (shape.includes(0)) return loss;
    const marks = allocate(name, storage.device, 'int32', shape);
    runMap(marking.program(checked, dtype, 'int32'), checked, [], [marks]);
    const row = loss.reshape([1, -1]);
    const index = runReduce('min', marks, [...shape.keys()], []).expand(row.shape);
    return gatherOp([row, index], attrs)[0].view(loss.shape);
  };
}

const operandsOf = (inputs: Inputs, { scalars }: ElementLossAttrs) => [
  ...inputs.map((input) => input ?? 1),
  ...scalars,
];

/** Defines the op `name` and its backward op. */
export function defineElementLoss(record: FusedLossRecord): ElementLossOp {
  const { name, domain } = record;
  const formula = new ElementLoss(record);
  const guarded = domain && guard(name, domain);

  const backward = defineOp<Inputs, ElementLossAttrs & { readonly operand: number }>({
    name: `${name}_backward`,
    infer: (inputs) => [{ shape: (inputs[1] as Tensor).shape, dtype: (inputs[1] as Tensor).dtype }],
    lower([grad, ...inputs], attrs) {
      const needs = inputs.map((_, position) => position === attrs.operand);
      const call = { inputs: operandsOf(inputs, attrs), needs, save: (tensor: Tensor) => () => tensor };
      return [formula.derivative(call, attrs.reduction)(grad as Tensor)[attrs.operand] as Tensor];
    },
    derivative: 'lowering',
  });

  return defineOp<Inputs, ElementLossAttrs>({
    name,
    infer(inputs, { reduction }) {
      const { shape, dtype } = inputs[0] as Tensor;
      return [{ shape: reduction === 'none' ? shape : [], dtype }];
    },
    lower(inputs, attrs) {
      const loss = formula.lower(operandsOf(inputs, attrs), attrs.reduction);
      return [guarded ? guarded(loss, inputs) : loss];
    },
    derivative({ inputs, attrs: { reduction, scalars }, needs, save }) {
      const saved = inputs.map((input) => input && save(input));
      return (grad) => {
        const operands = [grad, ...saved.map((input) => input?.())];
        return needs.map((need, operand) =>
          need ? backward(operands, { reduction, scalars, operand })[0] : undefined,
        );
      };
    },
  });
}

/** The losses themselves, their mean or their sum. */
export function reduceLosses(losses: Tensor, reduction: Reduction): Tensor {
  return reduction === 'none' ? losses : reduction === 'mean' ? losses.mean() : losses.sum();
}

import { category, type DType, promoteTypes, type Scalar, scalarDType } from './dtype.js';
import { Tensor } from './tensor.js';

/** A tensor, or a JS value that stands for one with a single element. */
export type Operand = Tensor | Scalar;

function overrule(strong: DType | undefined, weak: DType | undefined): DType | undefined {
  return strong === undefined || (weak !== undefined && category(weak) > category(strong)) ? weak : strong;
}

/**
 * The dtype that operands from position `from` on promote to. As in PyTorch, a 0-d tensor counts only if it is of a
 * higher category than every tensor with dimensions, and a JS value only if it is higher than every tensor.
 */
export function commonDType(operands: readonly Operand[], from = 0): DType {
  let dimensioned: DType | undefined;
  let zeroDim: DType | undefined;
  let scalar: DType | undefined;
  for (let i = from; i < operands.length; i++) {
    const operand = operands[i];
    if (!(operand instanceof Tensor)) scalar = overrule(scalar, scalarDType(operand));
    else if (operand.shape.length === 0) zeroDim = promoteTypes(zeroDim ?? operand.dtype, operand.dtype);
    else dimensioned = promoteTypes(dimensioned ?? operand.dtype, operand.dtype);
  }
  return overrule(dimensioned, overrule(zeroDim, scalar)) as DType;
}

import type { Operand } from '../../tensor/promotion.js';
import type { Tensor } from '../../tensor/tensor.js';
import { PointwiseOp } from './op.js';

const WHERE = new PointwiseOp({ name: 'where', takes: 'any', masks: 1, expression: (mask, a, b) => mask.select(a, b) });

/** `input` where the bool `condition` is true, and `other` elsewhere. All three broadcast. */
export function where(condition: Tensor, input: Operand, other: Operand): Tensor {
  return WHERE.apply([condition, input, other]);
}

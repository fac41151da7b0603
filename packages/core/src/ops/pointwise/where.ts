import { checkNoOptions } from '../../arguments.js';
import type { Operand } from '../../tensor/promotion.js';
import { checkTensor, type Tensor } from '../../tensor/tensor.js';
import { PointwiseOp } from './op.js';

const WHERE = new PointwiseOp({ name: 'where', takes: 'any', masks: 1, expression: (mask, a, b) => mask.select(a, b) });

/** `input` where the bool `condition` is true, and `other` elsewhere. All three broadcast. */
export function where(condition: Tensor, input: Operand, other: Operand): Tensor;
/** The same as `nonzero(condition, { asTuple: true })`. */
export function where(condition: Tensor): Tensor[];
export function where(condition: Tensor, input?: Operand, other?: Operand): Tensor | Tensor[] {
  checkNoOptions('where', arguments, 3);
  if (input !== undefined || other !== undefined) return WHERE.apply([condition, input as Operand, other as Operand]);
  return checkTensor('where', 'the condition', condition).nonzero({ asTuple: true });
}

/** The optimizers' steps. */
import { type AdamAttrs, isContiguous, isHalf, type SgdAttrs } from '@sconce/core/backend';
import type { Aten } from '../aten.js';
import type { TorchView } from '../buffer.js';
import { Constant } from '../encoder.js';
import { type AtenKernels, areAlike } from './kernel.js';

type Operand = TorchView | undefined;

/** ATen's fused optimizers walk the memory of their operands in step. */
const canFuse = (operands: readonly Operand[]) =>
  areAlike(operands) && operands.every((view) => !view || isContiguous(view));
const listed = (view: Operand) => (view ? [view] : []);
const NO_OUTPUTS = { outputs: [] };

/** The last two arguments of a fused optimizer: no scale, and a flag that skips the step only if it is exactly 1. */
function guardOf(aten: Aten, skip: Operand): Operand[] {
  if (!skip) return [];
  const flag = aten.scratch('float32', []);
  aten.call('ne.Scalar_out', [skip, 0], [flag]);
  return [undefined, flag];
}

function sgd(aten: Aten, [param, grad, buffer, count, skip]: readonly Operand[], attrs: SgdAttrs) {
  const operands = [param, grad, buffer];
  // ATen's CPU kernel gives wrong results for 16-bit floats.
  if (count || !canFuse(operands) || isHalf((param as TorchView).dtype)) return undefined;
  const { weightDecay, momentum, lr, dampening, nesterov, maximize, first } = attrs;
  const settings = [weightDecay, momentum, lr, dampening, nesterov, maximize, first];
  aten.call('_fused_sgd_', [...operands.map(listed), ...settings, ...guardOf(aten, skip)]);
  return NO_OUTPUTS;
}

function adam(aten: Aten, name: string, all: readonly Operand[], attrs: AdamAttrs) {
  const [operands, count, skip] = [all.slice(0, 5), all[5], all[6]];
  if (!canFuse(operands)) return undefined;
  const { step, lr, beta1, beta2, weightDecay, eps, maximize } = attrs;
  const settings = [lr, beta1, beta2, weightDecay, eps, operands[4] !== undefined, maximize];
  aten.call(name, [
    ...operands.map(listed),
    [count ?? new Constant('float32', step)],
    ...settings,
    ...guardOf(aten, skip),
  ]);
  return NO_OUTPUTS;
}

function effectiveGradient(aten: Aten, param: TorchView, grad: TorchView, maximize: boolean, weightDecay: number) {
  const signed = maximize ? aten.evaluate('neg', [grad]) : grad;
  return weightDecay === 0 ? signed : aten.evaluate('add.Tensor', [signed, param, weightDecay]);
}

/** A step that is made of several calls cannot be skipped, and in 16 bits would round between them. */
const canCompose = (param: TorchView, count: Operand) => !count && !isHalf(param.dtype);

export const optimKernels: AtenKernels = {
  _fused_sgd_: sgd,
  sgd_step_: sgd,
  _fused_adam_: (aten, operands, attrs) => adam(aten, '_fused_adam_', operands, attrs),
  adam_step_: (aten, operands, attrs) =>
    adam(aten, attrs.decoupled ? '_fused_adamw_' : '_fused_adam_', operands, attrs),

  adagrad_step_(aten, [param, grad, sum, count], { lr, lrDecay, eps, weightDecay, maximize, step }) {
    if (!canCompose(param, count)) return undefined;
    const g = effectiveGradient(aten, param, grad, maximize, weightDecay);
    aten.call('addcmul_', [sum, g, g]);
    const divisor = aten.evaluate('sqrt', [sum]);
    aten.call('add_.Scalar', [divisor, eps]);
    aten.call('addcdiv_', [param, g, divisor, -lr / (1 + (step - 1) * lrDecay)]);
    return NO_OUTPUTS;
  },

  rmsprop_step_(aten, [param, grad, square, buffer, mean, count], { lr, alpha, eps, weightDecay, momentum, maximize }) {
    if (!canCompose(param, count)) return undefined;
    const g = effectiveGradient(aten, param, grad, maximize, weightDecay);
    aten.call('mul_.Scalar', [square, alpha]);
    aten.call('addcmul_', [square, g, g, 1 - alpha]);
    if (mean) aten.call('lerp_.Scalar', [mean, g, 1 - alpha]);
    const divisor = aten.evaluate('sqrt', [mean ? aten.evaluate('addcmul', [square, mean, mean, -1]) : square]);
    aten.call('add_.Scalar', [divisor, eps]);
    if (buffer) {
      aten.call('mul_.Scalar', [buffer, momentum]);
      aten.call('addcdiv_', [buffer, g, divisor]);
      aten.call('add_.Tensor', [param, buffer, -lr]);
    } else aten.call('addcdiv_', [param, g, divisor, -lr]);
    return NO_OUTPUTS;
  },
};

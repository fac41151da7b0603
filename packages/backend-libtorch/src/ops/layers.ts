/** The fused ops that are one ATen kernel each. */
import { isContiguous, isHalf, type SoftmaxAttrs, type Spec } from '@sconce/core/backend';
import type { Aten } from '../aten.js';
import type { TorchView } from '../buffer.js';
import { Constant, codeOf } from '../encoder.js';
import { type AtenKernels, areAlike, into } from './kernel.js';

const forward =
  (name: string) =>
  (aten: Aten, [input]: readonly TorchView[], { dim }: SoftmaxAttrs, specs: readonly Spec[]) =>
    into(aten, name, [input, dim, false], specs);

const backward =
  (name: string) =>
  (aten: Aten, inputs: readonly TorchView[], { dim }: SoftmaxAttrs, specs: readonly Spec[]) =>
    areAlike(inputs) ? into(aten, name, [...inputs, dim, codeOf(specs[0].dtype)], specs) : undefined;

/** ATen's fused optimizers walk the memory of their operands in step. */
const canFuse = (operands: readonly (TorchView | undefined)[]) =>
  areAlike(operands) && operands.every((view) => !view || isContiguous(view));
const listed = (view: TorchView | undefined) => (view ? [view] : []);
const NO_OUTPUTS = { outputs: [] };

export const layerKernels: AtenKernels = {
  _softmax: forward('_softmax.out'),
  _log_softmax: forward('_log_softmax.out'),
  _softmax_backward_data: backward('_softmax_backward_data.out'),
  _log_softmax_backward_data: backward('_log_softmax_backward_data.out'),

  softmin(aten, inputs, { dim }, specs) {
    const [negated] = into(aten, 'neg.out', inputs, specs).outputs;
    return into(aten, '_softmax.out', [aten.temporary(negated), dim, false], specs);
  },

  _fused_sgd_(aten, operands, { weightDecay, momentum, lr, dampening, nesterov, maximize, first }) {
    // ATen's CPU kernel gives wrong results for 16-bit floats.
    if (!canFuse(operands) || isHalf(operands[0].dtype)) return undefined;
    aten.call('_fused_sgd_', [
      ...operands.map(listed),
      weightDecay,
      momentum,
      lr,
      dampening,
      nesterov,
      maximize,
      first,
    ]);
    return NO_OUTPUTS;
  },

  _fused_adam_(aten, operands, { step, lr, beta1, beta2, weightDecay, eps, maximize }) {
    if (!canFuse(operands)) return undefined;
    const amsgrad = operands[4] !== undefined;
    aten.call('_fused_adam_', [
      ...operands.map(listed),
      [new Constant('float32', step)],
      lr,
      beta1,
      beta2,
      weightDecay,
      eps,
      amsgrad,
      maximize,
    ]);
    return NO_OUTPUTS;
  },
};

/** The hinge losses over several classes, and `pdist`. ATen has none of them in 16 bits on the CPU. */
import { isHalf, type KernelContext, type MarginAttrs } from '@sconce/core/backend';
import type { Aten } from '../../aten.js';
import type { TorchView } from '../../buffer.js';
import { checkIndices } from '../indices.js';
import type { AtenKernels } from '../kernel.js';
import { REDUCTIONS } from './reductions.js';

/** The targets as int64, checked against the input's classes. */
function classesOf(aten: Aten, input: TorchView, target: TorchView, { fault }: MarginAttrs, end?: number): TorchView {
  checkIndices(aten, target, input.shape[1], fault, end);
  return aten.cast(target, 'int64');
}

export const marginKernels: AtenKernels = {
  multi_margin_loss(aten, [input, target, weight], attrs) {
    if (isHalf(input.dtype)) return undefined;
    const args = [input, classesOf(aten, input, target, attrs), attrs.p, attrs.margin, weight];
    return { outputs: aten.results('multi_margin_loss', [...args, REDUCTIONS[attrs.reduction]]) };
  },

  multi_margin_loss_backward(aten, [grad, input, target, weight], attrs) {
    if (isHalf(input.dtype)) return undefined;
    const args = [grad, input, classesOf(aten, input, target, attrs), attrs.p, attrs.margin, weight];
    return { outputs: aten.results('multi_margin_loss_backward', [...args, REDUCTIONS[attrs.reduction]]) };
  },

  multilabel_margin_loss(aten, [input, target], attrs) {
    if (isHalf(input.dtype)) return undefined;
    const args = [input, classesOf(aten, input, target, attrs, -1), REDUCTIONS[attrs.reduction]];
    const [loss, isTarget] = aten.results('multilabel_margin_loss_forward', args, 2);
    const context = { isTarget, release: () => aten.free(isTarget) };
    return { outputs: [loss], context };
  },

  multilabel_margin_loss_backward(aten, [grad, input, target], attrs) {
    if (!attrs.context) return undefined;
    const { isTarget } = attrs.context as KernelContext & { isTarget: TorchView };
    const args = [grad, input, classesOf(aten, input, target, attrs, -1), REDUCTIONS[attrs.reduction], isTarget];
    return { outputs: aten.results('multilabel_margin_loss_backward', args) };
  },

  _pdist_forward: (aten, [input], { p }) =>
    isHalf(input.dtype) ? undefined : { outputs: aten.results('_pdist_forward', [aten.contiguous(input), p]) },

  _pdist_backward: (aten, [grad, input, distances], { p }) =>
    isHalf(input.dtype)
      ? undefined
      : { outputs: aten.results('_pdist_backward', [grad, aten.contiguous(input), p, aten.contiguous(distances)]) },
};

/** The softmax family. */
import type { SoftmaxAttrs, Spec } from '@sconce/core/backend';
import type { Aten } from '../aten.js';
import type { TorchView } from '../buffer.js';
import { codeOf } from '../encoder.js';
import { type AtenKernels, areAlike, into } from './kernel.js';

const forward =
  (name: string) =>
  (aten: Aten, [input]: readonly TorchView[], { dim }: SoftmaxAttrs, specs: readonly Spec[]) =>
    into(aten, name, [input, dim, false], specs);

const backward =
  (name: string) =>
  (aten: Aten, inputs: readonly TorchView[], { dim }: SoftmaxAttrs, specs: readonly Spec[]) =>
    areAlike(inputs) ? into(aten, name, [...inputs, dim, codeOf(specs[0].dtype)], specs) : undefined;

export const layerKernels: AtenKernels = {
  _softmax: forward('_softmax.out'),
  _log_softmax: forward('_log_softmax.out'),
  _softmax_backward_data: backward('_softmax_backward_data.out'),
  _log_softmax_backward_data: backward('_log_softmax_backward_data.out'),

  softmin(aten, inputs, { dim }, specs) {
    const [negated] = into(aten, 'neg.out', inputs, specs).outputs;
    return into(aten, '_softmax.out', [aten.temporary(negated), dim, false], specs);
  },
};

/** Tensor ops that ATen runs in one pass. */
import type { Spec } from '@sconce/core/backend';
import type { Aten } from '../aten.js';
import type { TorchView } from '../buffer.js';
import { type AtenKernels, into } from './kernel.js';

const runningExtreme =
  (name: string) =>
  (aten: Aten, [input]: readonly TorchView[], { dim }: { dim: number }, specs: readonly Spec[]) => {
    const [values, indices] = into(aten, name, [input, dim], [input, ...specs]).outputs;
    aten.free(values);
    return { outputs: [indices] };
  };

export const tensorKernels: AtenKernels = {
  cummax: runningExtreme('cummax.out'),
  cummin: runningExtreme('cummin.out'),

  searchsorted: (aten, inputs, { right }, specs) =>
    into(aten, 'searchsorted.Tensor_out', [...inputs.map((input) => aten.contiguous(input)), false, right], specs),

  scatter_reduce: (aten, [target, index, source], { dim, reduce, includeSelf }, specs) =>
    into(aten, 'scatter_reduce.two_out', [target, dim, aten.cast(index, 'int64'), source, reduce, includeSelf], specs),
};

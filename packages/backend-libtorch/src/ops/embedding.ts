/** Embeddings and bags of them. ATen adds up 16-bit rows in 16 bits, so those sums go to the decompositions. */
import { checkOffsets, isHalf, type KernelContext, numel, relayout } from '@sconce/core/backend';
import type { TorchView } from '../buffer.js';
import { checkIndices } from './indices.js';
import type { AtenKernels } from './kernel.js';

const MODES = { sum: 0, mean: 1, max: 2 };

/** What ATen's forward kernel found out about the bags, with the checked operands that it was given. */
interface Bags extends KernelContext {
  readonly indices: TorchView;
  readonly offsets: TorchView;
  readonly owners: TorchView;
  readonly sizes: TorchView;
}

export const embeddingKernels: AtenKernels = {
  embedding(aten, [weight, indices], { fault }, [{ dtype, shape }]) {
    checkIndices(aten, indices, weight.shape[0], fault);
    const [count, output] = [numel(indices.shape), aten.blank(dtype, shape)];
    aten.call(
      'index_select.out',
      [weight, 0, aten.reshape(indices, [count])],
      [relayout(output, [count, weight.shape[1]])],
    );
    return { outputs: [output] };
  },

  embedding_dense_backward(aten, [grad, indices], { rows, paddingIdx, scaleGradByFreq, fault }) {
    if (isHalf(grad.dtype)) return undefined;
    checkIndices(aten, indices, rows, fault);
    return { outputs: aten.results('embedding_dense_backward', [grad, indices, rows, paddingIdx, scaleGradByFreq]) };
  },

  _embedding_bag(aten, [weight, given, starts, perSampleWeights], attrs, [{ dtype, shape }], training) {
    const [[length], { mode, paddingIdx }] = [given.shape, attrs];
    // ATen's modes disagree on the indices after a last offset.
    if (isHalf(dtype) || checkOffsets(aten.numbers(starts), length, attrs).at(-1) !== length) return undefined;
    checkIndices(aten, given, weight.shape[0], attrs.fault);
    const [indices, offsets] = [given, relayout(starts, [shape[0]], starts.strides)].map((view) => {
      const wide = aten.blank('int64', view.shape);
      aten.call('copy_', [wide, view]);
      return wide;
    });
    const args = [weight, indices, offsets, false, MODES[mode], false, perSampleWeights, false, paddingIdx];
    const [output, owners, sizes, winners] = aten.results(
      training ? '_embedding_bag' : '_embedding_bag_forward_only',
      args,
      4,
    );
    const context: Bags = {
      indices,
      offsets,
      owners,
      sizes,
      release: () => aten.free(indices, offsets, owners, sizes),
    };
    if (mode !== 'max') aten.free(winners);
    return { outputs: mode === 'max' ? [output, winners] : [output], context };
  },

  _embedding_bag_backward(
    aten,
    [grad, , , perSampleWeights, winners],
    { context, rows, mode, paddingIdx, scaleGradByFreq },
  ) {
    // ATen's CPU kernel divides by the counts of the wrong rows.
    if (!context || scaleGradByFreq) return undefined;
    const { indices, offsets, owners, sizes } = context as Bags;
    const args = [grad, indices, offsets, owners, sizes, winners ?? sizes, rows, false, MODES[mode], false];
    return { outputs: aten.results('_embedding_bag_backward', [...args, perSampleWeights, paddingIdx]) };
  },

  _embedding_bag_per_sample_weights_backward(aten, [grad, weight], { context, paddingIdx }) {
    if (!context) return undefined;
    const { indices, offsets, owners } = context as Bags;
    const args = [grad, weight, indices, offsets, owners, MODES.sum, paddingIdx];
    return { outputs: aten.results('_embedding_bag_per_sample_weights_backward', args) };
  },
};

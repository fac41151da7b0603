/** One cluster of an adaptive softmax, on just the rows whose target is in it. */
import { isHalf, type KernelContext, type Shape, transposed } from '@sconce/core/backend';
import type { Aten } from '../aten.js';
import type { TorchView } from '../buffer.js';
import { codeOf } from '../encoder.js';
import type { AtenKernels } from './kernel.js';
import { product } from './matmul.js';

interface Compacted extends KernelContext {
  readonly rows: TorchView;
  /** `[rows, 1]`, counted from the start of the cluster. */
  readonly labels: TorchView;
  readonly hidden: TorchView;
  readonly logProbs: TorchView;
}

function zeros(aten: Aten, { dtype }: TorchView, shape: Shape): TorchView {
  const result = aten.blank(dtype, shape);
  aten.call('zero_', [result]);
  return result;
}

function compact(
  aten: Aten,
  source: TorchView,
  weight: TorchView,
  target: TorchView,
  first: number,
): Compacted | undefined {
  const targets = aten.numbers(target);
  const hits = [...targets.keys()].filter((row) => targets[row] >= first && targets[row] < first + weight.shape[0]);
  if (hits.length === 0) return undefined;
  const rows = aten.upload('int64', [hits.length], BigInt64Array.from(hits, BigInt));
  const labels = aten.upload(
    'int64',
    [hits.length, 1],
    BigInt64Array.from(hits, (row) => BigInt(targets[row] - first)),
  );
  const [hidden] = aten.results('index_select', [source, 0, rows]);
  const [logProbs] = aten.results('_log_softmax', [
    aten.temporary(product(aten, hidden, transposed(weight))),
    1,
    false,
  ]);
  return { rows, labels, hidden, logProbs, release: () => aten.free(rows, labels, hidden, logProbs) };
}

export const adaptiveKernels: AtenKernels = {
  adaptive_cluster(aten, [hidden, weight, target], { first }, [{ shape }]) {
    if (isHalf(hidden.dtype)) return undefined;
    const context = compact(aten, hidden, weight, target, first);
    const output = zeros(aten, hidden, shape);
    if (context) {
      const picked = aten.evaluate('gather', [context.logProbs, 1, context.labels]);
      aten.call('index_copy_', [output, 0, context.rows, aten.reshape(picked, context.rows.shape)]);
    }
    return { outputs: [output], context };
  },

  adaptive_cluster_backward(aten, [grad, hidden, weight, target], { first, context }) {
    if (isHalf(hidden.dtype)) return undefined;
    const compacted = (context as Compacted | undefined) ?? compact(aten, hidden, weight, target, first);
    const hiddenGrad = zeros(aten, hidden, hidden.shape);
    if (!compacted) return { outputs: [hiddenGrad, zeros(aten, weight, weight.shape)] };

    const { rows, labels, logProbs } = compacted;
    const picked = aten.reshape(aten.evaluate('index_select', [grad, 0, rows]), labels.shape);
    const logits = aten.temporary(zeros(aten, logProbs, logProbs.shape));
    aten.call('scatter_.src', [logits, 1, labels, picked]);
    const logitGrad = aten.evaluate('_log_softmax_backward_data', [logits, logProbs, 1, codeOf(hidden.dtype)]);
    aten.call('index_copy_', [hiddenGrad, 0, rows, aten.temporary(product(aten, logitGrad, weight))]);
    const weightGrad = product(aten, transposed(logitGrad), compacted.hidden);
    if (!context) compacted.release();
    return { outputs: [hiddenGrad, weightGrad] };
  },
};

/** Looking up rows of a table, on the gather and scatter primitives. */
import { withGradMode } from '../../autograd/mode.js';
import { checkWritable } from '../../autograd/writes.js';
import { defineOp } from '../../backend/dispatch.js';
import { temporaries } from '../../tensor/scope.js';
import type { Tensor } from '../../tensor/tensor.js';
import { checkRange } from '../check-range.js';
import { gatherOp, rangeFault, runScatter, scatterOp, spreadIndex } from '../gather-op.js';
import { PointwiseOp } from '../pointwise/op.js';
import { widen } from './floats.js';

interface EmbeddingAttrs {
  /** A row that gets no gradient. */
  readonly paddingIdx: number | undefined;
  readonly scaleGradByFreq: boolean;
}

/** An index that takes whole rows of a `[rows, width]` table, and the attributes to use it with. */
function rowIndex(indices: Tensor, [rows, width]: readonly number[]) {
  const fault = rangeFault('embedding', 'the input', rows, (position) => Math.floor(position / (width || 1)));
  return { index: spreadIndex(indices.flatten(), [rows, width], 0), attrs: { dim: 0, fault } };
}

/** A table of `shape` where each row holds the sum of the `values` whose index names it. */
function sumByRow(values: Tensor, indices: Tensor, shape: readonly number[]): Tensor {
  const { index, attrs } = rowIndex(indices, shape);
  return scatterOp([values.newZeros([]).expand(shape), index, values.reshape(index.shape)], { ...attrs, op: 'add' })[0];
}

/** The rows of a matrix at int32 or int64 indices of any shape. The caller validates them. */
export const embeddingOp = defineOp<readonly [weight: Tensor, indices: Tensor], EmbeddingAttrs>({
  name: 'embedding',
  infer: ([weight, indices]) => [{ shape: [...indices.shape, weight.shape[1]], dtype: weight.dtype }],
  lower([weight, indices], _attrs, [{ shape }]) {
    const { index, attrs } = rowIndex(indices, weight.shape);
    if (weight.shape[1] === 0) checkRange(indices, weight.shape[0], attrs.fault);
    return [gatherOp([weight, index], attrs)[0].view(shape)];
  },
  derivative({ inputs, attrs: { paddingIdx, scaleGradByFreq }, save }) {
    const { shape } = inputs[0];
    const indices = save(inputs[1]);
    return (grad) => {
      const sums = sumByRow(widen(grad), indices(), shape);
      if (paddingIdx !== undefined) sums.select(0, paddingIdx).zero_();
      if (!scaleGradByFreq) return [sums];
      const counts = sumByRow(indices().newOnes(indices().shape), indices(), [shape[0], 1]);
      return [sums.div(counts.clamp({ min: 1 }))];
    };
  },
});

const SHRINK = new PointwiseOp({
  name: 'embedding_renorm',
  takes: 'onlyFloat',
  expression: (x, norm, limit) => norm.gt(limit).select(x.mul(limit.div(norm.add(1e-7))), x),
});

/** Scales down, in place and outside autograd, each of the indexed rows whose norm is over `maxNorm`. */
export function embeddingRenorm_(weight: Tensor, indices: Tensor, maxNorm: number, normType: number): void {
  if (weight.shape[1] === 0) return;
  withGradMode(false, () =>
    temporaries(() => {
      checkWritable('embedding', weight, false);
      const { index, attrs } = rowIndex(indices, weight.shape);
      const [rows] = gatherOp([weight, index], attrs);
      const norms = widen(rows).norm(normType, 1, { keepdim: true });
      // Repeated indices write equal rows, so it does not matter which wins.
      runScatter(weight, index, SHRINK.apply([rows, norms, maxNorm], weight.dtype), { ...attrs, op: 'set' });
      weight.storage.version++;
    }),
  );
}

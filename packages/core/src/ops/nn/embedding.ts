/** Looking up rows of a table, as fused ops. */
import { withGradMode } from '../../autograd/mode.js';
import { checkWritable } from '../../autograd/writes.js';
import type { IndexFault } from '../../backend/contract.js';
import { defineFused } from '../../backend/dispatch.js';
import type { EmbeddingAttrs } from '../../backend/signatures/embedding.js';
import { temporaries } from '../../tensor/scope.js';
import type { Tensor } from '../../tensor/tensor.js';
import { checkRange } from '../check-range.js';
import { gatherOp, runScatter, scatterOp, spreadIndex } from '../gather-op.js';
import { PointwiseOp } from '../pointwise/op.js';
import { widen } from './floats.js';

type Faulting = Pick<EmbeddingAttrs, 'fault'>;

/** An index that takes whole rows of a `[rows, width]` table, and the attributes to use it with. */
function rowIndex(indices: Tensor, [rows, width]: readonly number[], { fault }: Faulting) {
  const inRows: IndexFault = (value, position) => fault(value, Math.floor(position / width));
  return { index: spreadIndex(indices.flatten(), [rows, width], 0), attrs: { dim: 0, fault: inRows } };
}

/** The rows of a matrix at `indices`, as a matrix. */
export function lookUp(table: Tensor, indices: Tensor, faulting: Faulting): Tensor {
  const { index, attrs } = rowIndex(indices, table.shape, faulting);
  return gatherOp([table, index], attrs)[0];
}

/** A table of `shape` where each row holds the sum of the `values` whose index names it. */
export function sumByRow(values: Tensor, indices: Tensor, shape: readonly number[], faulting: Faulting): Tensor {
  const { index, attrs } = rowIndex(indices, shape, faulting);
  return scatterOp([values.newZeros([]).expand(shape), index, values.reshape(index.shape)], { ...attrs, op: 'add' })[0];
}

/** The gradient of a table. */
export const embeddingBackward = /* @__PURE__ */ defineFused({
  name: 'embedding_dense_backward',
  infer: ([{ shape, dtype }], { rows }) => [{ shape: [rows, shape[shape.length - 1]], dtype }],
  lower([grad, indices], attrs, [{ shape, dtype }]) {
    const sums = sumByRow(widen(grad), indices, shape, attrs);
    if (attrs.paddingIdx >= 0) sums.select(0, attrs.paddingIdx).zero_();
    if (!attrs.scaleGradByFreq) return [sums.to(dtype)];
    const counts = sumByRow(indices.newOnes(indices.shape), indices, [shape[0], 1], attrs);
    return [sums.div(counts.clamp({ min: 1 })).to(dtype)];
  },
  derivative: 'lowering',
});

/** The rows of a matrix at int32 or int64 indices of any shape. The caller validates them. */
export const embeddingOp = /* @__PURE__ */ defineFused({
  name: 'embedding',
  infer: ([weight, indices]) => [{ shape: [...indices.shape, weight.shape[1]], dtype: weight.dtype }],
  lower([weight, indices], attrs, [{ shape }]) {
    if (weight.shape[1] === 0) checkRange(indices, weight.shape[0], attrs.fault);
    return [lookUp(weight, indices, attrs).view(shape)];
  },
  derivative({ inputs, attrs: { paddingIdx, scaleGradByFreq, fault }, save }) {
    const attrs = { paddingIdx, scaleGradByFreq, fault, rows: inputs[0].shape[0] };
    const indices = save(inputs[1]);
    return (grad) => embeddingBackward([grad, indices()], attrs);
  },
});

const SHRINK = /* @__PURE__ */ new PointwiseOp({
  name: 'embedding_renorm',
  takes: 'onlyFloat',
  expression: (x, norm, limit) => norm.gt(limit).select(x.mul(limit.div(norm.add(1e-7))), x),
});

/** Scales down, in place and outside autograd, each of the indexed rows whose norm is over `maxNorm`. */
export function embeddingRenorm_(
  weight: Tensor,
  indices: Tensor,
  maxNorm: number,
  normType: number,
  faulting: Faulting,
): void {
  if (weight.shape[1] === 0) return;
  withGradMode(false, () =>
    temporaries(() => {
      checkWritable('embedding', weight, false);
      const { index, attrs } = rowIndex(indices, weight.shape, faulting);
      const [rows] = gatherOp([weight, index], attrs);
      const norms = widen(rows).norm(normType, 1, { keepdim: true });
      // Repeated indices write equal rows, so it does not matter which wins.
      runScatter(weight, index, SHRINK.apply([rows, norms, maxNorm], weight.dtype), { ...attrs, op: 'set' });
      weight.storage.version++;
    }),
  );
}

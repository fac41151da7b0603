/** One tail cluster of adaptive softmax as fused ops. Their output shapes do not depend on the targets. */
import { defineFused } from '../../backend/dispatch.js';
import { ShapeError } from '../../errors.js';
import { formatShape } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import type { Tensor } from '../../tensor/tensor.js';
import { checkIndexTensor, gatherOp, rangeFault } from '../gather-op.js';
import { PointwiseOp } from '../pointwise/op.js';
import { positionsLike } from '../positions.js';
import { checkFloating, checkSameDType, widen } from './floats.js';
import { logSoftmax, softmax } from './softmax.js';

/** The name that errors of adaptive softmax use. */
export const ADAPTIVE = 'adaptiveLogSoftmaxWithLoss';

/** The most logits that the decompositions hold at once, unless one row has more. */
const CHUNK_ELEMENTS = 2 ** 20;

/** Some consecutive rows of the batch. Those of other clusters have zeros in `hidden` and `index`. */
interface Chunk {
  /** Takes the chunk's rows of a tensor. */
  rows(whole: Tensor): Tensor;
  /** `[n, 1]`: whether the row's target is in another cluster. */
  readonly outside: Tensor;
  /** `[n, 1]`: the target's position in the cluster. */
  readonly index: Tensor;
  readonly hidden: Tensor;
  readonly logits: Tensor;
}

/** Visits the batch in chunks, and frees what each visit makes. `hidden` and `weight` have at least 32 bits. */
function forEachChunk(hidden: Tensor, weight: Tensor, target: Tensor, first: number, visit: (chunk: Chunk) => void) {
  const [batch, classes] = [hidden.shape[0], weight.shape[0]];
  const position = target.unsqueeze(1).sub(first);
  const outside = position.lt(0).logicalOr(position.ge(classes));
  const index = position.maskedFill(outside, 0);
  const masked = hidden.maskedFill(outside, 0);
  const size = Math.max(1, Math.floor(CHUNK_ELEMENTS / classes));
  // An empty batch still gets a chunk, which ties a recorded result to the inputs.
  for (let start = 0; start === 0 || start < batch; start += size) {
    const rows = (whole: Tensor) => whole.narrow(0, start, Math.min(size, batch - start));
    temporaries(() => {
      const part = rows(masked);
      visit({ rows, outside: rows(outside), index: rows(index), hidden: part, logits: part.mm(weight.t()) });
    });
  }
}

const LOGIT_GRADIENT = new PointwiseOp({
  name: 'adaptive_logit_gradient',
  takes: 'onlyFloat',
  masks: 2,
  expression: (outside, hit, probability, grad) => outside.select(0, grad.mul(hit.cast(grad.type).sub(probability))),
});

const clusterBackward = defineFused({
  name: 'adaptive_cluster_backward',
  infer: ([, hidden, weight]) => [hidden, weight].map(({ shape, dtype }) => ({ shape, dtype })),
  lower([grad, hidden, weight, target], { first }, [{ dtype }]) {
    const wide = widen(weight);
    const [ofHidden, ofWeight] = [wide.newZeros(hidden.shape), wide.newZeros(weight.shape)];
    const classes = positionsLike(weight, weight.shape[0]);
    forEachChunk(widen(hidden), wide, target, first, ({ rows, outside, index, hidden, logits }) => {
      const operands = [outside, classes.eq(index), softmax(logits, 1), rows(grad).unsqueeze(1)];
      const ofLogits = LOGIT_GRADIENT.apply(operands, wide.dtype);
      rows(ofHidden).copy_(ofLogits.mm(wide).maskedFill(outside, 0));
      ofWeight.add_(ofLogits.t().mm(hidden));
    });
    return [ofHidden.to(dtype), ofWeight.to(dtype)];
  },
  derivative: 'lowering',
});

/** Each row's log-probability of its target within the cluster, or 0 where the target is in another. */
export const adaptiveClusterOp = defineFused({
  name: 'adaptive_cluster',
  caller: ADAPTIVE,
  infer([hidden, weight, target]) {
    const { shape, dtype } = checkFloating(ADAPTIVE, 'the input', hidden);
    checkSameDType(ADAPTIVE, "a cluster's weight", weight, hidden);
    checkIndexTensor(ADAPTIVE, 'target', target);
    const ranked = shape.length === 2 && weight.ndim === 2 && target.ndim === 1;
    if (ranked && weight.shape[0] > 0 && weight.shape[1] === shape[1] && target.shape[0] === shape[0]) {
      return [{ shape: target.shape, dtype }];
    }
    const shapes = [hidden, weight, target].map((operand) => formatShape(operand.shape)).join(', ');
    throw new ShapeError(
      `${ADAPTIVE}: a cluster needs [N, H] features, a [K, H] weight with K > 0 and [N] targets, got ${shapes}`,
    );
  },
  lower([hidden, weight, target], { first }) {
    const output = hidden.newZeros(target.shape);
    const lookUp = { dim: 1, fault: rangeFault(ADAPTIVE, 'target', weight.shape[0]) };
    forEachChunk(widen(hidden), widen(weight), target, first, ({ rows, outside, index, logits }) => {
      const [picked] = gatherOp([logSoftmax(logits, 1), index], lookUp);
      rows(output).copy_(picked.maskedFill_(outside, 0).squeeze(1));
    });
    return [output];
  },
  derivative({ inputs, attrs: { first }, save, context }) {
    const [hidden, weight, target] = inputs.map(save);
    return (grad) => clusterBackward([grad, hidden(), weight(), target()], { first, context: context() });
  },
});

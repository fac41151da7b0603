/** Adaptive softmax from the outputs of its layers, shared by the module and the functional form. */
import { ShapeError } from '../../errors.js';
import { formatShape } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import { checkSameDevice, type Tensor } from '../../tensor/tensor.js';
import { inFloat32, isAutocastEnabled } from '../autocast.js';
import { checkIndexTensor, gatherOp, rangeFault } from '../gather-op.js';
import { cat } from '../join.js';
import { PointwiseOp } from '../pointwise/op.js';
import { ADAPTIVE, adaptiveClusterOp } from './adaptive-cluster.js';
import { checkFloating } from './floats.js';
import { logSoftmax } from './softmax.js';

/** What adaptive softmax computes for a batch. */
export interface AdaptiveResult {
  /** The log-probability of each target, with the target's shape. */
  output: Tensor;
  /** The 0-d mean of `-output`. */
  loss: Tensor;
}

/** A tail cluster of K classes: the `[N, H]` projected input, and the `[K, H]` weight that turns it into logits. */
export interface AdaptiveCluster {
  readonly hidden: Tensor;
  readonly weight: Tensor;
}

/** Checks an `[N, F]` input with an `[N]` target, or an `[F]` input with a 0-d one. Returns whether they are batched. */
export function checkAdaptiveInput(input: Tensor, target: Tensor): boolean {
  checkFloating(ADAPTIVE, 'the input', input);
  checkSameDevice(ADAPTIVE, input, checkIndexTensor(ADAPTIVE, 'target', target));
  if (input.ndim === 2 && target.ndim === 1 && input.shape[0] === target.shape[0]) return true;
  if (input.ndim === 1 && target.ndim === 0) return false;
  throw new ShapeError(
    `${ADAPTIVE}: expected an [N, F] input with an [N] target, or an [F] input with a 0-d target, ` +
      `got ${formatShape(input.shape)} and ${formatShape(target.shape)}`,
  );
}

function checkHead(headLogits: Tensor, shortlistSize: number, clusters: number): void {
  if (headLogits.ndim === 2 && headLogits.shape[1] === shortlistSize + clusters) return;
  throw new ShapeError(
    `${ADAPTIVE}: for a shortlist of ${shortlistSize} and ${clusters} clusters the head must give ` +
      `[N, ${shortlistSize + clusters}] logits, got ${formatShape(headLogits.shape)}`,
  );
}

const ROUTE = new PointwiseOp({
  name: 'adaptive_route',
  takes: 'bits',
  expression: (target, route, first, end, column) => target.ge(first).and(target.lt(end)).select(column, route),
});

/** The result for `[N, shortlistSize + clusters.length]` logits of the head and `[N]` targets. */
export function adaptiveLoss(
  headLogits: Tensor,
  clusters: readonly AdaptiveCluster[],
  target: Tensor,
  shortlistSize: number,
): AdaptiveResult {
  if (isAutocastEnabled()) return inFloat32(ADAPTIVE, adaptiveLoss, headLogits, clusters, target, shortlistSize);
  checkHead(headLogits, shortlistSize, clusters.length);
  const [output, loss] = temporaries(() => {
    let route = target;
    let first = shortlistSize;
    const tails = clusters.map(({ hidden, weight }, i) => {
      const [tail] = adaptiveClusterOp([hidden, weight, target], { first });
      route = ROUTE.apply([target, route, first, first + weight.shape[0], shortlistSize + i]);
      first += weight.shape[0];
      return tail;
    });
    // A target that is no class keeps its value in `route`, where it is also outside the head.
    const fault = rangeFault(ADAPTIVE, 'target', first);
    const [head] = gatherOp([logSoftmax(headLogits, 1), route.unsqueeze(1)], { dim: 1, fault });
    const output = tails.reduce((sum, tail) => sum.add(tail), head.squeeze(1));
    return [output, output.mean().neg()];
  });
  return { output, loss };
}

/** The `[N, nClasses]` log-probabilities of every class, from the logits of the head and of each cluster. */
export function adaptiveLogProb(headLogits: Tensor, tailLogits: readonly Tensor[], shortlistSize: number): Tensor {
  checkHead(headLogits, shortlistSize, tailLogits.length);
  return temporaries(() => {
    const head = logSoftmax(headLogits, 1);
    const tails = tailLogits.map((logits, i) => logSoftmax(logits, 1).add(head.narrow(1, shortlistSize + i, 1)));
    return cat([head.narrow(1, 0, shortlistSize), ...tails], 1);
  });
}

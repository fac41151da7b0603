import { describe } from '../../arguments.js';
import { ArgumentError, ShapeError } from '../../errors.js';
import { isAutocastEnabled } from '../../ops/autocast.js';
import { type AdaptiveResult, adaptiveLoss, checkAdaptiveInput } from '../../ops/nn/adaptive.js';
import { ADAPTIVE } from '../../ops/nn/adaptive-cluster.js';
import { checkSameDType } from '../../ops/nn/floats.js';
import { formatShape } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import { checkSameDevice, checkTensor, type Tensor } from '../../tensor/tensor.js';
import { linear } from './linear.js';
import { type FunctionalOptions, readOptions } from './options.js';

/** Options of {@link adaptiveLogSoftmaxWithLoss}. */
export interface AdaptiveLogSoftmaxWithLossFuncOptions {
  /** The bias of the head, with one value for each row of `headWeight`. Defaults to none. */
  headBias?: Tensor | null;
}

type TailWeights = readonly (readonly [projection: Tensor, output: Tensor])[];

/** Throws unless `parameter` goes with `input` and has the shape `wanted`, where a letter stands for any size. */
function checkParameter(name: string, parameter: Tensor, wanted: readonly (number | string)[], input: Tensor): void {
  checkSameDevice(ADAPTIVE, input, checkTensor(ADAPTIVE, name, parameter));
  if (!isAutocastEnabled()) checkSameDType(ADAPTIVE, name, parameter, input);
  const { shape } = parameter;
  if (shape.length === wanted.length && wanted.every((size, d) => typeof size === 'string' || size === shape[d]))
    return;
  throw new ShapeError(`${ADAPTIVE}: ${name} must have shape [${wanted.join(', ')}], got ${formatShape(shape)}`);
}

function checkClusters(tailWeights: TailWeights, cutoffs: readonly number[], input: Tensor): void {
  const rises = (cutoff: number, i: number) => Number.isSafeInteger(cutoff) && cutoff > (cutoffs[i - 1] ?? 0);
  if (!Array.isArray(cutoffs) || cutoffs.length === 0 || !cutoffs.every(rises)) {
    throw new ArgumentError(
      `${ADAPTIVE}: cutoffs must be one or more positive integers in increasing order, got ${describe(cutoffs)}`,
    );
  }
  const isPair = (pair: unknown) => Array.isArray(pair) && pair.length === 2;
  if (!Array.isArray(tailWeights) || tailWeights.length !== cutoffs.length || !tailWeights.every(isPair)) {
    throw new ArgumentError(
      `${ADAPTIVE}: tailWeights must hold a [projection, output] pair for each of the ${cutoffs.length} cutoffs, got ${describe(tailWeights)}`,
    );
  }
  for (const [i, [projection, output]] of tailWeights.entries()) {
    const classes = i + 1 < cutoffs.length ? cutoffs[i + 1] - cutoffs[i] : 'K';
    checkParameter(`tailWeights[${i}][0]`, projection, ['H', input.size(-1)], input);
    checkParameter(`tailWeights[${i}][1]`, output, [classes, projection.shape[0]], input);
  }
}

/**
 * Adaptive softmax: the log-probability of each target and their mean loss, without the logits of every class.
 *
 * `input` is `[N, F]` with an `[N]` target, or `[F]` with a 0-d one. Classes below `cutoffs[0]` are in the head, whose
 * weight is `[cutoffs[0] + cutoffs.length, F]`. Cluster `i` starts at class `cutoffs[i]`, and has an `[H, F]` projection
 * and a `[K, H]` output weight for its K classes. `cutoffs` does not end with the number of classes.
 *
 * A target that is no class throws an `IndexError`. A cluster that no target hits gets zero gradients.
 */
export function adaptiveLogSoftmaxWithLoss(
  input: Tensor,
  target: Tensor,
  headWeight: Tensor,
  tailWeights: TailWeights,
  cutoffs: readonly number[],
  options?: FunctionalOptions<AdaptiveLogSoftmaxWithLossFuncOptions>,
): AdaptiveResult {
  const { headBias } = readOptions(ADAPTIVE, options, ['headBias']);
  const batched = checkAdaptiveInput(input, target);
  checkClusters(tailWeights, cutoffs, input);
  const headSize = cutoffs[0] + cutoffs.length;
  checkParameter('headWeight', headWeight, [headSize, input.size(-1)], input);
  if (headBias != null) checkParameter('headBias', headBias, [headSize], input);
  return temporaries(() => {
    const [rows, targets] = batched ? [input, target] : [input.unsqueeze(0), target.unsqueeze(0)];
    const clusters = tailWeights.map(([projection, weight]) => ({ hidden: linear(rows, projection), weight }));
    const result = adaptiveLoss(linear(rows, headWeight, headBias), clusters, targets, cutoffs[0]);
    return batched ? result : { output: result.output.squeeze(0), loss: result.loss };
  });
}

/** Losses that pull like samples together and push others apart. */
import { checkBoolean, checkNumber, describe } from '../../../arguments.js';
import { ArgumentError, ShapeError } from '../../../errors.js';
import { computeType } from '../../../ir/expr.js';
import { inFloat32, isAutocastEnabled } from '../../../ops/autocast.js';
import { reduceLosses } from '../../../ops/nn/element-loss.js';
import { checkFloating, commonFloat } from '../../../ops/nn/floats.js';
import { hingeEmbeddingLossOp, marginRankingLossOp } from '../../../ops/nn/loss-formulas.js';
import { PointwiseOp } from '../../../ops/pointwise/op.js';
import { formatShape } from '../../../tensor/layout.js';
import { temporaries } from '../../../tensor/scope.js';
import { checkTensor, type Tensor } from '../../../tensor/tensor.js';
import { pairwiseDistance } from '../distance.js';
import { type FunctionalOptions, readOptions } from '../options.js';
import { checkPositive, checkSameRank, elementLoss, type ReductionOptions, reductionOf } from './shared.js';

/** Options of the losses on pairs. */
export interface MarginLossFuncOptions extends ReductionOptions {
  /** Defaults to 1 for `hingeEmbeddingLoss`, and to 0 for the others. */
  margin?: number;
}

function readMargin(caller: string, options: FunctionalOptions<MarginLossFuncOptions> | undefined, fallback: number) {
  const given = readOptions(caller, options, ['margin', 'reduction']);
  return { margin: checkNumber(caller, 'margin', given.margin ?? fallback), reduction: reductionOf(caller, given) };
}

/** `input` where the target is 1, and `max(0, margin - input)` where it is -1. The two broadcast. */
export function hingeEmbeddingLoss(
  input: Tensor,
  target: Tensor,
  options?: FunctionalOptions<MarginLossFuncOptions>,
): Tensor {
  const caller = 'hingeEmbeddingLoss';
  if (isAutocastEnabled()) return inFloat32(caller, hingeEmbeddingLoss, input, target, options);
  const { margin, reduction } = readMargin(caller, options, 1);
  const { dtype } = checkFloating(caller, 'the input', input);
  checkTensor(caller, 'target', target);
  return temporaries(() =>
    elementLoss(caller, hingeEmbeddingLossOp, [input, target.detach().to(dtype)], reduction, [margin]),
  );
}

/** `max(0, margin - target * (input1 - input2))`, for a target of 1 or -1. All three have one number of dims, and broadcast. */
export function marginRankingLoss(
  input1: Tensor,
  input2: Tensor,
  target: Tensor,
  options?: FunctionalOptions<MarginLossFuncOptions>,
): Tensor {
  const caller = 'marginRankingLoss';
  if (isAutocastEnabled()) return inFloat32(caller, marginRankingLoss, input1, input2, target, options);
  const { margin, reduction } = readMargin(caller, options, 0);
  checkSameRank(caller, [input1, input2, target]);
  return temporaries(() => elementLoss(caller, marginRankingLossOp, [input1.sub(input2), target], reduction, [margin]));
}

/** PyTorch's is a float32 in every dtype. */
const COSINE_EPS = /* @__PURE__ */ Math.fround(1e-12);

/** From a dot product and two squared norms. */
const COSINE_LOSS = /* @__PURE__ */ new PointwiseOp(
  {
    name: 'cosine_embedding',
    takes: 'onlyFloat',
    expression(dot, a, b, target, margin) {
      const cosine = dot.div(a.add(COSINE_EPS).mul(b.add(COSINE_EPS)).sqrt());
      const hinge = cosine.lt(margin).select(0, cosine.sub(margin));
      return target.eq(1).select(cosine.neg().add(1), target.eq(-1).select(hinge, 0));
    },
  },
  'cosineEmbeddingLoss',
);

/**
 * `1 - cos` where the target is 1, and `max(0, cos - margin)` where it is -1, for the cosine similarity of two `[N, D]`
 * inputs with an `[N]` target, or of two `[D]` inputs with a 0-d one.
 */
export function cosineEmbeddingLoss(
  input1: Tensor,
  input2: Tensor,
  target: Tensor,
  options?: FunctionalOptions<MarginLossFuncOptions>,
): Tensor {
  const caller = 'cosineEmbeddingLoss';
  if (isAutocastEnabled()) return inFloat32(caller, cosineEmbeddingLoss, input1, input2, target, options);
  const { margin, reduction } = readMargin(caller, options, 0);
  const dtype = commonFloat(caller, [input1, input2]);
  const { ndim } = checkTensor(caller, 'target', target);
  if (ndim > 1 || input1.ndim !== ndim + 1 || input2.ndim !== ndim + 1) {
    const shapes = [input1, input2, target].map(({ shape }) => formatShape(shape)).join(', ');
    throw new ShapeError(`${caller}: expected shapes [N, D], [N, D] and [N], or [D], [D] and [], got ${shapes}`);
  }
  return temporaries(() => {
    const [a, b] = [input1.to(computeType(dtype)), input2.to(computeType(dtype))];
    const sums = [a.mul(b).sum(-1), a.mul(a).sum(-1), b.mul(b).sum(-1)];
    return reduceLosses(COSINE_LOSS.apply([...sums, target.detach(), margin], a.dtype), reduction).to(dtype);
  });
}

/** The distance between two batches of samples: a function, or a module such as `PairwiseDistance`. */
export type DistanceFunction = ((x1: Tensor, x2: Tensor) => Tensor) | { forward(x1: Tensor, x2: Tensor): Tensor };

/** Returns `value` if it can be called as a distance. */
export function checkDistance(caller: string, name: string, value: unknown): DistanceFunction {
  if (typeof value === 'function' || typeof Object(value).forward === 'function') return value as DistanceFunction;
  throw new ArgumentError(`${caller}: ${name} must be a function or a module, got ${describe(value)}`);
}

/** Options of both triplet losses. */
export interface TripletFuncOptions extends ReductionOptions {
  /** How much farther the negative sample has to be than the positive one. It is positive, and defaults to 1. */
  margin?: number;
  /** Whether the negative sample is measured from the positive one, where that is the nearer. Defaults to false. */
  swap?: boolean;
}

function tripletLoss(
  caller: string,
  samples: Tensor[],
  given: TripletFuncOptions,
  distance: (x1: Tensor, x2: Tensor) => Tensor,
): Tensor {
  const [margin, reduction] = [checkPositive(caller, 'margin', given.margin ?? 1), reductionOf(caller, given)];
  const swap = checkBoolean(caller, 'swap', given.swap ?? false);
  checkSameRank(caller, samples);
  const [anchor, positive, negative] = samples;
  const measure = (x1: Tensor, x2: Tensor) => checkTensor(caller, 'a distance', distance(x1, x2));
  // Outside the frame, since a user's function may keep what it makes.
  const [near, far, swapped] = [
    measure(anchor, positive),
    measure(anchor, negative),
    swap && measure(positive, negative),
  ];
  return temporaries(() => {
    const lead = (swapped ? far.minimum(swapped) : far).sub(near);
    return elementLoss(caller, marginRankingLossOp, [lead], reduction, [margin], [undefined]);
  });
}

/** Options of {@link tripletMarginLoss}. */
export interface TripletMarginLossFuncOptions extends TripletFuncOptions {
  /** The order of the norm. Defaults to 2. */
  p?: number;
  /** Added to each difference. Defaults to 1e-6. */
  eps?: number;
}

/** `max(0, margin + d(anchor, positive) - d(anchor, negative))`, where `d` is `pairwiseDistance`. */
export function tripletMarginLoss(
  anchor: Tensor,
  positive: Tensor,
  negative: Tensor,
  options?: FunctionalOptions<TripletMarginLossFuncOptions>,
): Tensor {
  const caller = 'tripletMarginLoss';
  if (isAutocastEnabled()) return inFloat32(caller, tripletMarginLoss, anchor, positive, negative, options);
  const given = readOptions(caller, options, ['margin', 'p', 'eps', 'swap', 'reduction']);
  const norm = { p: checkNumber(caller, 'p', given.p ?? 2), eps: checkNumber(caller, 'eps', given.eps ?? 1e-6) };
  return temporaries(() =>
    tripletLoss(caller, [anchor, positive, negative], given, (x1, x2) => pairwiseDistance(x1, x2, norm)),
  );
}

/** Options of {@link tripletMarginWithDistanceLoss}. */
export interface TripletMarginWithDistanceLossFuncOptions extends TripletFuncOptions {
  /** Defaults to `pairwiseDistance`. */
  distanceFunction?: DistanceFunction | null;
}

/** {@link tripletMarginLoss} with any distance. */
export function tripletMarginWithDistanceLoss(
  anchor: Tensor,
  positive: Tensor,
  negative: Tensor,
  options?: FunctionalOptions<TripletMarginWithDistanceLossFuncOptions>,
): Tensor {
  const caller = 'tripletMarginWithDistanceLoss';
  const given = readOptions(caller, options, ['distanceFunction', 'margin', 'swap', 'reduction']);
  const samples = [anchor, positive, negative];
  if (given.distanceFunction == null) return temporaries(() => tripletLoss(caller, samples, given, pairwiseDistance));
  const distance = checkDistance(caller, 'distanceFunction', given.distanceFunction);
  return tripletLoss(
    caller,
    samples,
    given,
    typeof distance === 'function' ? distance : (x1, x2) => distance.forward(x1, x2),
  );
}

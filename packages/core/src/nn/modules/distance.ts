/** Distances between vectors. */
import type { Tensor } from '../../tensor/tensor.js';
import { cosineSimilarity, pairwiseDistance } from '../functional/distance.js';
import { builtIn } from '../module/built-in.js';
import { defineOptions } from '../options/define.js';

/** Options of `CosineSimilarity`. */
export class CosineSimilarityOptions extends /* @__PURE__ */ defineOptions('CosineSimilarity', [], (is) => ({
  /** The dim that holds the vectors. Defaults to 1. */
  dim: is.integer().default(1),
  /** The least that a norm counts as. Defaults to 1e-8. */
  eps: is.number(0).default(1e-8),
})) {}

/** The cosine of the angle between vectors. */
export class CosineSimilarityImpl extends /* @__PURE__ */ builtIn(CosineSimilarityOptions, ['dim', 'eps']) {
  /** Takes two tensors that broadcast. The result lacks `dim`. */
  forward(x1: Tensor, x2: Tensor): Tensor {
    return cosineSimilarity(x1, x2, this.options.toObject());
  }
}

/** Options of `PairwiseDistance`. */
export class PairwiseDistanceOptions extends /* @__PURE__ */ defineOptions('PairwiseDistance', [], (is) => ({
  /** The order of the norm. Defaults to 2. */
  p: is.number().default(2),
  /** Added to each difference. Defaults to 1e-6. */
  eps: is.number().default(1e-6),
  /** Whether the last dim stays, with size 1. Defaults to false. */
  keepdim: is.boolean().default(false),
})) {}

/** The `p`-norm distance between the vectors along the last dim. */
export class PairwiseDistanceImpl extends /* @__PURE__ */ builtIn(PairwiseDistanceOptions, ['p', 'eps', 'keepdim']) {
  /** Takes two tensors that broadcast, such as `[N, D]` or `[D]`. */
  forward(x1: Tensor, x2: Tensor): Tensor {
    return pairwiseDistance(x1, x2, this.options.toObject());
  }
}

export { CosineSimilarityImpl as CosineSimilarity, PairwiseDistanceImpl as PairwiseDistance };

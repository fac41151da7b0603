/** Loss modules that pull like samples together and push others apart. */
import type { Tensor } from '../../../tensor/tensor.js';
import {
  checkDistance,
  cosineEmbeddingLoss,
  type DistanceFunction,
  hingeEmbeddingLoss,
  marginRankingLoss,
  tripletMarginLoss,
  tripletMarginWithDistanceLoss,
} from '../../functional/loss/similarity.js';
import { REDUCTIONS } from '../../functional/options.js';
import { builtIn } from '../../module/built-in.js';
import { Module } from '../../module/module.js';
import { defineOptions } from '../../options/define.js';

/** Options of `HingeEmbeddingLoss`. */
export class HingeEmbeddingLossOptions extends /* @__PURE__ */ defineOptions('HingeEmbeddingLoss', [], (is) => ({
  /** The distance from which on an unlike pair has no loss. Defaults to 1. */
  margin: is.number().default(1),
  /** Defaults to `'mean'`. */
  reduction: is.choice(...REDUCTIONS).default('mean'),
})) {}

/** The distance of like pairs, and how far that of unlike ones falls short of a margin. */
export class HingeEmbeddingLossImpl extends /* @__PURE__ */ builtIn(HingeEmbeddingLossOptions, ['margin']) {
  /** Takes distances, and targets of 1 or -1 that broadcast with them. */
  forward(input: Tensor, target: Tensor): Tensor {
    return hingeEmbeddingLoss(input, target, this.options.toObject());
  }
}

/** Options of `MarginRankingLoss`. */
export class MarginRankingLossOptions extends /* @__PURE__ */ defineOptions('MarginRankingLoss', [], (is) => ({
  /** How far ahead the input that ranks higher has to be. Defaults to 0. */
  margin: is.number().default(0),
  /** Defaults to `'mean'`. */
  reduction: is.choice(...REDUCTIONS).default('mean'),
})) {}

/** The hinge loss on the order of two scores. */
export class MarginRankingLossImpl extends /* @__PURE__ */ builtIn(MarginRankingLossOptions) {
  /** Takes tensors with one number of dims. The target is 1 where `input1` should be larger, and -1 elsewhere. */
  forward(input1: Tensor, input2: Tensor, target: Tensor): Tensor {
    return marginRankingLoss(input1, input2, target, this.options.toObject());
  }
}

/** Options of `CosineEmbeddingLoss`. */
export class CosineEmbeddingLossOptions extends /* @__PURE__ */ defineOptions('CosineEmbeddingLoss', [], (is) => ({
  /** The cosine below which an unlike pair has no loss. Defaults to 0. */
  margin: is.number().default(0),
  /** Defaults to `'mean'`. */
  reduction: is.choice(...REDUCTIONS).default('mean'),
})) {}

/** A loss on the cosine similarity of like and unlike pairs. */
export class CosineEmbeddingLossImpl extends /* @__PURE__ */ builtIn(CosineEmbeddingLossOptions, ['margin']) {
  /** Takes two `[N, D]` inputs and `[N]` targets of 1 or -1, or two `[D]` inputs and a 0-d target. */
  forward(input1: Tensor, input2: Tensor, target: Tensor): Tensor {
    return cosineEmbeddingLoss(input1, input2, target, this.options.toObject());
  }
}

/** Options of `TripletMarginLoss`. */
export class TripletMarginLossOptions extends /* @__PURE__ */ defineOptions('TripletMarginLoss', [], (is) => ({
  /** How much farther the negative sample has to be than the positive one. Defaults to 1. */
  margin: is
    .number()
    .where((margin) => margin > 0, 'positive')
    .default(1),
  /** The order of the norm. Defaults to 2. */
  p: is.number().default(2),
  /** Added to each difference. Defaults to 1e-6. */
  eps: is.number().default(1e-6),
  /** Whether the negative sample is measured from the positive one, where that is the nearer. Defaults to false. */
  swap: is.boolean().default(false),
  /** Defaults to `'mean'`. */
  reduction: is.choice(...REDUCTIONS).default('mean'),
})) {}

/** The hinge loss on an anchor's `p`-norm distances from a like and an unlike sample. */
export class TripletMarginLossImpl extends /* @__PURE__ */ builtIn(TripletMarginLossOptions, [
  'margin',
  'p',
  'eps',
  'swap',
]) {
  /** Takes three tensors of shape `[N, D]` or `[D]`. */
  forward(anchor: Tensor, positive: Tensor, negative: Tensor): Tensor {
    return tripletMarginLoss(anchor, positive, negative, this.options.toObject());
  }
}

/** Options of `TripletMarginWithDistanceLoss`. */
export class TripletMarginWithDistanceLossOptions extends /* @__PURE__ */ defineOptions(
  'TripletMarginWithDistanceLoss',
  [],
  (is) => ({
    /** A function of two tensors, or a module, which `reset()` registers. Defaults to `pairwiseDistance`. */
    distanceFunction: is.custom(checkDistance).optional(),
    /** How much farther the negative sample has to be than the positive one. Defaults to 1. */
    margin: is
      .number()
      .where((margin) => margin > 0, 'positive')
      .default(1),
    /** Whether the negative sample is measured from the positive one, where that is the nearer. Defaults to false. */
    swap: is.boolean().default(false),
    /** Defaults to `'mean'`. */
    reduction: is.choice(...REDUCTIONS).default('mean'),
  }),
) {}

/** `TripletMarginLoss` with any distance. */
export class TripletMarginWithDistanceLossImpl extends /* @__PURE__ */ builtIn(TripletMarginWithDistanceLossOptions, [
  'margin',
  'swap',
]) {
  /** The distance if it is a module, so that its parameters are trained, moved and saved. */
  declare distanceFunction: (Module & DistanceFunction) | undefined;

  override reset(): void {
    const distance = this.options.distanceFunction();
    if (distance instanceof Module) this.distanceFunction = this.registerModule('distance_function', distance);
  }

  /** Takes three tensors with one number of dims. */
  forward(anchor: Tensor, positive: Tensor, negative: Tensor): Tensor {
    return tripletMarginWithDistanceLoss(anchor, positive, negative, {
      ...this.options.toObject(),
      distanceFunction: this.distanceFunction ?? this.options.distanceFunction(),
    });
  }
}

export {
  CosineEmbeddingLossImpl as CosineEmbeddingLoss,
  HingeEmbeddingLossImpl as HingeEmbeddingLoss,
  MarginRankingLossImpl as MarginRankingLoss,
  TripletMarginLossImpl as TripletMarginLoss,
  TripletMarginWithDistanceLossImpl as TripletMarginWithDistanceLoss,
};

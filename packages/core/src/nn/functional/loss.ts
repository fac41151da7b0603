export * from './loss/binary.js';
export * from './loss/margin.js';
export * from './loss/probability.js';
export * from './loss/regression.js';
export type { ReductionOptions } from './loss/shared.js';
export {
  cosineEmbeddingLoss,
  type DistanceFunction,
  hingeEmbeddingLoss,
  type MarginLossFuncOptions,
  marginRankingLoss,
  type TripletMarginLossFuncOptions,
  type TripletMarginWithDistanceLossFuncOptions,
  tripletMarginLoss,
  tripletMarginWithDistanceLoss,
} from './loss/similarity.js';

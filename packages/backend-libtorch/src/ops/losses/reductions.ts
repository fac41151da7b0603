/** ATen's number for each reduction. */
export const REDUCTIONS = { none: 0, mean: 1, sum: 2 };

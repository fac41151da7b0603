/** Tensor ops whose decompositions take several passes. */

/** Attributes of `scatter_reduce`. */
export interface ScatterReduceAttrs {
  readonly dim: number;
  readonly reduce: 'prod' | 'amax' | 'amin';
  /** Whether the target's own element takes part, where any is scattered. */
  readonly includeSelf: boolean;
}

/** The operands of each op. */
export interface TensorOps<T> {
  /**
   * Gives, as int64, how many elements of `sequence` come before each of `values`, or with `right` do not come after it.
   * The two have one dtype, and differ only in their last size. NaN comes after everything.
   */
  searchsorted: [[sequence: T, values: T], { readonly right: boolean }];
  /** Gives the int64 position of the largest element so far along `dim`. Of equal ones it is the last, and NaN wins. */
  cummax: [[input: T], { readonly dim: number }];
  /** Like `cummax`, for the smallest. */
  cummin: [[input: T], { readonly dim: number }];
  /** Gives a copy of `target` with `source` combined into it. The operands are those of `scatter`, with `index` in range. */
  scatter_reduce: [[target: T, index: T, source: T], ScatterReduceAttrs];
}

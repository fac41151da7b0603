/** Sizes that the tables share. */

/** Lengths on both sides of the usual vector widths and unroll factors. */
export const TAILS = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 65];

/** A few of those, for ops that get many other rows. */
export const SOME_TAILS = [1, 3, 5, 17, 33];

/** Enough elements for a worker pool, and a prime, so that no split is even. */
export const POOLED = 131_101;

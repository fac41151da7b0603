/** The options that several poolings share. */
import { type AdaptiveSize, checkAdaptiveSize } from '../../functional/pool/geometry.js';
import type { kinds } from '../../options/kinds.js';

export const declareWindows = (is: typeof kinds, rank: number) => ({
  /** The size of a window along each pooled dim. */
  kernelSize: is.ints(rank, 1),
  /** The step between windows. Defaults to `kernelSize`. */
  stride: is.ints(rank, 1).optional(),
});

export const declarePadded = (is: typeof kinds, rank: number) => ({
  ...declareWindows(is, rank),
  /** How far windows reach past each side, at most half of `kernelSize`. Defaults to 0. */
  padding: is.ints(rank, 0).default(0),
});

export const declareCeilMode = (is: typeof kinds) => ({
  /** Whether a last window that reaches past the end is kept. Defaults to false. */
  ceilMode: is.boolean().default(false),
});

export const declareAdaptive = (is: typeof kinds, rank: number) => ({
  /** The size of the output along each pooled dim, or along all. Null keeps the input's. */
  outputSize: is.custom(
    (caller, name, value): AdaptiveSize => Object.freeze(checkAdaptiveSize(caller, name, value, rank)),
  ),
});

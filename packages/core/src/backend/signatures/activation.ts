/** The activations that are not plain pointwise ops, and the noise of dropout. */
import type { Key } from '../../ir/keyed-hash.js';
import type { WithContext } from '../kernels.js';

export { KEYED_BITS, keyedWord } from '../../ir/keyed-hash.js';

/**
 * Attributes of `random_scale`. The element at row-major position `i` draws `bits`, the leading `KEYED_BITS` bits of
 * `keyedWord(i, ...key)`. Its factor is 0 if `bits < cutoff`, and otherwise `base + slope * bits`.
 */
export interface RandomScaleAttrs {
  readonly key: Key;
  readonly cutoff: number;
  readonly base: number;
  readonly slope: number;
}

/** The inputs and attributes of each op. */
export interface ActivationOps<T> {
  /** Gives the first half of `input` along `dim`, times the sigmoid of the second half. */
  glu: [[input: T], { readonly dim: number }];
  /** Gives the gradient of `input`. */
  glu_backward: [[grad: T, input: T], { readonly dim: number }];
  /** Gives `input` where that is positive, and `input * weight` elsewhere. `weight` has its rank, and broadcasts to it. */
  _prelu_kernel: [[input: T, weight: T], undefined];
  /** Gives the gradients of `input` and `weight`, both in the shape of `input`. */
  _prelu_kernel_backward: [[grad: T, input: T, weight: T], undefined];
  /** Gives the gradient of Mish's input. */
  mish_backward: [[grad: T, input: T], undefined];
  /** Gives the gradient of Hardswish's input. */
  hardswish_backward: [[grad: T, input: T], undefined];
  /** Multiplies each element by a random factor. It is its own backward op, so a `context` can keep the factors. */
  random_scale: [[input: T], WithContext<RandomScaleAttrs>];
}

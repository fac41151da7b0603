/** Attention that never holds the whole matrix of scores. */
import type { Expr } from '../../ir/expr.js';
import type { WithContext } from '../kernels.js';

/** Dropout on the weights: those that {@link keepsWeight} keeps are multiplied by `gain`, and the others become 0. */
export interface AttentionDropout {
  /** An int32. */
  readonly seed: number;
  /** The probability of a drop, times 2^24. */
  readonly threshold: number;
  readonly gain: number;
}

/** Attributes of `flash_attention`. */
export interface AttentionAttrs {
  readonly scale: number;
  /** Whether query `i` sees only the keys up to `i`. It can come with a mask. */
  readonly isCausal: boolean;
  readonly dropout: AttentionDropout | undefined;
}

/** The multipliers of Chris Wellons's lowbias32 hash. */
const FIRST = 0x7feb352d;
const SECOND = 0x846ca68b | 0;

function scramble(word: Expr): Expr {
  const fold = (x: Expr, shift: number) => x.xor(x.with('shr', shift));
  return fold(fold(fold(word, 16).mul(FIRST), 15).mul(SECOND), 16);
}

function scrambleNumber(word: number): number {
  const once = Math.imul(word ^ (word >>> 16), FIRST);
  const twice = Math.imul(once ^ (once >>> 15), SECOND);
  return twice ^ (twice >>> 16);
}

/** The int32 that {@link keepsWeight} needs of query `i` in head `h` of sample `b`. `row` is `(b * H + h) * L + i`. */
export function dropoutRowKey(seed: Expr, row: Expr): Expr {
  return scramble(scramble(row).add(seed));
}

/** Whether dropout keeps the weight that a query gives to the key at `column`. All three operands are int32. */
export function keepsWeight(rowKey: Expr, column: Expr, threshold: Expr): Expr {
  return scramble(rowKey.add(column)).with('shr', 8).ge(threshold);
}

/** The two functions above on the host: writes what the first `count` weights of `row` are multiplied by, from `at` on. */
export function fillGains(
  gains: Float32Array | Float64Array,
  at: number,
  count: number,
  row: number,
  dropout: AttentionDropout,
): void {
  const { seed, threshold, gain } = dropout;
  const rowKey = scrambleNumber((scrambleNumber(row | 0) + seed) | 0);
  // The sign of a difference, since a branch on random bits would be mispredicted.
  for (let column = 0; column < count; column++)
    gains[at + column] = ((threshold - 1 - (scrambleNumber((rowKey + column) | 0) >>> 8)) >>> 31) * gain;
}

/**
 * `query` is `[B, H, L, E]`, `key` `[B, G, S, E]` and `value` `[B, G, S, V]`. G divides H, and query head `h` reads the
 * key and value of head `floor(h / (H / G))`. Any stride can be 0.
 *
 * A score is `scale * query[i] . key[j]`. `mask` has four dims and broadcasts to `[B, H, L, S]`. A bool one makes the
 * score -inf where it is false. A float one is added, and has the query's dtype or float32. The weights are the softmax of
 * a row of scores, and all 0 where every score is -inf. 16-bit floats are computed in float32.
 */
export interface AttentionOps<T> {
  /**
   * Gives `dropout(weights) @ value`, `[B, H, L, V]`, and the `[B, H, L]` logsumexp of each row of scores, which is
   * float32 for 16-bit inputs, and 0 where every score is -inf. The result is contiguous if `query` is.
   */
  flash_attention: [[query: T, key: T, value: T, mask: T | undefined], AttentionAttrs];
  /**
   * Gives the gradients of `query`, `key` and `value`. With `ofMask`, which a kernel may well decline, a fourth output is
   * the gradient of the mask, in its shape.
   */
  flash_attention_backward: [
    [grad: T, query: T, key: T, value: T, mask: T | undefined, output: T, logsumexp: T],
    WithContext<AttentionAttrs & { readonly ofMask: boolean }>,
  ];
  /**
   * Serves the decomposition. Gives what dropout multiplies a `[n, H, l, s]` block of weights by, in their dtype, which is
   * not a 16-bit one. Their values are not read. The `row` of query `i` of the block's matrix `m` is
   * `first + m * queryCount + i`.
   */
  attention_dropout: [[weights: T], AttentionDropout & { readonly first: number; readonly queryCount: number }];
}

/** Layer, RMS, group, instance and batch normalization, as one op and its backward. */

/**
 * The input is seen as `[N, C, S]`. `kind` says which of its elements share a mean and a variance:
 *
 * - `'layer'`: each of the N samples, where S and `groups` are 1.
 * - `'rms'`: the same, but the mean is taken to be 0.
 * - `'group'`: each of the `N * groups` runs of `C / groups * S` elements. With C groups it is instance normalization.
 * - `'batch'`: each of the C channels, over N and S.
 * - `'running'`: each channel too, but the running statistics stand in for those of the input.
 */
export interface NormAttrs {
  readonly kind: 'layer' | 'rms' | 'group' | 'batch' | 'running';
  readonly sizes: readonly [N: number, C: number, S: number];
  readonly groups: number;
  readonly eps: number;
  /** For `'batch'`: `running = (1 - momentum) * running + momentum * statistic`. */
  readonly momentum: number;
}

/**
 * Every operand and output is contiguous, and has any shape with the right number of elements. Those with C elements
 * share a dtype, which is the input's, or float32 beside a 16-bit input. `mean` and `rstd` have the compute type.
 */
export interface NormalizationOps<T> {
  /**
   * Gives `(input - mean) * rstd * weight[c] + bias[c]`, and then `mean` and `rstd`, which is `1 / sqrt(variance + eps)`
   * for the biased variance. That must stay accurate when the mean is large. `'rms'` gives only the result and `rstd`,
   * and `'running'` only the result. `'batch'` updates the running statistics in place if it has them (both or
   * neither), with the unbiased variance.
   */
  norm: [
    [input: T, weight: T | undefined, bias: T | undefined, runningMean: T | undefined, runningVar: T | undefined],
    NormAttrs,
  ];
  /**
   * Gives those gradients of the input, weight and bias that are `wanted`, in that order. For `'running'`, `rstd` is
   * the running variance instead, and `mean` the running mean, both in the compute type. `'rms'` has no `mean`.
   *
   * With `z = (input - mean) * rstd` and `g = grad * weight`, the input's is `rstd * (g - E[g] - z * E[g * z])`, where E
   * averages over the elements that share statistics. `'rms'` lacks `E[g]`, and `'running'` both averages. The weight's
   * and the bias's are the sums of `grad * z` and of `grad` for each channel.
   */
  norm_backward: [
    [grad: T, input: T, weight: T | undefined, mean: T | undefined, rstd: T],
    NormAttrs & { readonly wanted: readonly [input: boolean, weight: boolean, bias: boolean] },
  ];
}

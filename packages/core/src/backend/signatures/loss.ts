/** The fused losses, other than NLL, KL divergence and CTC. */
import type { IndexFault } from '../contract.js';
import type { NllLossAttrs, Reduction, WithContext } from '../kernels.js';

/** Attributes of `cross_entropy_loss`. */
export interface CrossEntropyAttrs extends NllLossAttrs {
  /** In `[0, 1]`. */
  readonly labelSmoothing: number;
}

/** Attributes of `multilabel_margin_loss`. `fault` reports a target out of range. */
export interface MarginAttrs {
  readonly reduction: Reduction;
  readonly fault: IndexFault;
}

/** Attributes of `multi_margin_loss`. */
export interface MultiMarginAttrs extends MarginAttrs {
  readonly p: 1 | 2;
  readonly margin: number;
}

/**
 * The losses that are a formula for each element and then a reduction. Each takes ATen's tensors in order, all of one
 * shape, and only a weight can be missing. `margin_ranking_loss` takes `input1 - input2` for its two inputs, and its
 * target is missing where that is 1.
 * The decomposition is one `map` or `map_sum` each way, so a backend that
 * compiles programs needs no kernel for them. A kernel must decline a call with values that PyTorch refuses.
 */
export type ElementLossName =
  | 'l1_loss'
  | 'mse_loss'
  | 'smooth_l1_loss'
  | 'huber_loss'
  | 'binary_cross_entropy'
  | 'binary_cross_entropy_with_logits'
  | 'soft_margin_loss'
  | 'hinge_embedding_loss'
  | 'margin_ranking_loss'
  | 'poisson_nll_loss'
  | 'gaussian_nll_loss';

/** Attributes of an elementwise loss. `scalars` are its other arguments in PyTorch's order, with 0 or 1 for a flag. */
export interface ElementLossAttrs {
  readonly reduction: Reduction;
  readonly scalars: readonly number[];
}

type ElementLossOps<T> = Record<ElementLossName, [(T | undefined)[], ElementLossAttrs]>;

/** Each takes the gradient of the loss and then the forward inputs, and gives the gradient of input number `operand`. */
type ElementLossBackwardOps<T> = Record<
  `${ElementLossName}_backward`,
  [(T | undefined)[], ElementLossAttrs & { readonly operand: number }]
>;

export interface LossOps<T> extends ElementLossOps<T>, ElementLossBackwardOps<T> {
  /**
   * Takes logits `[N, C, ...d]`, classes `[N, ...d]` and `[C]`. With `y = logSoftmax(input, 1)`, `w` the weight or ones,
   * and `e` the label smoothing, the loss of target `t` is `-(1 - e) * w[t] * y[t] - e / C * sum(w * y)`, where the last
   * term is left out if `e` is 0. An ignored target has loss 0. The mean divides by the sum of `w[t]` over the others.
   *
   * Gives the loss, and that 0-d total weight, which is float32 for a 16-bit input.
   */
  cross_entropy_loss: [[input: T, target: T, weight: T | undefined], CrossEntropyAttrs];
  /**
   * Gives the gradient of `input`, and computes the softmax `p` again for it. With `g` the gradient of one target's loss,
   * that is `g * (p * ((1 - e) * w[t] + e / C * sum(w)) - e / C * w)`, less `g * (1 - e) * w[t]` at class `t`.
   */
  cross_entropy_loss_backward: [
    [grad: T, input: T, target: T, weight: T | undefined, totalWeight: T],
    CrossEntropyAttrs,
  ];

  /**
   * Takes `[N, C]`, `[N]` and `[C]`. The loss of a row `x` with target `t` is `weight[t] / C` times the sum of `z ** p`
   * over the other classes `i` where `z = margin - x[t] + x[i]` is positive.
   */
  multi_margin_loss: [[input: T, target: T, weight: T | undefined], MultiMarginAttrs];
  /** Gives the gradient of `input`. */
  multi_margin_loss_backward: [[grad: T, input: T, target: T, weight: T | undefined], MultiMarginAttrs];

  /**
   * Takes `[N, C]` twice. Targets are in `[-1, C)`, and a row's labels end at its first -1. The loss of a row `x` is the
   * sum of the positive `(1 - x[j] + x[i]) / C`, over its labels `j` with repeats and the classes `i` not among them.
   */
  multilabel_margin_loss: [[input: T, target: T], MarginAttrs];
  /** Gives the gradient of `input`. */
  multilabel_margin_loss_backward: [[grad: T, input: T, target: T], WithContext<MarginAttrs>];

  /** Takes `[N, D]`. Gives the `p`-norm of `input[i] - input[j]` for each `i < j`, in row-major order. */
  _pdist_forward: [[input: T], { readonly p: number }];
  /** Gives the gradient of `input`. */
  _pdist_backward: [[grad: T, input: T, distances: T], { readonly p: number }];
}

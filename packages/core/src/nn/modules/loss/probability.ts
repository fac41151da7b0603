/** Loss modules over class probabilities. */
import type { Lengths } from '../../../ops/nn/ctc-lengths.js';
import type { Tensor } from '../../../tensor/tensor.js';
import { ctcLoss } from '../../functional/ctc-loss.js';
import { crossEntropy, klDiv, nllLoss } from '../../functional/loss.js';
import { REDUCTIONS } from '../../functional/options.js';
import { builtIn } from '../../module/built-in.js';
import { defineOptions } from '../../options/define.js';

/** Options of `NLLLoss`. */
export class NLLLossOptions extends /* @__PURE__ */ defineOptions('NLLLoss', [], (is) => ({
  /** A `[C]` weight for each class, which `reset()` makes the module's `weight` buffer. Defaults to none. */
  weight: is.tensor().optional(),
  /** A target that adds nothing to the loss or its gradient. Defaults to -100. */
  ignoreIndex: is.integer().default(-100),
  /** Defaults to `'mean'`, which divides by the total weight of the counted targets. */
  reduction: is.choice(...REDUCTIONS).default('mean'),
})) {}

/** The negative log-likelihood of class targets. */
export class NLLLossImpl extends /* @__PURE__ */ builtIn(NLLLossOptions) {
  /** The `[C]` weight of each class, or undefined. It is a buffer, and can be replaced. */
  declare weight: Tensor | undefined;

  override reset(): void {
    this.weight = this.registerBuffer('weight', this.options.weight());
  }

  /**
   * Takes log-probabilities `[N, C, ...d]` with int64 or int32 targets `[N, ...d]`, or `[C]` with a 0-d target. A
   * target outside `[0, C)` that is not `ignoreIndex` throws an `IndexError`.
   */
  forward(input: Tensor, target: Tensor): Tensor {
    const { options, weight } = this;
    return nllLoss(input, target, { weight, ignoreIndex: options.ignoreIndex(), reduction: options.reduction() });
  }
}

/** Options of `CrossEntropyLoss`. */
export class CrossEntropyLossOptions extends /* @__PURE__ */ defineOptions('CrossEntropyLoss', [], (is) => ({
  /** A `[C]` weight for each class, which `reset()` makes the module's `weight` buffer. Defaults to none. */
  weight: is.tensor().optional(),
  /** A class target that adds nothing to the loss or its gradient. Defaults to -100. */
  ignoreIndex: is.integer().default(-100),
  /** Defaults to `'mean'`, which for class targets divides by their total weight. */
  reduction: is.choice(...REDUCTIONS).default('mean'),
  /** The share, in `[0, 1]`, of each target that is spread evenly over all classes. Defaults to 0. */
  labelSmoothing: is
    .number(0)
    .where((share) => share <= 1, 'at most 1')
    .default(0),
})) {}

/** The cross-entropy between the softmax of logits and a target. */
export class CrossEntropyLossImpl extends /* @__PURE__ */ builtIn(CrossEntropyLossOptions) {
  /** The `[C]` weight of each class, or undefined. It is a buffer, and can be replaced. */
  declare weight: Tensor | undefined;

  override reset(): void {
    this.weight = this.registerBuffer('weight', this.options.weight());
  }

  /**
   * Takes logits `[N, C, ...d]` or `[C]`, with int64 or int32 classes `[N, ...d]` or probabilities in the input's shape.
   * A class outside `[0, C)` that is not `ignoreIndex` throws an `IndexError`.
   */
  forward(input: Tensor, target: Tensor): Tensor {
    return crossEntropy(input, target, { ...this.options.toObject(), weight: this.weight });
  }
}

/** Options of `KLDivLoss`. Takes `reduction` by position. */
export class KLDivLossOptions extends /* @__PURE__ */ defineOptions('KLDivLoss', ['reduction'], (is) => ({
  /** Defaults to `'mean'`, over all elements. `'batchmean'` divides the sum by the batch size, giving the divergence. */
  reduction: is.choice(...REDUCTIONS, 'batchmean').default('mean'),
  /** Whether the target holds log-probabilities. Defaults to false. */
  logTarget: is.boolean().default(false),
})) {}

/** The Kullback-Leibler divergence of a target distribution from the input. */
export class KLDivLossImpl extends /* @__PURE__ */ builtIn(KLDivLossOptions) {
  /** Takes log-probabilities and a target that broadcast together. A class whose target probability is 0 adds 0. */
  forward(input: Tensor, target: Tensor): Tensor {
    return klDiv(input, target, this.options.toObject());
  }
}

/** Options of `CTCLoss`. */
export class CTCLossOptions extends /* @__PURE__ */ defineOptions('CTCLoss', [], (is) => ({
  /** The class that stands for no label. Defaults to 0. */
  blank: is.integer(0).default(0),
  /** Defaults to `'mean'`, which first divides each loss by the length of its target. */
  reduction: is.choice(...REDUCTIONS).default('mean'),
  /** Whether a target that cannot be aligned gives a loss and gradient of 0, not +inf and NaN. Defaults to false. */
  zeroInfinity: is.boolean().default(false),
})) {}

/** The connectionist temporal classification loss, for sequences whose alignment is unknown. */
export class CTCLossImpl extends /* @__PURE__ */ builtIn(CTCLossOptions) {
  /**
   * Takes `[T, N, C]` log-probabilities, or `[T, C]` for one sample, and targets that are padded to `[N, S]` or
   * concatenated. Lengths are tensors or arrays. A length or label out of range throws an `IndexError`.
   */
  forward(logProbs: Tensor, targets: Tensor, inputLengths: Lengths, targetLengths: Lengths): Tensor {
    return ctcLoss(logProbs, targets, inputLengths, targetLengths, this.options.toObject());
  }
}

export {
  CrossEntropyLossImpl as CrossEntropyLoss,
  CTCLossImpl as CTCLoss,
  KLDivLossImpl as KLDivLoss,
  NLLLossImpl as NLLLoss,
};

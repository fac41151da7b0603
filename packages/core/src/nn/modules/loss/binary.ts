/** Loss modules where each element is a choice between two classes. */
import type { Tensor } from '../../../tensor/tensor.js';
import {
  binaryCrossEntropy,
  binaryCrossEntropyWithLogits,
  multilabelSoftMarginLoss,
  softMarginLoss,
} from '../../functional/loss/binary.js';
import { REDUCTIONS } from '../../functional/options.js';
import { builtIn } from '../../module/built-in.js';
import { defineOptions } from '../../options/define.js';

/** Options of `BCELoss`. */
export class BCELossOptions extends /* @__PURE__ */ defineOptions('BCELoss', [], (is) => ({
  /** A factor that broadcasts to the input, which `reset()` makes the module's `weight` buffer. Defaults to none. */
  weight: is.tensor().optional(),
  /** Defaults to `'mean'`. */
  reduction: is.choice(...REDUCTIONS).default('mean'),
})) {}

/** The binary cross-entropy of probabilities. */
export class BCELossImpl extends /* @__PURE__ */ builtIn(BCELossOptions) {
  /** The factor of each loss, or undefined. It is a buffer, and can be replaced. */
  declare weight: Tensor | undefined;

  override reset(): void {
    this.weight = this.registerBuffer('weight', this.options.weight());
  }

  /** Takes probabilities of one shape and dtype. A value outside `[0, 1]` throws an `ArgumentError`. */
  forward(input: Tensor, target: Tensor): Tensor {
    return binaryCrossEntropy(input, target, { weight: this.weight, reduction: this.options.reduction() });
  }
}

/** Options of `BCEWithLogitsLoss`. */
export class BCEWithLogitsLossOptions extends /* @__PURE__ */ defineOptions('BCEWithLogitsLoss', [], (is) => ({
  /** A factor that broadcasts to the input, which `reset()` makes the module's `weight` buffer. Defaults to none. */
  weight: is.tensor().optional(),
  /** A factor for the positive class's term, which becomes the `pos_weight` buffer. Defaults to none. */
  posWeight: is.tensor().optional(),
  /** Defaults to `'mean'`. */
  reduction: is.choice(...REDUCTIONS).default('mean'),
})) {}

/** The binary cross-entropy of the sigmoid of logits. */
export class BCEWithLogitsLossImpl extends /* @__PURE__ */ builtIn(BCEWithLogitsLossOptions) {
  /** The factor of each loss, or undefined. It is a buffer, and can be replaced. */
  declare weight: Tensor | undefined;
  /** The factor of the positive class's term, or undefined. It is a buffer, and can be replaced. */
  declare posWeight: Tensor | undefined;

  override reset(): void {
    this.weight = this.registerBuffer('weight', this.options.weight());
    this.posWeight = this.registerBuffer('pos_weight', this.options.posWeight());
  }

  /** Takes logits, and floating-point targets of the same shape. */
  forward(input: Tensor, target: Tensor): Tensor {
    return binaryCrossEntropyWithLogits(input, target, {
      weight: this.weight,
      posWeight: this.posWeight,
      reduction: this.options.reduction(),
    });
  }
}

/** Options of `MultiLabelSoftMarginLoss`. */
export class MultiLabelSoftMarginLossOptions extends /* @__PURE__ */ defineOptions(
  'MultiLabelSoftMarginLoss',
  [],
  (is) => ({
    /** A factor that broadcasts to the input, which `reset()` makes the module's `weight` buffer. Defaults to none. */
    weight: is.tensor().optional(),
    /** Defaults to `'mean'`. */
    reduction: is.choice(...REDUCTIONS).default('mean'),
  }),
) {}

/** The binary cross-entropy of logits, averaged over the classes. */
export class MultiLabelSoftMarginLossImpl extends /* @__PURE__ */ builtIn(MultiLabelSoftMarginLossOptions) {
  /** The factor of each loss, or undefined. It is a buffer, and can be replaced. */
  declare weight: Tensor | undefined;

  override reset(): void {
    this.weight = this.registerBuffer('weight', this.options.weight());
  }

  /** Takes `[N, C]` or `[C]` logits, and labels of 0 or 1 in that shape. */
  forward(input: Tensor, target: Tensor): Tensor {
    return multilabelSoftMarginLoss(input, target, { weight: this.weight, reduction: this.options.reduction() });
  }
}

/** Options of `SoftMarginLoss`. Takes `reduction` by position. */
export class SoftMarginLossOptions extends /* @__PURE__ */ defineOptions('SoftMarginLoss', ['reduction'], (is) => ({
  /** Defaults to `'mean'`. */
  reduction: is.choice(...REDUCTIONS).default('mean'),
})) {}

/** The logistic loss, `log(1 + exp(-target * input))`. */
export class SoftMarginLossImpl extends /* @__PURE__ */ builtIn(SoftMarginLossOptions) {
  /** Takes scores, and targets of -1 or 1 that broadcast to them. */
  forward(input: Tensor, target: Tensor): Tensor {
    return softMarginLoss(input, target, this.options.toObject());
  }
}

export {
  BCELossImpl as BCELoss,
  BCEWithLogitsLossImpl as BCEWithLogitsLoss,
  MultiLabelSoftMarginLossImpl as MultiLabelSoftMarginLoss,
  SoftMarginLossImpl as SoftMarginLoss,
};

/** Hinge loss modules over several classes. */
import type { Tensor } from '../../../tensor/tensor.js';
import { multilabelMarginLoss, multiMarginLoss } from '../../functional/loss/margin.js';
import { REDUCTIONS } from '../../functional/options.js';
import { builtIn, format } from '../../module/built-in.js';
import { formatEnum, formatVector } from '../../module/cpp-print.js';
import { defineOptions } from '../../options/define.js';

/** Options of `MultiMarginLoss`. */
export class MultiMarginLossOptions extends /* @__PURE__ */ defineOptions('MultiMarginLoss', [], (is) => ({
  /** The power of each term, 1 or 2. Defaults to 1. */
  p: is
    .integer()
    .where((p) => p === 1 || p === 2, '1 or 2')
    .default(1),
  /** How far ahead the target's score has to be. Defaults to 1. */
  margin: is.number().default(1),
  /** A `[C]` weight for each class, which `reset()` makes the module's `weight` buffer. Defaults to none. */
  weight: is
    .tensor()
    .where(({ ndim }) => ndim === 1, '1-d')
    .optional(),
  /** Defaults to `'mean'`. */
  reduction: is.choice(...REDUCTIONS).default('mean'),
})) {}

/** The hinge loss of one class against each of the others. */
export class MultiMarginLossImpl extends /* @__PURE__ */ builtIn(MultiMarginLossOptions) {
  /** The `[C]` weight of each class, or undefined. It is a buffer, and can be replaced. */
  declare weight: Tensor | undefined;

  override reset(): void {
    this.weight = this.registerBuffer('weight', this.options.weight());
  }

  /** Takes `[N, C]` scores with `[N]` classes, or `[C]` with one. A class outside `[0, C)` throws an `IndexError`. */
  forward(input: Tensor, target: Tensor): Tensor {
    return multiMarginLoss(input, target, { ...this.options.toObject(), weight: this.weight });
  }

  override prettyPrint(): string {
    const { p, margin, reduction } = this.options.toObject();
    const weight = formatVector(this.weight);
    return `torch::nn::MultiMarginLoss(p=${p}, margin=${format(margin)}, weight=${weight}, reduction=${formatEnum(reduction)})`;
  }
}

/** Options of `MultiLabelMarginLoss`. Takes `reduction` by position. */
export class MultiLabelMarginLossOptions extends /* @__PURE__ */ defineOptions(
  'MultiLabelMarginLoss',
  ['reduction'],
  (is) => ({
    /** Defaults to `'mean'`. */
    reduction: is.choice(...REDUCTIONS).default('mean'),
  }),
) {}

/** The hinge loss of each of a sample's labels against each of the other classes. */
export class MultiLabelMarginLossImpl extends /* @__PURE__ */ builtIn(MultiLabelMarginLossOptions) {
  /** Takes `[N, C]` or `[C]` scores, and in that shape each sample's labels, which end at the first -1. */
  forward(input: Tensor, target: Tensor): Tensor {
    return multilabelMarginLoss(input, target, this.options.toObject());
  }
}

export { MultiLabelMarginLossImpl as MultiLabelMarginLoss, MultiMarginLossImpl as MultiMarginLoss };

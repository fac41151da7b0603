/** Loss modules for real-valued targets. */
import type { Tensor } from '../../../tensor/tensor.js';
import {
  gaussianNllLoss,
  huberLoss,
  l1Loss,
  mseLoss,
  poissonNllLoss,
  smoothL1Loss,
} from '../../functional/loss/regression.js';
import { REDUCTIONS } from '../../functional/options.js';
import { builtIn } from '../../module/built-in.js';
import { defineOptions } from '../../options/define.js';

/** Options of `L1Loss`. Takes `reduction` by position. */
export class L1LossOptions extends /* @__PURE__ */ defineOptions('L1Loss', ['reduction'], (is) => ({
  /** Defaults to `'mean'`. */
  reduction: is.choice(...REDUCTIONS).default('mean'),
})) {}

/** The absolute error. */
export class L1LossImpl extends /* @__PURE__ */ builtIn(L1LossOptions) {
  /** Takes two tensors that broadcast. */
  forward(input: Tensor, target: Tensor): Tensor {
    return l1Loss(input, target, this.options.toObject());
  }
}

/** Options of `MSELoss`. Takes `reduction` by position. */
export class MSELossOptions extends /* @__PURE__ */ defineOptions('MSELoss', ['reduction'], (is) => ({
  /** Defaults to `'mean'`. */
  reduction: is.choice(...REDUCTIONS).default('mean'),
})) {}

/** The squared error. */
export class MSELossImpl extends /* @__PURE__ */ builtIn(MSELossOptions) {
  /** Takes two tensors that broadcast. */
  forward(input: Tensor, target: Tensor): Tensor {
    return mseLoss(input, target, this.options.toObject());
  }
}

/** Options of `SmoothL1Loss`. Takes `reduction` by position. */
export class SmoothL1LossOptions extends /* @__PURE__ */ defineOptions('SmoothL1Loss', ['reduction'], (is) => ({
  /** The error from which on the loss is linear. Defaults to 1. */
  beta: is.number(0).default(1),
  /** Defaults to `'mean'`. */
  reduction: is.choice(...REDUCTIONS).default('mean'),
})) {}

/** The absolute error, rounded off to a parabola below `beta`. */
export class SmoothL1LossImpl extends /* @__PURE__ */ builtIn(SmoothL1LossOptions) {
  /** Takes two tensors that broadcast. */
  forward(input: Tensor, target: Tensor): Tensor {
    return smoothL1Loss(input, target, this.options.toObject());
  }

  /** LibTorch prints this one without parentheses. */
  override prettyPrint(): string {
    return 'torch::nn::SmoothL1Loss';
  }
}

/** Options of `HuberLoss`. Takes `reduction` by position. */
export class HuberLossOptions extends /* @__PURE__ */ defineOptions('HuberLoss', ['reduction'], (is) => ({
  /** The error from which on the loss is linear. Defaults to 1. */
  delta: is
    .number()
    .where((delta) => delta > 0, 'positive')
    .default(1),
  /** Defaults to `'mean'`. */
  reduction: is.choice(...REDUCTIONS).default('mean'),
})) {}

/** Half the squared error, continued as a line from `delta` on. */
export class HuberLossImpl extends /* @__PURE__ */ builtIn(HuberLossOptions) {
  /** Takes two tensors that broadcast. */
  forward(input: Tensor, target: Tensor): Tensor {
    return huberLoss(input, target, this.options.toObject());
  }

  /** LibTorch prints this one without parentheses. */
  override prettyPrint(): string {
    return 'torch::nn::HuberLoss';
  }
}

/** Options of `PoissonNLLLoss`. */
export class PoissonNLLLossOptions extends /* @__PURE__ */ defineOptions('PoissonNLLLoss', [], (is) => ({
  /** Whether the input is the logarithm of the rate. Defaults to true. */
  logInput: is.boolean().default(true),
  /** Whether Stirling's approximation of `log(target!)` is added. Defaults to false. */
  full: is.boolean().default(false),
  /** Added to the rate before its logarithm is taken, without `logInput`. Defaults to 1e-8. */
  eps: is.number().default(1e-8),
  /** Defaults to `'mean'`. */
  reduction: is.choice(...REDUCTIONS).default('mean'),
})) {}

/** The negative log-likelihood of counts under a Poisson distribution. */
export class PoissonNLLLossImpl extends /* @__PURE__ */ builtIn(PoissonNLLLossOptions) {
  /** Takes rates, or their logarithms, and counts that broadcast with them. */
  forward(input: Tensor, target: Tensor): Tensor {
    return poissonNllLoss(input, target, this.options.toObject());
  }
}

/** Options of `GaussianNLLLoss`. */
export class GaussianNLLLossOptions extends /* @__PURE__ */ defineOptions('GaussianNLLLoss', [], (is) => ({
  /** Whether the constant `log(2 * pi) / 2` is added. Defaults to false. */
  full: is.boolean().default(false),
  /** The least that a variance counts as. Defaults to 1e-6. */
  eps: is.number().default(1e-6),
  /** Defaults to `'mean'`. */
  reduction: is.choice(...REDUCTIONS).default('mean'),
})) {}

/** The negative log-likelihood of targets under normal distributions. */
export class GaussianNLLLossImpl extends /* @__PURE__ */ builtIn(GaussianNLLLossOptions) {
  /** Takes means, targets, and a variance that is a number or has the means' shape, perhaps with one size of 1 or without
   * the last dim. A negative variance throws an `ArgumentError`. */
  forward(input: Tensor, target: Tensor, variance: Tensor | number): Tensor {
    return gaussianNllLoss(input, target, variance, this.options.toObject());
  }
}

export {
  GaussianNLLLossImpl as GaussianNLLLoss,
  HuberLossImpl as HuberLoss,
  L1LossImpl as L1Loss,
  MSELossImpl as MSELoss,
  PoissonNLLLossImpl as PoissonNLLLoss,
  SmoothL1LossImpl as SmoothL1Loss,
};

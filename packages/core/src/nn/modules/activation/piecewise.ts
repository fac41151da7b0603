/** Activation modules that are joined from pieces. */

import { ArgumentError } from '../../../errors.js';
import { empty } from '../../../ops/creation.js';
import type { Tensor } from '../../../tensor/tensor.js';
import {
  hardshrink,
  hardsigmoid,
  hardswish,
  hardtanh,
  leakyRelu,
  prelu,
  relu,
  relu6,
  rrelu,
  softshrink,
  threshold,
} from '../../functional/activation.js';
import { constant_ } from '../../init/fill.js';
import { builtIn, format } from '../../module/built-in.js';
import { defineOptions } from '../../options/define.js';
import { onlyInPlace } from './in-place.js';

/** Options of `ReLU`. Takes `inplace` by position. */
export class ReLUOptions extends /* @__PURE__ */ defineOptions('ReLU', ['inplace'], onlyInPlace) {}

/** `max(x, 0)` for each element. */
export class ReLUImpl extends /* @__PURE__ */ builtIn(ReLUOptions, [], ['inplace']) {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return relu(input, this.options.toObject());
  }
}

/** Options of `ReLU6`. Takes `inplace` by position. */
export class ReLU6Options extends /* @__PURE__ */ defineOptions('ReLU6', ['inplace'], onlyInPlace) {}

/** `x`, clamped to `[0, 6]`. */
export class ReLU6Impl extends /* @__PURE__ */ builtIn(ReLU6Options, [], ['inplace']) {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return relu6(input, this.options.toObject());
  }
}

/** Options of `LeakyReLU`. Takes `negativeSlope` by position. */
export class LeakyReLUOptions extends /* @__PURE__ */ defineOptions('LeakyReLU', ['negativeSlope'], (is) => ({
  /** The slope below 0. Defaults to 0.01. */
  negativeSlope: is.number().default(0.01),
  /** Whether to overwrite the input and return it. Defaults to false. */
  inplace: is.boolean().default(false),
})) {}

/** `x` above 0, and `negativeSlope * x` elsewhere. */
export class LeakyReLUImpl extends /* @__PURE__ */ builtIn(LeakyReLUOptions, ['negativeSlope'], ['inplace']) {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return leakyRelu(input, this.options.toObject());
  }
}

/** Options of `Hardtanh`. Takes `minVal` and `maxVal` by position. */
export class HardtanhOptions extends /* @__PURE__ */ defineOptions('Hardtanh', ['minVal', 'maxVal'], (is) => ({
  /** The least result. Defaults to -1. */
  minVal: is.number().default(-1),
  /** The greatest result. Defaults to 1. */
  maxVal: is.number().default(1),
  /** Whether to overwrite the input and return it. Defaults to false. */
  inplace: is.boolean().default(false),
})) {}

/** `x`, clamped to `[minVal, maxVal]`. Throws unless `maxVal` is the greater. */
export class HardtanhImpl extends /* @__PURE__ */ builtIn(HardtanhOptions, ['minVal', 'maxVal'], ['inplace']) {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return hardtanh(input, this.options.toObject());
  }

  override reset(): void {
    const { minVal, maxVal } = this.options.toObject();
    if (maxVal <= minVal) throw new ArgumentError(`Hardtanh: maxVal must be above minVal, got ${maxVal} and ${minVal}`);
  }
}

/** Options of `Hardsigmoid`. Takes `inplace` by position. */
export class HardsigmoidOptions extends /* @__PURE__ */ defineOptions('Hardsigmoid', ['inplace'], onlyInPlace) {}

/** `x / 6 + 1 / 2`, clamped to `[0, 1]`. */
export class HardsigmoidImpl extends /* @__PURE__ */ builtIn(HardsigmoidOptions, [], ['inplace']) {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return hardsigmoid(input, this.options.toObject());
  }
}

/** Options of `Hardswish`. Takes `inplace` by position. */
export class HardswishOptions extends /* @__PURE__ */ defineOptions('Hardswish', ['inplace'], onlyInPlace) {}

/** `x * hardsigmoid(x)`. */
export class HardswishImpl extends /* @__PURE__ */ builtIn(HardswishOptions, [], ['inplace']) {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return hardswish(input, this.options.toObject());
  }
}

/** Options of `Hardshrink`. Takes `lambda` by position. */
export class HardshrinkOptions extends /* @__PURE__ */ defineOptions('Hardshrink', ['lambda'], (is) => ({
  /** The largest magnitude that becomes 0. Defaults to 0.5. */
  lambda: is.number().default(0.5),
})) {}

/** 0 within `lambda` of 0, and `x` elsewhere. */
export class HardshrinkImpl extends /* @__PURE__ */ builtIn(HardshrinkOptions) {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return hardshrink(input, this.options.toObject());
  }

  override prettyPrint(): string {
    return `torch::nn::Hardshrink(${format(this.options.lambda())})`;
  }
}

/** Options of `Softshrink`. Takes `lambda` by position. */
export class SoftshrinkOptions extends /* @__PURE__ */ defineOptions('Softshrink', ['lambda'], (is) => ({
  /** How far elements move, at least 0. Defaults to 0.5. */
  lambda: is.number(0).default(0.5),
})) {}

/** `x`, moved toward 0 by `lambda` but not past it. */
export class SoftshrinkImpl extends /* @__PURE__ */ builtIn(SoftshrinkOptions) {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return softshrink(input, this.options.toObject());
  }

  override prettyPrint(): string {
    return `torch::nn::Softshrink(${format(this.options.lambda())})`;
  }
}

/** Options of `Threshold`. Takes `threshold` and `value` by position. */
export class ThresholdOptions extends /* @__PURE__ */ defineOptions('Threshold', ['threshold', 'value'], (is) => ({
  /** The largest element that is replaced. */
  threshold: is.number(),
  /** What replaces it. */
  value: is.number(),
  /** Whether to overwrite the input and return it. Defaults to false. */
  inplace: is.boolean().default(false),
})) {}

/** `x` above `threshold`, and `value` elsewhere. */
export class ThresholdImpl extends /* @__PURE__ */ builtIn(ThresholdOptions, ['threshold', 'value'], ['inplace']) {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return threshold(input, this.options.toObject());
  }
}

/** Options of `RReLU`. Takes `lower` and `upper` by position. */
export class RReLUOptions extends /* @__PURE__ */ defineOptions('RReLU', ['lower', 'upper'], (is) => ({
  /** The least slope. Defaults to 1/8. */
  lower: is.number().default(1 / 8),
  /** The greatest slope. Defaults to 1/3. */
  upper: is.number().default(1 / 3),
  /** Whether to overwrite the input and return it. Defaults to false. */
  inplace: is.boolean().default(false),
})) {}

/** A leaky ReLU with a random slope for each element in training mode, and with their mean in evaluation mode. */
export class RReLUImpl extends /* @__PURE__ */ builtIn(RReLUOptions, ['lower', 'upper'], ['inplace']) {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return rrelu(input, { ...this.options.toObject(), training: this.isTraining() });
  }
}

/** Options of `PReLU`. Takes `numParameters` by position. */
export class PReLUOptions extends /* @__PURE__ */ defineOptions('PReLU', ['numParameters'], (is) =>
  is.placed({
    /** How many slopes to learn: 1, the default, or one for each channel. */
    numParameters: is.integer(0).default(1),
    /** The value that the slopes start from. Defaults to 0.25. */
    init: is.number().default(0.25),
  }),
) {}

/** A leaky ReLU whose slopes are learned. */
export class PReLUImpl extends /* @__PURE__ */ builtIn(PReLUOptions, ['numParameters']) {
  /** The `[numParameters]` slopes. */
  declare weight: Tensor;

  override reset(): void {
    const { numParameters, dtype, device } = this.options.toObject();
    this.weight = this.registerParameter('weight', empty([numParameters], { dtype, device }));
    this.resetParameters();
  }

  /** Sets every slope to `init`, in place. */
  resetParameters(): void {
    constant_(this.weight, this.options.init());
  }

  /** Keeps the shape of `input`, whose channels are dim 1. */
  forward(input: Tensor): Tensor {
    return prelu(input, this.weight);
  }
}

export {
  HardshrinkImpl as Hardshrink,
  HardsigmoidImpl as Hardsigmoid,
  HardswishImpl as Hardswish,
  HardtanhImpl as Hardtanh,
  LeakyReLUImpl as LeakyReLU,
  PReLUImpl as PReLU,
  ReLU6Impl as ReLU6,
  ReLUImpl as ReLU,
  RReLUImpl as RReLU,
  SoftshrinkImpl as Softshrink,
  ThresholdImpl as Threshold,
};

/** Activation modules that are curves. */

import type { Tensor } from '../../../tensor/tensor.js';
import {
  celu,
  elu,
  gelu,
  logsigmoid,
  mish,
  selu,
  sigmoid,
  silu,
  softplus,
  softsign,
  tanh,
  tanhshrink,
} from '../../functional/activation.js';
import { builtIn } from '../../module/built-in.js';
import { defineOptions } from '../../options/define.js';
import { withoutOptions } from '../without-options.js';
import { onlyInPlace } from './in-place.js';

/** Options of `ELU`. Takes `alpha` by position. */
export class ELUOptions extends /* @__PURE__ */ defineOptions('ELU', ['alpha'], (is) => ({
  /** The depth of the negative side. Defaults to 1. */
  alpha: is.number().default(1),
  /** Whether to overwrite the input and return it. Defaults to false. */
  inplace: is.boolean().default(false),
})) {}

/** `x` above 0, and `alpha * (exp(x) - 1)` elsewhere. */
export class ELUImpl extends /* @__PURE__ */ builtIn(ELUOptions, ['alpha'], ['inplace']) {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return elu(input, this.options.toObject());
  }
}

/** Options of `SELU`. Takes `inplace` by position. */
export class SELUOptions extends /* @__PURE__ */ defineOptions('SELU', ['inplace'], onlyInPlace) {}

/** The ELU whose constants keep a mean of 0 and a variance of 1. */
export class SELUImpl extends /* @__PURE__ */ builtIn(SELUOptions, [], ['inplace']) {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return selu(input, this.options.toObject());
  }
}

/** Options of `CELU`. Takes `alpha` by position. */
export class CELUOptions extends /* @__PURE__ */ defineOptions('CELU', ['alpha'], (is) => ({
  /** The depth of the negative side, which is not 0. Defaults to 1. */
  alpha: is
    .number()
    .where((alpha) => alpha !== 0, 'other than 0')
    .default(1),
  /** Whether to overwrite the input and return it. Defaults to false. */
  inplace: is.boolean().default(false),
})) {}

/** `x` above 0, and `alpha * (exp(x / alpha) - 1)` elsewhere. */
export class CELUImpl extends /* @__PURE__ */ builtIn(CELUOptions, ['alpha'], ['inplace']) {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return celu(input, this.options.toObject());
  }
}

/** Options of `GELU`. Takes `approximate` by position. */
export class GELUOptions extends /* @__PURE__ */ defineOptions('GELU', ['approximate'], (is) => ({
  /** `'tanh'` estimates the CDF with a tanh. Defaults to `'none'`. */
  approximate: is.choice('none', 'tanh').default('none'),
})) {}

/** `x` times the normal distribution's CDF at `x`. */
export class GELUImpl extends /* @__PURE__ */ builtIn(GELUOptions) {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return gelu(input, this.options.toObject());
  }
}

/** Options of `SiLU`. Takes `inplace` by position. */
export class SiLUOptions extends /* @__PURE__ */ defineOptions('SiLU', ['inplace'], onlyInPlace) {}

/** `x * sigmoid(x)`. */
export class SiLUImpl extends /* @__PURE__ */ builtIn(SiLUOptions, [], ['inplace']) {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return silu(input, this.options.toObject());
  }
}

/** Options of `Mish`. Takes `inplace` by position. */
export class MishOptions extends /* @__PURE__ */ defineOptions('Mish', ['inplace'], onlyInPlace) {}

/** `x * tanh(softplus(x))`. */
export class MishImpl extends /* @__PURE__ */ builtIn(MishOptions, [], ['inplace']) {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return mish(input, this.options.toObject());
  }
}

/** Options of `Softplus`. Takes `beta` by position. */
export class SoftplusOptions extends /* @__PURE__ */ defineOptions('Softplus', ['beta'], (is) => ({
  /** The sharpness of the bend. Defaults to 1. */
  beta: is.number().default(1),
  /** Where `beta * x` is above this, the result is `x`. Defaults to 20. */
  threshold: is.number().default(20),
})) {}

/** `log(1 + exp(beta * x)) / beta`. */
export class SoftplusImpl extends /* @__PURE__ */ builtIn(SoftplusOptions, ['beta', 'threshold']) {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return softplus(input, this.options.toObject());
  }
}

/** `1 / (1 + exp(-x))`. */
export class SigmoidImpl extends /* @__PURE__ */ withoutOptions('Sigmoid') {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return sigmoid(input);
  }
}

/** `log(sigmoid(x))`. */
export class LogSigmoidImpl extends /* @__PURE__ */ withoutOptions('LogSigmoid') {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return logsigmoid(input);
  }
}

/** The hyperbolic tangent. */
export class TanhImpl extends /* @__PURE__ */ withoutOptions('Tanh') {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return tanh(input);
  }
}

/** `x - tanh(x)`. */
export class TanhshrinkImpl extends /* @__PURE__ */ withoutOptions('Tanhshrink') {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return tanhshrink(input);
  }
}

/** `x / (1 + |x|)`. */
export class SoftsignImpl extends /* @__PURE__ */ withoutOptions('Softsign') {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return softsign(input);
  }
}

export {
  CELUImpl as CELU,
  ELUImpl as ELU,
  GELUImpl as GELU,
  LogSigmoidImpl as LogSigmoid,
  MishImpl as Mish,
  SELUImpl as SELU,
  SigmoidImpl as Sigmoid,
  SiLUImpl as SiLU,
  SoftplusImpl as Softplus,
  SoftsignImpl as Softsign,
  TanhImpl as Tanh,
  TanhshrinkImpl as Tanhshrink,
};

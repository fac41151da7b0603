/** Activation modules. */
import type { Tensor } from '../../tensor/tensor.js';
import { logSoftmax, relu, softmax, softmin } from '../functional/activation.js';
import { builtIn } from '../module/built-in.js';
import { defineOptions } from '../options/define.js';
import type { kinds } from '../options/kinds.js';

/** Options of `ReLU`. Takes `inplace` by position. */
export class ReLUOptions extends /* @__PURE__ */ defineOptions('ReLU', ['inplace'], (is) => ({
  /** Whether to overwrite the input and return it. Defaults to false. */
  inplace: is.boolean().default(false),
})) {}

/** `max(x, 0)` for each element. */
export class ReLUImpl extends /* @__PURE__ */ builtIn(ReLUOptions, [], ['inplace']) {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return relu(input, this.options.toObject());
  }
}

const alongDim = (is: typeof kinds) => ({
  /** The dim along which the probabilities sum to 1. Required. */
  dim: is.integer(),
});

/** Options of `Softmax`. Takes `dim` by position. */
export class SoftmaxOptions extends /* @__PURE__ */ defineOptions('Softmax', ['dim'], alongDim) {}

/** `exp(x)`, scaled so that each slice along `dim` sums to 1. Takes `dim`, or its options. */
export class SoftmaxImpl extends /* @__PURE__ */ builtIn(SoftmaxOptions, ['dim']) {
  /** Keeps the shape of the floating-point `input`. */
  forward(input: Tensor): Tensor {
    return softmax(input, this.options.dim());
  }
}

/** Options of `LogSoftmax`. Takes `dim` by position. */
export class LogSoftmaxOptions extends /* @__PURE__ */ defineOptions('LogSoftmax', ['dim'], alongDim) {}

/** The logarithm of the softmax along `dim`. Takes `dim`, or its options. */
export class LogSoftmaxImpl extends /* @__PURE__ */ builtIn(LogSoftmaxOptions, ['dim']) {
  /** Keeps the shape of the floating-point `input`. */
  forward(input: Tensor): Tensor {
    return logSoftmax(input, this.options.dim());
  }
}

/** Options of `Softmin`. Takes `dim` by position. */
export class SoftminOptions extends /* @__PURE__ */ defineOptions('Softmin', ['dim'], alongDim) {}

/** The softmax of `-x`: the smallest element along `dim` gets the largest share. Takes `dim`, or its options. */
export class SoftminImpl extends /* @__PURE__ */ builtIn(SoftminOptions, ['dim']) {
  /** Keeps the shape of the floating-point `input`. */
  forward(input: Tensor): Tensor {
    return softmin(input, this.options.dim());
  }
}

export { LogSoftmaxImpl as LogSoftmax, ReLUImpl as ReLU, SoftmaxImpl as Softmax, SoftminImpl as Softmin };

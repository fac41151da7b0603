/** Activation modules that work along a dim. */
import { ShapeError } from '../../../errors.js';
import { formatShape } from '../../../tensor/layout.js';
import { checkTensor, type Tensor } from '../../../tensor/tensor.js';
import { glu, logSoftmax, softmax, softmin } from '../../functional/activation.js';
import { builtIn } from '../../module/built-in.js';
import { defineOptions } from '../../options/define.js';
import type { kinds } from '../../options/kinds.js';
import { withoutOptions } from '../without-options.js';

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

/** The softmax over the channels at each position of an image. */
export class Softmax2dImpl extends /* @__PURE__ */ withoutOptions('Softmax2d') {
  /** Keeps the shape of `input`, which is `[N, C, H, W]` or `[C, H, W]`. */
  forward(input: Tensor): Tensor {
    const { shape, ndim } = checkTensor('Softmax2d', 'the input', input);
    if (ndim === 3 || ndim === 4) return softmax(input, -3);
    throw new ShapeError(`Softmax2d: the input must be [N, C, H, W] or [C, H, W], got ${formatShape(shape)}`);
  }
}

/** Options of `GLU`. Takes `dim` by position. */
export class GLUOptions extends /* @__PURE__ */ defineOptions('GLU', ['dim'], (is) => ({
  /** The dim that is halved. Defaults to -1. */
  dim: is.integer().default(-1),
})) {}

/** The gated linear unit: the first half of the input along `dim`, times the sigmoid of the second half. */
export class GLUImpl extends /* @__PURE__ */ builtIn(GLUOptions, ['dim']) {
  /** Halves the size of `dim`, and throws if that is odd. */
  forward(input: Tensor): Tensor {
    return glu(input, this.options.dim());
  }
}

export {
  GLUImpl as GLU,
  LogSoftmaxImpl as LogSoftmax,
  Softmax2dImpl as Softmax2d,
  SoftmaxImpl as Softmax,
  SoftminImpl as Softmin,
};

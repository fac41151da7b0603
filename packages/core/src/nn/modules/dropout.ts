/** Dropout modules. Each does nothing in evaluation mode. As in LibTorch, their Options classes are interchangeable. */
import type { Tensor } from '../../tensor/tensor.js';
import { alphaDropout, dropout, dropout1d, dropout2d, dropout3d, featureAlphaDropout } from '../functional/dropout.js';
import { builtIn } from '../module/built-in.js';
import { defineOptions } from '../options/define.js';

/** Options of `Dropout`. Takes `p` by position. */
export class DropoutOptions extends /* @__PURE__ */ defineOptions('Dropout', ['p'], (is) => ({
  /** The probability of dropping. Defaults to 0.5. */
  p: is
    .number()
    .where((p) => p >= 0 && p <= 1, 'in [0, 1]')
    .default(0.5),
  /** Whether to overwrite the input and return it. Defaults to false. */
  inplace: is.boolean().default(false),
})) {}

const sameAsDropout = () => DropoutOptions.declaration;

const settings = (options: DropoutOptions, training: boolean) => ({
  p: options.p(),
  inplace: options.inplace(),
  training,
});

/** Zeroes each element with probability `p`, and divides the others by `1 - p`. */
export class DropoutImpl extends /* @__PURE__ */ builtIn(DropoutOptions, ['p', 'inplace']) {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return dropout(input, settings(this.options, this.isTraining()));
  }
}

/** Options of `Dropout1d`. Takes `p` by position. */
export class Dropout1dOptions extends /* @__PURE__ */ defineOptions('Dropout1d', ['p'], sameAsDropout) {}

/** Dropout of whole channels of sequences. */
export class Dropout1dImpl extends /* @__PURE__ */ builtIn(Dropout1dOptions, ['p', 'inplace']) {
  /** Keeps the shape of `input`, which is `[N, C, L]` or `[C, L]`. */
  forward(input: Tensor): Tensor {
    return dropout1d(input, settings(this.options, this.isTraining()));
  }
}

/** Options of `Dropout2d`. Takes `p` by position. */
export class Dropout2dOptions extends /* @__PURE__ */ defineOptions('Dropout2d', ['p'], sameAsDropout) {}

/** Dropout of whole channels of images. */
export class Dropout2dImpl extends /* @__PURE__ */ builtIn(Dropout2dOptions, ['p', 'inplace']) {
  /** Keeps the shape of `input`, which is `[N, C, H, W]`. As in PyTorch, three dims mean `[N, C, L]`. */
  forward(input: Tensor): Tensor {
    return dropout2d(input, settings(this.options, this.isTraining()));
  }
}

/** Options of `Dropout3d`. Takes `p` by position. */
export class Dropout3dOptions extends /* @__PURE__ */ defineOptions('Dropout3d', ['p'], sameAsDropout) {}

/** Dropout of whole channels of volumes. */
export class Dropout3dImpl extends /* @__PURE__ */ builtIn(Dropout3dOptions, ['p', 'inplace']) {
  /** Keeps the shape of `input`, which is `[N, C, D, H, W]` or `[C, D, H, W]`. */
  forward(input: Tensor): Tensor {
    return dropout3d(input, settings(this.options, this.isTraining()));
  }
}

/** Options of `AlphaDropout`. Takes `p` by position. */
export class AlphaDropoutOptions extends /* @__PURE__ */ defineOptions('AlphaDropout', ['p'], sameAsDropout) {}

/** The dropout that goes with SELU: it keeps a mean of 0 and a variance of 1. */
export class AlphaDropoutImpl extends /* @__PURE__ */ builtIn(AlphaDropoutOptions, ['p', 'inplace']) {
  /** Keeps the shape of `input`. */
  forward(input: Tensor): Tensor {
    return alphaDropout(input, settings(this.options, this.isTraining()));
  }
}

/** Options of `FeatureAlphaDropout`. Takes `p` by position. */
export class FeatureAlphaDropoutOptions extends /* @__PURE__ */ defineOptions(
  'FeatureAlphaDropout',
  ['p'],
  sameAsDropout,
) {}

/** Alpha dropout of whole channels. */
export class FeatureAlphaDropoutImpl extends /* @__PURE__ */ builtIn(FeatureAlphaDropoutOptions, ['p', 'inplace']) {
  /** Keeps the shape of `input`, which is `[N, C, ...]`. */
  forward(input: Tensor): Tensor {
    return featureAlphaDropout(input, settings(this.options, this.isTraining()));
  }
}

export {
  AlphaDropoutImpl as AlphaDropout,
  Dropout1dImpl as Dropout1d,
  Dropout2dImpl as Dropout2d,
  Dropout3dImpl as Dropout3d,
  DropoutImpl as Dropout,
  FeatureAlphaDropoutImpl as FeatureAlphaDropout,
};

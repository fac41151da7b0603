/** The local response norms. */
import type { Tensor } from '../../../tensor/tensor.js';
import { crossMapNorm, responseNorm } from '../../functional/norm/response.js';
import { builtIn } from '../../module/built-in.js';
import { defineOptions } from '../../options/define.js';
import type { kinds } from '../../options/kinds.js';
import { printNorm } from './affine.js';

const declareResponse = (is: typeof kinds) => ({
  /** How many neighbouring channels the mean square is taken over. */
  size: is.integer(1),
  /** Scales the mean square. Defaults to 1e-4. */
  alpha: is.number().default(1e-4),
  /** The exponent. Defaults to 0.75. */
  beta: is.number().default(0.75),
  /** Added to the scaled mean square. Defaults to 1. */
  k: is.number().default(1),
});

/** Options of `LocalResponseNorm`. Takes `size` by position. */
export class LocalResponseNormOptions extends /* @__PURE__ */ defineOptions(
  'LocalResponseNorm',
  ['size'],
  declareResponse,
) {}

/** Divides by `(k + alpha * m) ** beta`, for the mean square `m` of nearby channels. Takes `size, { ... }`. */
export class LocalResponseNormImpl extends /* @__PURE__ */ builtIn(LocalResponseNormOptions) {
  /** Takes `[N, C, ...]` with at least 3 dims, and gives the same shape. */
  forward(input: Tensor): Tensor {
    return responseNorm('LocalResponseNorm', input, this.options.toObject());
  }

  override prettyPrint(): string {
    return printNorm('LocalResponseNorm', this.options.toObject(), ['size'], ['alpha', 'beta', 'k']);
  }
}

/** Options of `CrossMapLRN2d`. Takes `size` by position. */
export class CrossMapLRN2dOptions extends /* @__PURE__ */ defineOptions('CrossMapLRN2d', ['size'], declareResponse) {}

/**
 * An older `LocalResponseNorm`, with the same arguments. As in PyTorch, an even `size` covers one channel less, and
 * channel 0 counts in every window.
 */
export class CrossMapLRN2dImpl extends /* @__PURE__ */ builtIn(CrossMapLRN2dOptions) {
  /** Takes `[N, C, H, W]`, and gives the same shape. */
  forward(input: Tensor): Tensor {
    return crossMapNorm('CrossMapLRN2d', input, this.options.toObject());
  }

  override prettyPrint(): string {
    return printNorm('CrossMapLRN2d', this.options.toObject(), ['size'], ['alpha', 'beta', 'k']);
  }
}

export { CrossMapLRN2dImpl as CrossMapLRN2d, LocalResponseNormImpl as LocalResponseNorm };

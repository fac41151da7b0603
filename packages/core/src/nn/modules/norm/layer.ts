/** The norms that keep no running statistics: LayerNorm, RMSNorm and GroupNorm. */
import { ArgumentError } from '../../../errors.js';
import { empty } from '../../../ops/creation.js';
import { checkShape, type Shape } from '../../../tensor/layout.js';
import type { Tensor } from '../../../tensor/tensor.js';
import { normGroups, normLayer } from '../../functional/norm/statistics.js';
import { rmsNorm } from '../../functional/normalization.js';
import { builtIn } from '../../module/built-in.js';
import { defineOptions } from '../../options/define.js';
import type { Ints } from '../../options/kinds.js';
import { printNorm, registerAffine, resetAffine } from './affine.js';

const checkSizes = (caller: string, _name: string, value: unknown): Ints =>
  Object.freeze(checkShape(caller, typeof value === 'number' ? [value] : value));

/** Options of `LayerNorm`. Takes `normalizedShape` by position. */
export class LayerNormOptions extends /* @__PURE__ */ defineOptions('LayerNorm', ['normalizedShape'], (is) =>
  is.placed({
    /** The sizes of the input's last dims, which are normalized together. A number stands for one dim. */
    normalizedShape: is.custom(checkSizes),
    /** Added to the variance. Defaults to 1e-5. */
    eps: is.number().default(1e-5),
    /** Whether each element has a learned scale and shift. Defaults to true. */
    elementwiseAffine: is.boolean().default(true),
    /** False leaves out the shift. Defaults to true. */
    bias: is.boolean().default(true),
  }),
) {}

/** Gives mean 0 and variance 1 to each slice of the last dims. Takes `normalizedShape, { ... }`, or its options. */
export class LayerNormImpl extends /* @__PURE__ */ builtIn(LayerNormOptions) {
  /** Has `normalizedShape`, or is undefined without `elementwiseAffine`. */
  declare weight: Tensor | undefined;
  /** Like `weight`, and also undefined without `bias`. */
  declare bias: Tensor | undefined;

  override reset(): void {
    const values = this.options.toObject();
    registerAffine(this, values.normalizedShape as Shape, values.elementwiseAffine, values);
    this.resetParameters();
  }

  /** Sets the weight to ones and the bias to zeros. */
  resetParameters(): void {
    resetAffine(this);
  }

  /** Takes `[..., ...normalizedShape]`, and gives the same shape. */
  forward(input: Tensor): Tensor {
    const { options, weight, bias } = this;
    return normLayer('LayerNorm', 'layer', input, options.normalizedShape(), { weight, bias, eps: options.eps() });
  }

  override prettyPrint(): string {
    return printNorm('LayerNorm', this.options.toObject(), ['normalizedShape'], ['eps', 'elementwiseAffine']);
  }
}

/** Options of `RMSNorm`. Takes `normalizedShape` by position. */
export class RMSNormOptions extends /* @__PURE__ */ defineOptions('RMSNorm', ['normalizedShape'], (is) =>
  is.placed({
    /** The sizes of the input's last dims, which are normalized together. A number stands for one dim. */
    normalizedShape: is.custom(checkSizes),
    /** Added to the mean square. Defaults to the epsilon of float32, or of float64 for a float64 input. */
    eps: is.number().optional(),
    /** Whether each element has a learned scale. Defaults to true. */
    elementwiseAffine: is.boolean().default(true),
  }),
) {}

/** Divides each slice of the last dims by its root mean square. Takes `normalizedShape, { ... }`, or its options. */
export class RMSNormImpl extends /* @__PURE__ */ builtIn(RMSNormOptions) {
  /** Has `normalizedShape`, or is undefined without `elementwiseAffine`. */
  declare weight: Tensor | undefined;

  override reset(): void {
    const { normalizedShape, elementwiseAffine, dtype, device } = this.options.toObject();
    const weight = elementwiseAffine ? empty(normalizedShape as Shape, { dtype, device }) : undefined;
    this.weight = this.registerParameter('weight', weight);
    this.resetParameters();
  }

  /** Sets the weight to ones. */
  resetParameters(): void {
    resetAffine(this);
  }

  /** Takes `[..., ...normalizedShape]`, and gives the same shape. */
  forward(input: Tensor): Tensor {
    const { options, weight } = this;
    return rmsNorm(input, options.normalizedShape(), { weight, eps: options.eps() });
  }

  override prettyPrint(): string {
    return printNorm('RMSNorm', this.options.toObject(), ['normalizedShape'], ['eps', 'elementwiseAffine']);
  }
}

/** Options of `GroupNorm`. Takes `numGroups` and `numChannels` by position. */
export class GroupNormOptions extends /* @__PURE__ */ defineOptions('GroupNorm', ['numGroups', 'numChannels'], (is) =>
  is.placed({
    /** How many groups the channels are split into. It must divide `numChannels`. */
    numGroups: is.integer(1),
    /** The size of the input's dim 1. */
    numChannels: is.integer(0),
    /** Added to the variance. Defaults to 1e-5. */
    eps: is.number().default(1e-5),
    /** Whether each channel has a learned scale and shift. Defaults to true. */
    affine: is.boolean().default(true),
    /** False leaves out the shift. Defaults to true. */
    bias: is.boolean().default(true),
  }),
) {}

/** Normalizes each group of channels in each sample. Takes `numGroups, numChannels, { ... }`, or its options. */
export class GroupNormImpl extends /* @__PURE__ */ builtIn(GroupNormOptions) {
  /** `[numChannels]`, or undefined without `affine`. */
  declare weight: Tensor | undefined;
  /** Like `weight`, and also undefined without `bias`. */
  declare bias: Tensor | undefined;

  override reset(): void {
    const values = this.options.toObject();
    const { numGroups, numChannels } = values;
    if (numChannels % numGroups !== 0)
      throw new ArgumentError(`GroupNorm: numGroups must divide numChannels (${numChannels}), got ${numGroups}`);
    registerAffine(this, [numChannels], values.affine, values);
    this.resetParameters();
  }

  /** Sets the weight to ones and the bias to zeros. */
  resetParameters(): void {
    resetAffine(this);
  }

  /** Takes `[N, numChannels, ...]`, and gives the same shape. */
  forward(input: Tensor): Tensor {
    const { options, weight, bias } = this;
    return normGroups('GroupNorm', input, options.numGroups(), { weight, bias, eps: options.eps() });
  }

  override prettyPrint(): string {
    return printNorm('GroupNorm', this.options.toObject(), ['numGroups', 'numChannels'], ['eps', 'affine']);
  }
}

export { GroupNormImpl as GroupNorm, LayerNormImpl as LayerNorm, RMSNormImpl as RMSNorm };

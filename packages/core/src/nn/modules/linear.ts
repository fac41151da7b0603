import { empty } from '../../ops/creation.js';
import type { Tensor } from '../../tensor/tensor.js';
import { linear } from '../functional/linear.js';
import { kaimingUniform_, uniform_ } from '../init.js';
import { builtIn } from '../module/built-in.js';
import { defineOptions } from '../options/define.js';

/** Options of `Linear`. Takes `inFeatures` and `outFeatures` by position. */
export class LinearOptions extends /* @__PURE__ */ defineOptions('Linear', ['inFeatures', 'outFeatures'], (is) =>
  is.placed({
    /** The size of the input's last dim. */
    inFeatures: is.integer(0),
    /** The size of the output's last dim. */
    outFeatures: is.integer(0),
    /** Whether a learned bias is added. Defaults to true. */
    bias: is.boolean().default(true),
  }),
) {}

/** `input @ weight.T + bias`. Takes `inFeatures, outFeatures, { bias }`, or its options. */
export class LinearImpl extends /* @__PURE__ */ builtIn(LinearOptions, ['inFeatures', 'outFeatures', 'bias']) {
  /** `[outFeatures, inFeatures]`. */
  declare weight: Tensor;
  /** `[outFeatures]`, or undefined if the option is off. */
  declare bias: Tensor | undefined;

  override reset(): void {
    const { inFeatures, outFeatures, bias, ...placement } = this.options.toObject();
    this.weight = this.registerParameter('weight', empty([outFeatures, inFeatures], placement));
    this.bias = this.registerParameter('bias', bias ? empty([outFeatures], placement) : undefined);
    this.resetParameters();
  }

  /** Draws the weight and bias again, in place, uniformly within `1 / sqrt(inFeatures)` of 0. */
  resetParameters(): void {
    const fanIn = kaimingUniform_(this.weight, { a: Math.sqrt(5) }).size(1);
    const bound = fanIn > 0 ? 1 / Math.sqrt(fanIn) : 0;
    if (this.bias) uniform_(this.bias, { a: -bound, b: bound });
  }

  /** Turns `[..., inFeatures]` into `[..., outFeatures]`. */
  forward(input: Tensor): Tensor {
    return linear(input, this.weight, this.bias);
  }
}

export { LinearImpl as Linear };

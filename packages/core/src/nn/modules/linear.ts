/** Linear layers, and those that only change a shape. */
import { empty } from '../../ops/creation.js';
import { checkTensor, type Tensor } from '../../tensor/tensor.js';
import { bilinear, linear } from '../functional/linear.js';
import { kaimingUniform_, uniform_ } from '../init.js';
import { builtIn } from '../module/built-in.js';
import { defineOptions } from '../options/define.js';
import { withoutOptions } from './without-options.js';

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

/** Options of `Bilinear`. Takes `in1Features`, `in2Features` and `outFeatures` by position. */
export class BilinearOptions extends /* @__PURE__ */ defineOptions(
  'Bilinear',
  ['in1Features', 'in2Features', 'outFeatures'],
  (is) =>
    is.placed({
      /** The size of the first input's last dim. */
      in1Features: is.integer(1),
      /** The size of the second input's last dim. */
      in2Features: is.integer(0),
      /** The size of the output's last dim. */
      outFeatures: is.integer(0),
      /** Whether a learned bias is added. Defaults to true. */
      bias: is.boolean().default(true),
    }),
) {}

/** `input1 @ weight[o] @ input2 + bias[o]` for each output `o`. Takes the three sizes and `{ bias }`, or its options. */
export class BilinearImpl extends /* @__PURE__ */ builtIn(BilinearOptions, [
  'in1Features',
  'in2Features',
  'outFeatures',
  'bias',
]) {
  /** `[outFeatures, in1Features, in2Features]`. */
  declare weight: Tensor;
  /** `[outFeatures]`, or undefined if the option is off. */
  declare bias: Tensor | undefined;

  override reset(): void {
    const { in1Features, in2Features, outFeatures, bias, ...placement } = this.options.toObject();
    this.weight = this.registerParameter('weight', empty([outFeatures, in1Features, in2Features], placement));
    this.bias = this.registerParameter('bias', bias ? empty([outFeatures], placement) : undefined);
    this.resetParameters();
  }

  /** Draws the weight and bias again, in place, uniformly within `1 / sqrt(in1Features)` of 0. */
  resetParameters(): void {
    const bound = 1 / Math.sqrt(this.weight.size(1));
    uniform_(this.weight, { a: -bound, b: bound });
    if (this.bias) uniform_(this.bias, { a: -bound, b: bound });
  }

  /** Turns `[..., in1Features]` and `[..., in2Features]` into `[..., outFeatures]`. */
  forward(input1: Tensor, input2: Tensor): Tensor {
    return bilinear(input1, input2, this.weight, this.bias);
  }
}

/** Gives back its input. */
export class IdentityImpl extends /* @__PURE__ */ withoutOptions('Identity') {
  /** Ignores its arguments, so that it can stand in for any layer. */
  constructor(..._ignored: unknown[]) {
    super();
  }

  /** Gives `input` itself. */
  forward(input: Tensor): Tensor {
    return input;
  }
}

/** Options of `Flatten`. Takes `startDim` and `endDim` by position. */
export class FlattenOptions extends /* @__PURE__ */ defineOptions('Flatten', ['startDim', 'endDim'], (is) => ({
  /** The first dim that is merged. Defaults to 1. */
  startDim: is.integer().default(1),
  /** The last dim that is merged. Defaults to -1. */
  endDim: is.integer().default(-1),
})) {}

type FlattenArguments = ConstructorParameters<typeof FlattenOptions>;

/** Merges a range of dims into one, by default all but the batch's. */
export class FlattenImpl extends /* @__PURE__ */ builtIn(FlattenOptions, ['startDim', 'endDim']) {
  /** Takes `startDim`, both dims, or its options. */
  constructor(...args: FlattenArguments | [startDim: number]) {
    super(...(args as FlattenArguments));
  }

  /** Gives a view where the strides allow one, and otherwise a copy. */
  forward(input: Tensor): Tensor {
    const { options } = this;
    return checkTensor('Flatten', 'the input', input).flatten(options.startDim(), options.endDim());
  }
}

/** Options of `Unflatten`. Takes `dim` and `sizes` by position. */
export class UnflattenOptions extends /* @__PURE__ */ defineOptions('Unflatten', ['dim', 'sizes'], (is) => ({
  /** The dim that is split. */
  dim: is.integer(),
  /** The sizes that it is split into. One can be -1, to be worked out. */
  sizes: is.list(is.integer(-1)),
})) {}

/** Splits one dim into several. Takes `dim, sizes`, or its options. */
export class UnflattenImpl extends /* @__PURE__ */ builtIn(UnflattenOptions) {
  /** Gives a view. Throws unless the product of `sizes` is the size of `dim`. */
  forward(input: Tensor): Tensor {
    const { options } = this;
    return checkTensor('Unflatten', 'the input', input).unflatten(options.dim(), options.sizes());
  }

  override prettyPrint(): string {
    return `torch::nn::Unflatten(dim=${this.options.dim()}, unflattened_size={${this.options.sizes().join(', ')}})`;
  }
}

export {
  BilinearImpl as Bilinear,
  FlattenImpl as Flatten,
  IdentityImpl as Identity,
  LinearImpl as Linear,
  UnflattenImpl as Unflatten,
};

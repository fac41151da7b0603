/** The convolution modules. All six share one body. */
import { checkChoice, checkInteger, checkOptions, describe } from '../../arguments.js';
import type { PatchAttrs } from '../../backend/signatures/vision.js';
import { ArgumentError, ShapeError } from '../../errors.js';
import { empty } from '../../ops/creation.js';
import type { TensorOptions } from '../../ops/factory.js';
import { padCounts } from '../../ops/nn/image/pad.js';
import { reachOf, samePadding } from '../../ops/nn/image/patches.js';
import { formatShape, numel, type Shape } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import { checkTensor, type Tensor } from '../../tensor/tensor.js';
import {
  conv1d,
  conv2d,
  conv3d,
  convTranspose1d,
  convTranspose2d,
  convTranspose3d,
} from '../functional/convolution.js';
import { pad } from '../functional/padding.js';
import { kaimingUniform_, uniform_ } from '../init.js';
import { builtIn, type Configured, format, sharedBody } from '../module/built-in.js';
import { formatEnum } from '../module/cpp-print.js';
import {
  type Declaration,
  defineOptions,
  type OptionsArguments,
  type OptionsClass,
  type OptionsOf,
} from '../options/define.js';
import type { Ints, kinds } from '../options/kinds.js';

const POSITIONAL = ['inChannels', 'outChannels', 'kernelSize'] as const;
type Positional = typeof POSITIONAL;

const declareConv = (is: typeof kinds, rank: number) =>
  is.placed({
    /** The channels of the input. */
    inChannels: is.integer(1),
    /** The channels of the output. */
    outChannels: is.integer(1),
    /** The size of the kernel along each spatial dim. */
    kernelSize: is.ints(rank, 1),
    /** The step between windows. Defaults to 1. */
    stride: is.ints(rank, 1).default(1),
    /** What is added to each side. `'valid'` adds nothing, and `'same'` keeps the sizes, at stride 1. Defaults to 0. */
    padding: is
      .custom((caller, name, value): Ints | 'valid' | 'same' =>
        typeof value === 'string'
          ? checkChoice<'valid' | 'same'>(caller, name, value, ['valid', 'same'])
          : is.ints(rank, 0).check(caller, name, value),
      )
      .default(0),
    /** The step between the kernel's elements. Defaults to 1. */
    dilation: is.ints(rank, 1).default(1),
    /** The number of separate convolutions that the channels are split into. Defaults to 1. */
    groups: is.integer(1).default(1),
    /** Whether a learned bias is added. Defaults to true. */
    bias: is.boolean().default(true),
    /** What fills the padding. Defaults to `'zeros'`. */
    paddingMode: is.choice('zeros', 'reflect', 'replicate', 'circular').default('zeros'),
  });

const declareTransposed = (is: typeof kinds, rank: number) =>
  is.placed({
    /** The channels of the input. */
    inChannels: is.integer(1),
    /** The channels of the output. */
    outChannels: is.integer(1),
    /** The size of the kernel along each spatial dim. */
    kernelSize: is.ints(rank, 1),
    /** The step in the output between neighbours of the input. Defaults to 1. */
    stride: is.ints(rank, 1).default(1),
    /** What is cropped from each side of the output. Defaults to 0. */
    padding: is.ints(rank, 0).default(0),
    /** What is added to the end of the output. It must be under the stride or the dilation. Defaults to 0. */
    outputPadding: is.ints(rank, 0).default(0),
    /** The number of separate convolutions that the channels are split into. Defaults to 1. */
    groups: is.integer(1).default(1),
    /** Whether a learned bias is added. Defaults to true. */
    bias: is.boolean().default(true),
    /** The step between the kernel's elements. Defaults to 1. */
    dilation: is.ints(rank, 1).default(1),
    /** Can only be `'zeros'`, as in PyTorch. */
    paddingMode: is.choice('zeros').default('zeros'),
  });

/** The options of either kind as an Options class holds them. Only a transposed convolution has `outputPadding`. */
interface Values extends Omit<PatchAttrs, 'kernel' | 'padding'>, Pick<TensorOptions, 'dtype' | 'device'> {
  readonly inChannels: number;
  readonly outChannels: number;
  readonly kernelSize: Shape;
  readonly padding: Shape | 'valid' | 'same';
  readonly outputPadding?: Shape;
  readonly groups: number;
  readonly bias: boolean;
  readonly paddingMode: 'zeros' | 'reflect' | 'replicate' | 'circular';
}

const valuesOf = (module: { readonly options: { toObject(): object } }) => module.options.toObject() as Values;

/** What every convolution module has, but for `forward`. */
export interface ConvolutionMembers {
  /** `[outChannels, inChannels / groups, ...kernelSize]`, with the channels the other way round if transposed. */
  weight: Tensor;
  /** `[outChannels]`, or undefined if the option is off. */
  bias: Tensor | undefined;
  /** Draws the weight and bias again, in place, uniformly within `1 / sqrt(fanIn)` of 0. */
  resetParameters(): void;
}

function print(owner: string, values: Values): string {
  const { padding, dilation, outputPadding, groups, paddingMode } = values;
  const sizes = (list: Shape) => format(list.length === 1 ? list[0] : list);
  const parts = [
    values.inChannels,
    values.outChannels,
    `kernel_size=${sizes(values.kernelSize)}`,
    `stride=${sizes(values.stride)}`,
    typeof padding === 'string' ? `padding='${padding}'` : padding.some(Boolean) && `padding=${sizes(padding)}`,
    dilation.some((step) => step !== 1) && `dilation=${sizes(dilation)}`,
    outputPadding?.some(Boolean) && `output_padding=${sizes(outputPadding)}`,
    groups !== 1 && `groups=${groups}`,
    !values.bias && 'bias=false',
    paddingMode !== 'zeros' && `padding_mode=${formatEnum(paddingMode)}`,
  ];
  return `torch::nn::${owner}(${parts.filter(Boolean).join(', ')})`;
}

function convolutionModule<D extends Declaration & Record<Positional[number], unknown>, O extends OptionsOf<D>>(
  type: OptionsClass<D, Positional, O>,
): abstract new (
  ...args: OptionsArguments<D, Positional>
) => Configured<O, D> & ConvolutionMembers {
  abstract class Convolution extends builtIn(type) {
    declare weight: Tensor;
    declare bias: Tensor | undefined;

    override reset(): void {
      const values = valuesOf(this);
      const { inChannels, outChannels, kernelSize, groups, dtype, device } = values;
      if (inChannels % groups !== 0 || outChannels % groups !== 0) {
        throw new ArgumentError(
          `${type.owner}: groups must divide inChannels (${inChannels}) and outChannels (${outChannels}), got ${groups}`,
        );
      }
      if (values.padding === 'same') samePadding(type.owner, kernelSize, values);
      const channels = values.outputPadding ? [inChannels, outChannels / groups] : [outChannels, inChannels / groups];
      this.weight = this.registerParameter('weight', empty([...channels, ...kernelSize], { dtype, device }));
      this.bias = this.registerParameter('bias', values.bias ? empty([outChannels], { dtype, device }) : undefined);
      this.resetParameters();
    }

    resetParameters(): void {
      const bound = 1 / Math.sqrt(numel(kaimingUniform_(this.weight, { a: Math.sqrt(5) }).shape.slice(1)));
      if (this.bias) uniform_(this.bias, { a: -bound, b: bound });
    }

    override prettyPrint(): string {
      return print(type.owner, valuesOf(this));
    }
  }
  return sharedBody(Convolution);
}

type Layer = ConvolutionMembers & Parameters<typeof valuesOf>[0];

function convolve(layer: Layer, functional: typeof conv1d, input: Tensor): Tensor {
  const values = valuesOf(layer);
  const { stride, padding, dilation, groups, paddingMode: mode } = values;
  const { weight, bias } = layer;
  if (mode === 'zeros' || padding === 'valid')
    return functional(input, weight, { bias, stride, padding, dilation, groups });
  const [before, after] =
    padding === 'same' ? samePadding('forward', weight.shape.slice(2), values) : [padding, padding];
  return temporaries(() =>
    functional(pad(input, padCounts(before, after), { mode }), weight, { bias, stride, dilation, groups }),
  );
}

/** Options of a transposed convolution's `forward`. */
export interface ConvTransposeForwardOptions {
  /** The spatial sizes of the output, or its whole shape. It takes the place of `outputPadding`. */
  outputSize?: Shape | null;
}

function outputPaddingFor(
  outputSize: Shape,
  input: Tensor,
  kernel: Shape,
  steps: Omit<PatchAttrs, 'kernel'>,
): number[] {
  const rank = kernel.length;
  const { shape } = checkTensor('forward', 'the input', input);
  if (!Array.isArray(outputSize) || (outputSize.length !== rank && outputSize.length !== shape.length)) {
    throw new ArgumentError(
      `forward: outputSize must have ${rank} or ${shape.length} sizes, got ${describe(outputSize)}`,
    );
  }
  const least = reachOf(shape.slice(-rank), kernel, steps);
  const extra = least.map((size, d) => checkInteger('forward', 'outputSize', outputSize.at(d - rank)) - size);
  if (extra.every((count, d) => count >= 0 && count < steps.stride[d])) return extra;
  const most = least.map((size, d) => size + steps.stride[d] - 1);
  throw new ShapeError(
    `forward: for an input of shape ${formatShape(shape)}, outputSize must be from ${formatShape(least)} to ${formatShape(most)}, got ${formatShape(outputSize)}`,
  );
}

function convolveTransposed(
  layer: Layer,
  functional: typeof convTranspose1d,
  input: Tensor,
  options: ConvTransposeForwardOptions | Shape | undefined,
): Tensor {
  const values = valuesOf(layer);
  const { stride, padding, dilation, groups } = values as Values & { padding: Shape };
  const { weight, bias } = layer;
  const size = Array.isArray(options)
    ? options
    : checkOptions('forward', options as ConvTransposeForwardOptions | undefined, ['outputSize']).outputSize;
  const outputPadding =
    size == null
      ? values.outputPadding
      : outputPaddingFor(size, input, weight.shape.slice(2), { stride, padding, dilation });
  return functional(input, weight, { bias, stride, padding, outputPadding, groups, dilation });
}

/** Options of `Conv1d`. Takes `inChannels`, `outChannels` and `kernelSize` by position. */
export class Conv1dOptions extends /* @__PURE__ */ defineOptions('Conv1d', POSITIONAL, (is) => declareConv(is, 1)) {}

/** A 1-d convolution. Takes `inChannels, outChannels, kernelSize, { stride, ... }`, or its options. */
export class Conv1dImpl extends /* @__PURE__ */ convolutionModule(Conv1dOptions) {
  /** Takes `[N, inChannels, L]` or `[inChannels, L]`. */
  forward(input: Tensor): Tensor {
    return convolve(this, conv1d, input);
  }
}

/** Options of `Conv2d`. Takes `inChannels`, `outChannels` and `kernelSize` by position. */
export class Conv2dOptions extends /* @__PURE__ */ defineOptions('Conv2d', POSITIONAL, (is) => declareConv(is, 2)) {}

/** A 2-d convolution. Takes `inChannels, outChannels, kernelSize, { stride, ... }`, or its options. */
export class Conv2dImpl extends /* @__PURE__ */ convolutionModule(Conv2dOptions) {
  /** Takes `[N, inChannels, H, W]` or `[inChannels, H, W]`. */
  forward(input: Tensor): Tensor {
    return convolve(this, conv2d, input);
  }
}

/** Options of `Conv3d`. Takes `inChannels`, `outChannels` and `kernelSize` by position. */
export class Conv3dOptions extends /* @__PURE__ */ defineOptions('Conv3d', POSITIONAL, (is) => declareConv(is, 3)) {}

/** A 3-d convolution. Takes `inChannels, outChannels, kernelSize, { stride, ... }`, or its options. */
export class Conv3dImpl extends /* @__PURE__ */ convolutionModule(Conv3dOptions) {
  /** Takes `[N, inChannels, D, H, W]` or `[inChannels, D, H, W]`. */
  forward(input: Tensor): Tensor {
    return convolve(this, conv3d, input);
  }
}

/** Options of `ConvTranspose1d`. Takes `inChannels`, `outChannels` and `kernelSize` by position. */
export class ConvTranspose1dOptions extends /* @__PURE__ */ defineOptions('ConvTranspose1d', POSITIONAL, (is) =>
  declareTransposed(is, 1),
) {}

/** A transposed 1-d convolution. Takes `inChannels, outChannels, kernelSize, { stride, ... }`, or its options. */
export class ConvTranspose1dImpl extends /* @__PURE__ */ convolutionModule(ConvTranspose1dOptions) {
  /** Takes `[N, inChannels, L]` or `[inChannels, L]`. `outputSize` can take the place of the options. */
  forward(input: Tensor, options?: ConvTransposeForwardOptions | Shape): Tensor {
    return convolveTransposed(this, convTranspose1d, input, options);
  }
}

/** Options of `ConvTranspose2d`. Takes `inChannels`, `outChannels` and `kernelSize` by position. */
export class ConvTranspose2dOptions extends /* @__PURE__ */ defineOptions('ConvTranspose2d', POSITIONAL, (is) =>
  declareTransposed(is, 2),
) {}

/** A transposed 2-d convolution. Takes `inChannels, outChannels, kernelSize, { stride, ... }`, or its options. */
export class ConvTranspose2dImpl extends /* @__PURE__ */ convolutionModule(ConvTranspose2dOptions) {
  /** Takes `[N, inChannels, H, W]` or `[inChannels, H, W]`. `outputSize` can take the place of the options. */
  forward(input: Tensor, options?: ConvTransposeForwardOptions | Shape): Tensor {
    return convolveTransposed(this, convTranspose2d, input, options);
  }
}

/** Options of `ConvTranspose3d`. Takes `inChannels`, `outChannels` and `kernelSize` by position. */
export class ConvTranspose3dOptions extends /* @__PURE__ */ defineOptions('ConvTranspose3d', POSITIONAL, (is) =>
  declareTransposed(is, 3),
) {}

/** A transposed 3-d convolution. Takes `inChannels, outChannels, kernelSize, { stride, ... }`, or its options. */
export class ConvTranspose3dImpl extends /* @__PURE__ */ convolutionModule(ConvTranspose3dOptions) {
  /** Takes `[N, inChannels, D, H, W]` or `[inChannels, D, H, W]`. `outputSize` can take the place of the options. */
  forward(input: Tensor, options?: ConvTransposeForwardOptions | Shape): Tensor {
    return convolveTransposed(this, convTranspose3d, input, options);
  }
}

export {
  Conv1dImpl as Conv1d,
  Conv2dImpl as Conv2d,
  Conv3dImpl as Conv3d,
  ConvTranspose1dImpl as ConvTranspose1d,
  ConvTranspose2dImpl as ConvTranspose2d,
  ConvTranspose3dImpl as ConvTranspose3d,
};

/** Modules that move an image's elements: patches and shuffles. */
import type { Tensor } from '../../../tensor/tensor.js';
import { channelShuffle, fold, pixelShuffle, pixelUnshuffle, unfold } from '../../functional/vision/rearrange.js';
import { builtIn } from '../../module/built-in.js';
import { defineOptions } from '../../options/define.js';

/** Options of `Fold`. Takes `outputSize` and `kernelSize` by position. */
export class FoldOptions extends /* @__PURE__ */ defineOptions('Fold', ['outputSize', 'kernelSize'], (is) => ({
  /** The height and width of the output. */
  outputSize: is.ints(2, 0),
  /** The size of a patch. */
  kernelSize: is.ints(2, 1),
  /** The step between a patch's elements. Defaults to 1. */
  dilation: is.ints(2, 1).default(1),
  /** How far the patches reach past each side of the output. Defaults to 0. */
  padding: is.ints(2, 0).default(0),
  /** The step between patches. Defaults to 1. */
  stride: is.ints(2, 1).default(1),
})) {}

/** Sums columns into the patches of an image. Takes `outputSize, kernelSize, { stride, ... }`, or its options. */
export class FoldImpl extends /* @__PURE__ */ builtIn(FoldOptions, [
  'outputSize',
  'kernelSize',
  'dilation',
  'padding',
  'stride',
]) {
  /** Turns `[N, C * kH * kW, patches]` into `[N, C, ...outputSize]`. N is optional. */
  forward(input: Tensor): Tensor {
    const { outputSize, kernelSize, ...rest } = this.options.toObject();
    return fold(input, outputSize, kernelSize, rest);
  }
}

/** Options of `Unfold`. Takes `kernelSize` by position. */
export class UnfoldOptions extends /* @__PURE__ */ defineOptions('Unfold', ['kernelSize'], (is) => ({
  /** The size of a patch. */
  kernelSize: is.ints(2, 1),
  /** The step between a patch's elements. Defaults to 1. */
  dilation: is.ints(2, 1).default(1),
  /** The zeros on each side of the input. Defaults to 0. */
  padding: is.ints(2, 0).default(0),
  /** The step between patches. Defaults to 1. */
  stride: is.ints(2, 1).default(1),
})) {}

/** Copies each patch of an image into a column. Takes `kernelSize, { stride, ... }`, or its options. */
export class UnfoldImpl extends /* @__PURE__ */ builtIn(UnfoldOptions, [
  'kernelSize',
  'dilation',
  'padding',
  'stride',
]) {
  /** Turns `[N, C, H, W]` into `[N, C * kH * kW, patches]`. N is optional. */
  forward(input: Tensor): Tensor {
    const { kernelSize, ...rest } = this.options.toObject();
    return unfold(input, kernelSize, rest);
  }
}

/** Options of `PixelShuffle`. Takes `upscaleFactor` by position. */
export class PixelShuffleOptions extends /* @__PURE__ */ defineOptions('PixelShuffle', ['upscaleFactor'], (is) => ({
  /** The factor `r` by which the height and width grow. */
  upscaleFactor: is.integer(1),
})) {}

/** Moves blocks of channels into squares of pixels. Takes `upscaleFactor`, or its options. */
export class PixelShuffleImpl extends /* @__PURE__ */ builtIn(PixelShuffleOptions, ['upscaleFactor']) {
  /** Turns `[..., C * r * r, H, W]` into `[..., C, H * r, W * r]`. */
  forward(input: Tensor): Tensor {
    return pixelShuffle(input, this.options.upscaleFactor());
  }
}

/** Options of `PixelUnshuffle`. Takes `downscaleFactor` by position. */
export class PixelUnshuffleOptions extends /* @__PURE__ */ defineOptions(
  'PixelUnshuffle',
  ['downscaleFactor'],
  (is) => ({
    /** The factor `r` by which the height and width shrink. */
    downscaleFactor: is.integer(1),
  }),
) {}

/** Moves squares of pixels into blocks of channels. Takes `downscaleFactor`, or its options. */
export class PixelUnshuffleImpl extends /* @__PURE__ */ builtIn(PixelUnshuffleOptions, ['downscaleFactor']) {
  /** Turns `[..., C, H * r, W * r]` into `[..., C * r * r, H, W]`. */
  forward(input: Tensor): Tensor {
    return pixelUnshuffle(input, this.options.downscaleFactor());
  }
}

/** Options of `ChannelShuffle`. Takes `groups` by position. */
export class ChannelShuffleOptions extends /* @__PURE__ */ defineOptions('ChannelShuffle', ['groups'], (is) => ({
  /** The number of groups. It must divide the number of channels. */
  groups: is.integer(1),
})) {}

/** Splits the channels into groups and interleaves them. Takes `groups`, or its options. */
export class ChannelShuffleImpl extends /* @__PURE__ */ builtIn(ChannelShuffleOptions, ['groups']) {
  /** Keeps the shape of `[N, C, ...]`. */
  forward(input: Tensor): Tensor {
    return channelShuffle(input, this.options.groups());
  }
}

export {
  ChannelShuffleImpl as ChannelShuffle,
  FoldImpl as Fold,
  PixelShuffleImpl as PixelShuffle,
  PixelUnshuffleImpl as PixelUnshuffle,
  UnfoldImpl as Unfold,
};

/** Functions that move an image's elements: patches and shuffles. */
import { checkInteger, checkNoOptions } from '../../../arguments.js';
import type { PatchAttrs } from '../../../backend/signatures/vision.js';
import { ShapeError } from '../../../errors.js';
import { checkWindowCounts, col2im, im2col, withBatch } from '../../../ops/nn/image/patches.js';
import { channelShuffleOp, pixelShuffleOp, pixelUnshuffleOp } from '../../../ops/nn/image/shuffle.js';
import { formatShape, numel, type Shape } from '../../../tensor/layout.js';
import { checkTensor, type Tensor } from '../../../tensor/tensor.js';
import { checkInts, type Ints } from '../../options/kinds.js';
import { type FunctionalOptions, readOptions } from '../options.js';

/** Options of {@link unfold}. */
export interface UnfoldFuncOptions {
  /** The step between a patch's elements. Defaults to 1. */
  dilation?: Ints;
  /** The zeros on each side of the image. Defaults to 0. */
  padding?: Ints;
  /** The step between patches. Defaults to 1. */
  stride?: Ints;
}

/** Options of {@link fold}, which are those of the `unfold` that it reverses. */
export type FoldFuncOptions = UnfoldFuncOptions;

function checkPatches(caller: string, kernelSize: Ints, options?: FunctionalOptions<UnfoldFuncOptions>): PatchAttrs {
  const { dilation = 1, padding = 0, stride = 1 } = readOptions(caller, options, ['dilation', 'padding', 'stride']);
  return {
    kernel: checkInts(caller, 'kernelSize', kernelSize, 2, 1),
    dilation: checkInts(caller, 'dilation', dilation, 2, 1),
    padding: checkInts(caller, 'padding', padding, 2, 0),
    stride: checkInts(caller, 'stride', stride, 2, 1),
  };
}

/** The shape of one sample, whose dims are called `names`. */
function checkSample(caller: string, input: Tensor, names: readonly string[]): Shape {
  const { shape } = checkTensor(caller, 'the input', input);
  const lead = shape.length - names.length;
  if ((lead === 0 || lead === 1) && !shape.includes(0, lead)) return shape.slice(lead);
  const sample = names.join(', ');
  throw new ShapeError(
    `${caller}: expected [N, ${sample}] or [${sample}], where only N can be 0, got ${formatShape(shape)}`,
  );
}

/** Copies each patch of `[N, C, H, W]` into a column of `[N, C * kH * kW, patches]`. N is optional. */
export function unfold(input: Tensor, kernelSize: Ints, options?: FunctionalOptions<UnfoldFuncOptions>): Tensor {
  const attrs = checkPatches('unfold', kernelSize, options);
  checkWindowCounts('unfold', checkSample('unfold', input, ['C', 'H', 'W']).slice(1), attrs.kernel, attrs);
  return withBatch(input, 4, (image) => im2col([image], attrs)[0]);
}

/** Sums the columns of `[N, C * kH * kW, patches]` into the patches of `[N, C, ...outputSize]`. N is optional. */
export function fold(
  input: Tensor,
  outputSize: Ints,
  kernelSize: Ints,
  options?: FunctionalOptions<FoldFuncOptions>,
): Tensor {
  const attrs = {
    ...checkPatches('fold', kernelSize, options),
    size: checkInts('fold', 'outputSize', outputSize, 2, 0),
  };
  const [rows, columns] = checkSample('fold', input, ['C * kH * kW', 'patches']);
  const [taps, patches] = [numel(attrs.kernel), numel(checkWindowCounts('fold', attrs.size, attrs.kernel, attrs))];
  if (rows % taps === 0 && columns === patches) return withBatch(input, 3, (batch) => col2im([batch], attrs)[0]);
  throw new ShapeError(
    `fold: outputSize ${formatShape(attrs.size)} and kernelSize ${formatShape(attrs.kernel)} need an input of shape [..., C * ${taps}, ${patches}], got ${formatShape(input.shape)}`,
  );
}

/** Turns `[..., C * r * r, H, W]` into `[..., C, H * r, W * r]`, where `r` is `upscaleFactor`. */
export function pixelShuffle(input: Tensor, upscaleFactor: number): Tensor {
  checkNoOptions('pixelShuffle', arguments, 2);
  const factor = checkInteger('pixelShuffle', 'upscaleFactor', upscaleFactor, 1);
  const { shape } = checkTensor('pixelShuffle', 'the input', input);
  if (shape.length >= 3 && shape[shape.length - 3] % factor ** 2 === 0) return pixelShuffleOp([input], { factor })[0];
  throw new ShapeError(`pixelShuffle: expected shape [..., C * ${factor ** 2}, H, W], got ${formatShape(shape)}`);
}

/** Turns `[..., C, H * r, W * r]` into `[..., C * r * r, H, W]`, where `r` is `downscaleFactor`. */
export function pixelUnshuffle(input: Tensor, downscaleFactor: number): Tensor {
  checkNoOptions('pixelUnshuffle', arguments, 2);
  const factor = checkInteger('pixelUnshuffle', 'downscaleFactor', downscaleFactor, 1);
  const { shape } = checkTensor('pixelUnshuffle', 'the input', input);
  if (shape.length >= 3 && shape.slice(-2).every((size) => size % factor === 0)) {
    return pixelUnshuffleOp([input], { factor })[0];
  }
  throw new ShapeError(
    `pixelUnshuffle: expected shape [..., C, H * ${factor}, W * ${factor}], got ${formatShape(shape)}`,
  );
}

/** Splits the channels of `[N, C, ...]` into `groups` and interleaves them. There must be a dim after C. */
export function channelShuffle(input: Tensor, groups: number): Tensor {
  checkNoOptions('channelShuffle', arguments, 2);
  checkInteger('channelShuffle', 'groups', groups, 1);
  const { shape } = checkTensor('channelShuffle', 'the input', input);
  if (shape.length >= 3 && shape[1] % groups === 0) return channelShuffleOp([input], { groups })[0];
  throw new ShapeError(
    `channelShuffle: expected shape [N, C * ${groups}, ...] with at least 3 dims, got ${formatShape(shape)}`,
  );
}

/** Convolution on ATen, which picks the library and the algorithm. It lacks most integer kernels, so those decline. */
import { type ConvolutionAttrs, isFloating, relayout, type Shape } from '@sconce/core/backend';
import type { Aten } from '../aten.js';
import type { TorchView } from '../buffer.js';
import type { Argument } from '../encoder.js';
import type { AtenKernels } from './kernel.js';
import { narrowed, widened } from './precision.js';

/** How far `image` reaches past the last window of `features`, along each spatial dim. */
function overhang(
  features: Shape,
  weight: Shape,
  image: Shape,
  { stride, padding, dilation }: ConvolutionAttrs,
): number[] {
  return stride.map(
    (step, d) => image[d + 2] + 2 * padding[d] - (features[d + 2] - 1) * step - dilation[d] * (weight[d + 2] - 1) - 1,
  );
}

/** Whether a convolution of the image gives no more than the features, as `convolution_backward` requires. */
const isCovered = (extra: Shape, { stride }: ConvolutionAttrs) => extra.every((count, d) => count < stride[d]);

/** oneDNN unrolls the image's gradient over the last stride. Past this that takes seconds, and then crashes. */
const WIDEST_STRIDE = 2 ** 11;

/**
 * The operands, which end with the weight. oneDNN can crash or give garbage if they have their channels last, and are
 * bfloat16 or have padding as wide as the kernel. Such operands are made contiguous.
 */
function arranged(aten: Aten, operands: TorchView[], { padding }: ConvolutionAttrs): TorchView[] {
  const { dtype, shape } = operands[operands.length - 1];
  const isRisky = aten.isCpu && (dtype === 'bfloat16' || padding.some((count, d) => count >= shape[d + 2]));
  return isRisky ? operands.map((view) => relayout(aten.contiguous(view), view.shape)) : operands;
}

/** A convolution, or a transposed one if it has the `extra` sizes of its output. */
function forward(aten: Aten, operands: TorchView[], bias: Argument, attrs: ConvolutionAttrs, extra?: Shape) {
  const { stride, padding, dilation, groups } = attrs;
  const [input, weight] = arranged(aten, operands, attrs);
  const args = [input, weight, bias, stride, padding, dilation, !!extra, extra ?? stride.map(() => 0), groups];
  return { outputs: aten.results('convolution', args) };
}

/** The gradient of the image (0) or the weight (1), from the features and both. ATen reads only the shape of that one. */
function backward(aten: Aten, operands: TorchView[], which: 0 | 1, attrs: ConvolutionAttrs): TorchView {
  const { stride, padding, dilation, groups } = attrs;
  const mask = [which === 0, which === 1, false];
  const views = arranged(aten, operands, attrs);
  const args = [...views, undefined, stride, padding, dilation, false, stride.map(() => 0), groups, mask];
  const results = aten.results('convolution_backward', args, which + 1);
  if (which === 1) aten.temporary(results[0]);
  return results[which];
}

export const convolutionKernels: AtenKernels = {
  convolution: (aten, [image, weight, bias], attrs) =>
    isFloating(image.dtype) ? forward(aten, [image, weight], bias, attrs) : undefined,

  convolution_backward_input(aten, [features, weight, bias], attrs, [{ shape, dtype }]) {
    if (!isFloating(dtype) || attrs.stride[attrs.stride.length - 1] > WIDEST_STRIDE) return undefined;
    const extra = overhang(features.shape, weight.shape, shape, attrs);
    if (bias || !isCovered(extra, attrs)) return forward(aten, [features, weight], bias, attrs, extra);
    return { outputs: [backward(aten, [features, aten.scratch(dtype, shape), weight], 0, attrs)] };
  },

  convolution_backward_weight(aten, [features, image], attrs, [{ shape, dtype }]) {
    if (!isCovered(overhang(features.shape, shape, image.shape, attrs), attrs)) return undefined;
    // On the CPU, ATen adds up the samples in float16, so a large batch loses most of them. In bfloat16, oneDNN can give
    // garbage for features that are one column wide.
    const widens = aten.isCpu && (dtype === 'float16' || (dtype === 'bfloat16' && features.shape.at(-1) === 1));
    const operands = [features, image].map((view) => (widens ? widened(aten, view) : view));
    const sums = backward(aten, [...operands, aten.scratch(operands[0].dtype, shape)], 1, attrs);
    return { outputs: [widens ? narrowed(aten, sums, dtype) : sums] };
  },
};

/** Convolution on ATen, which picks the library and the algorithm. It lacks most integer kernels, so those decline. */
import { type ConvolutionAttrs, isFloating, type Shape } from '@sconce/core/backend';
import type { Aten } from '../aten.js';
import type { TorchView } from '../buffer.js';
import type { AtenKernels } from './kernel.js';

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

/** The gradient of operand `which`, of which ATen reads only the shape. */
function backward(aten: Aten, features: TorchView, operands: TorchView[], which: 0 | 1, attrs: ConvolutionAttrs) {
  const { stride, padding, dilation, groups } = attrs;
  const mask = [which === 0, which === 1, false];
  const args = [features, ...operands, undefined, stride, padding, dilation, false, stride.map(() => 0), groups, mask];
  const results = aten.results('convolution_backward', args, which + 1);
  if (which === 1) aten.temporary(results[0]);
  return { outputs: [results[which]] };
}

export const convolutionKernels: AtenKernels = {
  convolution(aten, inputs, { stride, padding, dilation, groups }) {
    if (!isFloating(inputs[0].dtype)) return undefined;
    const args = [...inputs, stride, padding, dilation, false, stride.map(() => 0), groups];
    return { outputs: aten.results('convolution', args) };
  },

  convolution_backward_input(aten, [features, weight, bias], attrs, [{ shape, dtype }]) {
    if (!isFloating(dtype)) return undefined;
    const extra = overhang(features.shape, weight.shape, shape, attrs);
    if (!bias && isCovered(extra, attrs))
      return backward(aten, features, [aten.scratch(dtype, shape), weight], 0, attrs);
    const { stride, padding, dilation, groups } = attrs;
    const args = [features, weight, bias, stride, padding, dilation, true, extra, groups];
    return { outputs: aten.results('convolution', args) };
  },

  convolution_backward_weight(aten, [features, image], attrs, [{ shape, dtype }]) {
    if (!isCovered(overhang(features.shape, shape, image.shape, attrs), attrs)) return undefined;
    return backward(aten, features, [image, aten.scratch(dtype, shape)], 1, attrs);
  },
};

/** Pooling. ATen gets the planes as the channels of one unbatched image, and one pooled dim as two. */
import { type AvgPoolAttrs, isFloating, numel, type PoolAttrs, type Shape } from '@sconce/core/backend';
import type { Aten } from '../aten.js';
import type { TorchView } from '../buffer.js';
import type { Argument } from '../encoder.js';
import { checkIndices } from './indices.js';
import type { AtenKernels } from './kernel.js';
import { narrowed, widened } from './precision.js';

const lifted = (sizes: Shape, first = 1) => (sizes.length === 1 ? [first, sizes[0]] : sizes);

/** ATen's name for the number of pooled dims. */
const dims = ({ inputSize }: PoolAttrs) => (inputSize.length === 3 ? '3d' : '2d');

const image = (aten: Aten, view: TorchView, sizes: Shape) =>
  aten.reshape(view, [numel(view.shape) / numel(sizes), ...lifted(sizes)]);

/** A new image with the planes of `like`. */
const blankImage = (aten: Aten, like: TorchView, sizes: Shape, dtype = like.dtype) =>
  aten.blank(dtype, [like.shape[0], ...lifted(sizes)]);

/** Each plane as a single row. */
const rows = (aten: Aten, view: TorchView, sizes: Shape) => image(aten, view, [numel(sizes)]);

function maxWindows({ sliding, outputSize }: PoolAttrs): Argument[] {
  if (!sliding) return [lifted(outputSize)];
  const { kernelSize, stride, padding, dilation, ceilMode } = sliding;
  return [lifted(kernelSize), lifted(stride), lifted(padding, 0), lifted(dilation), ceilMode];
}

function averageWindows(attrs: AvgPoolAttrs): Argument[] {
  const windows = maxWindows(attrs);
  return attrs.sliding ? [...windows.toSpliced(3, 1), attrs.countIncludePad, attrs.divisorOverride] : windows;
}

const bare = (...views: readonly TorchView[]) => ({ outputs: views.map(({ buffer }) => ({ buffer })) });

export const poolingKernels: AtenKernels = {
  max_pool(aten, [given], attrs) {
    const { inputSize, outputSize, sliding } = attrs;
    if (!isFloating(given.dtype) && !aten.isCpu) return undefined;
    const input = image(aten, given, inputSize);
    if (sliding && !attrs.indices && inputSize.length === 1 && isFloating(input.dtype)) {
      const { kernelSize, stride, padding, dilation, ceilMode } = sliding;
      return bare(...aten.results('max_pool1d', [input, kernelSize, stride, padding, dilation, ceilMode]));
    }
    const outputs = [blankImage(aten, input, outputSize), blankImage(aten, input, outputSize, 'int64')];
    const name = sliding ? `max_pool${dims(attrs)}_with_indices.out` : `adaptive_max_pool${dims(attrs)}.out`;
    aten.call(name, [input, ...maxWindows(attrs)], outputs);
    if (attrs.indices) return bare(...outputs);
    aten.free(outputs[1]);
    return bare(outputs[0]);
  },

  fractional_max_pool(aten, [given, samples], attrs) {
    const { inputSize, outputSize, kernelSize } = attrs;
    const input = image(aten, widened(aten, given), inputSize);
    let offsets = aten.reshape(widened(aten, samples), [1, input.shape[0], inputSize.length]);
    // Only the CPU's kernel checks that the windows stay inside the input.
    if (!aten.isCpu) offsets = aten.evaluate('clamp', [aten.evaluate('nan_to_num', [offsets]), 0, 1]);
    const [values, indices] = [blankImage(aten, input, outputSize), blankImage(aten, input, outputSize, 'int64')];
    aten.call(`fractional_max_pool${dims(attrs)}.output`, [input, kernelSize, outputSize, offsets], [values, indices]);
    return { outputs: [narrowed(aten, values, given.dtype), { buffer: indices.buffer }] };
  },

  max_pool_backward(aten, [outer, places], attrs) {
    const { inputSize, outputSize, sliding } = attrs;
    const [grad, indices] = [image(aten, widened(aten, outer), outputSize), image(aten, places, outputSize)];
    const output = blankImage(aten, grad, inputSize);
    // ATen wants the forward input only for its shape.
    const call = (name: string, ...windows: Argument[]) =>
      aten.call(`${name}_backward.grad_input`, [grad, output, ...windows, indices], [output]);
    if (attrs.fractional) call(`fractional_max_pool${dims(attrs)}`, lifted(inputSize.map(() => 1)), lifted(outputSize));
    else if (sliding) call(`max_pool${dims(attrs)}_with_indices`, ...maxWindows(attrs));
    else call(`adaptive_max_pool${dims(attrs)}`);
    return { outputs: [narrowed(aten, output, outer.dtype)] };
  },

  avg_pool(aten, [given], attrs) {
    if (!isFloating(given.dtype) && !aten.isCpu) return undefined;
    const input = image(aten, widened(aten, given), attrs.inputSize);
    const output = blankImage(aten, input, attrs.outputSize);
    const name = `${attrs.sliding ? '' : 'adaptive_'}avg_pool${dims(attrs)}.out`;
    aten.call(name, [input, ...averageWindows(attrs)], [output]);
    return { outputs: [narrowed(aten, output, given.dtype)] };
  },

  avg_pool_backward(aten, [outer], attrs) {
    const grad = image(aten, widened(aten, outer), attrs.outputSize);
    let output = blankImage(aten, grad, attrs.inputSize);
    if (attrs.sliding)
      aten.call(`avg_pool${dims(attrs)}_backward.grad_input`, [grad, output, ...averageWindows(attrs)], [output]);
    else [output] = aten.results(`_adaptive_avg_pool${dims(attrs)}_backward`, [grad, aten.temporary(output)]);
    return { outputs: [narrowed(aten, output, outer.dtype)] };
  },

  max_unpool(aten, [given, indices], { inputSize, outputSize, fault }) {
    const length = numel(inputSize);
    checkIndices(aten, indices, length, fault);
    const pooled = rows(aten, given, outputSize);
    const output = blankImage(aten, pooled, [length]);
    aten.call('max_unpool2d.out', [pooled, rows(aten, indices, outputSize), [1, length]], [output]);
    return bare(output);
  },

  max_unpool_backward(aten, [outer, indices], { inputSize, outputSize }) {
    const grad = rows(aten, outer, inputSize);
    const output = blankImage(aten, grad, [numel(outputSize)]);
    aten.call('gather.out', [grad, 2, rows(aten, indices, outputSize)], [output]);
    return bare(output);
  },
};

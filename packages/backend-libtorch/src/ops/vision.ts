/** Padding, patches, shuffles and resampling, each on the ATen kernel for its mode and rank. */
import {
  type DType,
  type GridSamplerAttrs,
  isFloating,
  isHalf,
  type PadAttrs,
  relayout,
  type Spec,
  type UpsampleAttrs,
} from '@sconce/core/backend';
import type { Aten } from '../aten.js';
import type { TorchView } from '../buffer.js';
import type { AtenKernels } from './kernel.js';

const padKernel = ({ mode, pad }: PadAttrs) =>
  `${mode === 'reflect' ? 'reflection' : 'replication'}_pad${pad.length / 2}d`;

/** Stands for an input of which a backward kernel reads only the shape. */
const shapeOnly = (aten: Aten, { dtype, shape }: Spec) => aten.scratch(dtype, shape);

function narrow(view: TorchView, dim: number, start: number, length: number): TorchView {
  return {
    ...relayout(view, view.shape.with(dim, length), view.strides),
    offset: view.offset + start * view.strides[dim],
  };
}

/** ATen has no kernel for this. It adds each border to the end that it was copied from. */
function circularPadBackward(aten: Aten, grad: TorchView, pad: readonly number[], spec: Spec) {
  let sums = aten.copy(grad, isHalf(grad.dtype) ? 'float32' : grad.dtype);
  for (let i = 0; i < pad.length; i += 2) {
    const dim = spec.shape.length - 1 - i / 2;
    const [before, after, size] = [pad[i], pad[i + 1], spec.shape[dim]];
    if (before > 0) aten.call('add_.Tensor', [narrow(sums, dim, size, before), narrow(sums, dim, 0, before)]);
    if (after > 0)
      aten.call('add_.Tensor', [narrow(sums, dim, before, after), narrow(sums, dim, before + size, after)]);
    sums = narrow(sums, dim, before, size);
  }
  const result = aten.blank(spec.dtype, spec.shape);
  aten.call('copy_', [result, sums]);
  return { outputs: [result] };
}

/** ATen's name for a resampling, and the arguments after its sizes. Undefined where ATen would be wrong or lacks it. */
function upsampleCall({ filter, antialias, alignCorners, from, to, scales }: UpsampleAttrs, dtype: DType) {
  const rank = to.length;
  // Some of ATen's kernels ignore the scale of a dim that keeps or doubles its size, so that backward can disagree with
  // forward.
  const isSpecial = (d: number) => to[d] === from[d] || (filter === 'nearest' && to[d] === 2 * from[d]);
  if (!alignCorners && scales?.some((scale, d) => isSpecial(d) && scale !== to[d] / from[d])) return undefined;
  // An antialiased output that is one column wide gets its first row's weights in every row.
  if (antialias && (isHalf(dtype) || to[1] === 1)) return undefined;
  if (filter === 'nearest') return { name: `upsample_nearest${rank}d`, rest: scales ?? [] };
  if (filter === 'nearest-exact') return { name: `_upsample_nearest_exact${rank}d`, rest: scales ?? [] };
  const name = `upsample_${filter === 'lanczos' ? '' : ['', 'bi', 'tri'][rank - 1]}${filter}${rank}d`;
  return { name: antialias ? `_${name}_aa` : name, rest: [alignCorners, ...(scales ?? [])] };
}

const gridArguments = ({ mode, paddingMode, alignCorners }: GridSamplerAttrs) => [
  ['bilinear', 'nearest', 'bicubic'].indexOf(mode),
  ['zeros', 'border', 'reflection'].indexOf(paddingMode),
  alignCorners,
];

/** On the CPU, ATen keeps positions and running sums in 16 bits for 16-bit floats. */
const losesPrecision = (aten: Aten, dtype: DType) => aten.isCpu && isHalf(dtype);

/** On the CPU, ATen's backward takes a confined position to be inside the image, and writes outside it for a NaN one. */
const mayStray = (aten: Aten, grid: TorchView, { paddingMode }: GridSamplerAttrs) =>
  aten.isCpu && paddingMode !== 'zeros' && !aten.extremes(grid).every((coordinate) => Math.abs(coordinate) < 2 ** 31);

export const visionKernels: AtenKernels = {
  pad(aten, [input], attrs) {
    const { mode, pad, value } = attrs;
    if (mode === 'circular') return { outputs: aten.results('_pad_circular', [input, pad]) };
    if (mode !== 'constant') {
      return input.dtype === 'bool' ? undefined : { outputs: aten.results(padKernel(attrs), [input, pad]) };
    }
    // ATen refuses a value that overflows the dtype.
    const mayOverflow =
      Number.isFinite(value) && Math.abs(value as number) > (input.dtype === 'float16' ? 65504 : 1e38);
    return mayOverflow ? undefined : { outputs: aten.results('constant_pad_nd', [input, pad, value]) };
  },

  pad_backward(aten, [grad], attrs, specs) {
    if (attrs.mode === 'circular') return circularPadBackward(aten, grad, attrs.pad, specs[0]);
    if (losesPrecision(aten, grad.dtype)) return undefined;
    return { outputs: aten.results(`${padKernel(attrs)}_backward`, [grad, shapeOnly(aten, specs[0]), attrs.pad]) };
  },

  im2col(aten, [image], { kernel, dilation, padding, stride }) {
    if (!isFloating(image.dtype)) return undefined;
    return { outputs: aten.results('im2col', [image, kernel, dilation, padding, stride]) };
  },

  col2im(aten, [columns], { size, kernel, dilation, padding, stride }) {
    if (!isFloating(columns.dtype) || losesPrecision(aten, columns.dtype)) return undefined;
    return { outputs: aten.results('col2im', [columns, size, kernel, dilation, padding, stride]) };
  },

  pixel_shuffle: (aten, [input], { factor }) => ({ outputs: aten.results('pixel_shuffle', [input, factor]) }),
  pixel_unshuffle: (aten, [input], { factor }) => ({ outputs: aten.results('pixel_unshuffle', [input, factor]) }),
  channel_shuffle: (aten, [image], { groups }) => ({ outputs: aten.results('channel_shuffle', [image, groups]) }),

  upsample(aten, [image], attrs) {
    const call = upsampleCall(attrs, image.dtype);
    const copies = attrs.filter.startsWith('nearest');
    if (
      !call ||
      !aten.has(call.name) ||
      (!copies && (losesPrecision(aten, image.dtype) || (image.dtype === 'uint8' && !aten.isCpu)))
    )
      return undefined;
    return { outputs: aten.results(call.name, [image, attrs.to, ...call.rest]) };
  },

  upsample_backward(aten, [grad], attrs, [{ shape }]) {
    const call = upsampleCall(attrs, grad.dtype);
    if (!call || !aten.has(call.name) || losesPrecision(aten, grad.dtype)) return undefined;
    return { outputs: aten.results(`${call.name}_backward`, [grad, attrs.to, shape, ...call.rest]) };
  },

  grid_sampler(aten, [image, grid], attrs) {
    if (losesPrecision(aten, image.dtype)) return undefined;
    return { outputs: aten.results(`grid_sampler_${image.shape.length - 2}d`, [image, grid, ...gridArguments(attrs)]) };
  },

  grid_sampler_backward(aten, inputs, attrs) {
    const [grad, , grid] = inputs;
    if (losesPrecision(aten, grad.dtype) || mayStray(aten, grid, attrs)) return undefined;
    const args = [...inputs, ...gridArguments(attrs), [attrs.needsImage, true]];
    const [ofImage, ofGrid] = aten.results(`grid_sampler_${grad.shape.length - 2}d_backward`, args, 2);
    if (!attrs.needsImage) aten.temporary(ofImage);
    return { outputs: attrs.needsImage ? [ofGrid, ofImage] : [ofGrid] };
  },
};

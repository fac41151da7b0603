/**
 * Convolution in any number of dims: three fused ops that are each other's derivatives. Each lowers to one matrix product
 * for each group, between the weight, the features and a copy of the image's windows. Callers validate the operands.
 */
import { defineFused, type Op } from '../../../backend/dispatch.js';
import { runCopy } from '../../../backend/map.js';
import type { ConvolutionAttrs } from '../../../backend/signatures/convolution.js';
import { allocate } from '../../../tensor/allocate.js';
import type { DType } from '../../../tensor/dtype.js';
import { numel, type Shape, sameShape } from '../../../tensor/layout.js';
import { temporaries } from '../../../tensor/scope.js';
import type { Tensor } from '../../../tensor/tensor.js';
import { bmm } from '../../matmul.js';
import { widen } from '../floats.js';
import { addToWindows, readWindows, sumWindows, windowCounts } from './patches.js';

type Sized = ConvolutionAttrs & { readonly size: Shape };
type Biased = readonly [Tensor, Tensor, Tensor | undefined];

/** The most elements of a tile's copy of its windows or features, unless one position alone has more. */
const TILE_ELEMENTS = 2 ** 21;

/**
 * Calls `visit` on matching tiles of `windows` and of `features`, which is `[K, N, ...o]`, and frees what it makes. Both
 * end in the dims of the positions, and `dim` counts from that end.
 */
function forEachTile(
  windows: Tensor,
  features: Tensor,
  visit: (windows: Tensor, features: Tensor) => void,
  dim = 1 - features.ndim,
): void {
  const elements = Math.max(windows.numel(), features.numel());
  if (elements <= TILE_ELEMENTS || dim === 0) {
    temporaries(() => visit(windows, features));
    return;
  }
  const size = features.size(dim);
  const step = Math.max(Math.floor((size * TILE_ELEMENTS) / elements), 1);
  for (let start = 0; start < size; start += step) {
    const cut = (whole: Tensor) => whole.narrow(dim, start, Math.min(step, size - start));
    temporaries(() => forEachTile(cut(windows), cut(features), visit, dim + 1));
  }
}

/** A tile of windows or features as one matrix for each group, with a column for each position of `features`. */
function byGroup(tile: Tensor, features: Tensor, groups: number): Tensor {
  const rows = numel(tile.shape.slice(0, 1 - features.ndim));
  return widen(tile).reshape([groups, rows / groups, numel(features.shape.slice(1))]);
}

const filtersOf = (weight: Tensor, groups: number) =>
  widen(weight).reshape([groups, weight.shape[0] / groups, numel(weight.shape.slice(1))]);

/** `values + bias` as a contiguous tensor of `dtype`, where dim 1 holds the channels. */
function finish(values: Tensor, bias: Tensor | undefined, dtype: DType): Tensor {
  const biased = bias ? values.add(bias.view([bias.shape[0], ...values.shape.slice(2).fill(1)])) : values;
  return biased.to(dtype).contiguous();
}

/** The gradient of the features, of which a transposed convolution can have fewer than its image gives. */
function featuresGradient(image: Tensor, weight: Tensor, shape: Shape, attrs: ConvolutionAttrs): Tensor {
  const [whole] = convolutionOp([image, weight, undefined], attrs);
  return sameShape(whole.shape, shape) ? whole : shape.reduce((part, size, d) => part.narrow(d, 0, size), whole);
}

const biasGradient = (grad: Tensor) => grad.sum([...grad.shape.keys()].toSpliced(1, 1));

const sized = ({ stride, padding, dilation, groups }: ConvolutionAttrs, shape: Shape): Sized => ({
  stride,
  padding,
  dilation,
  groups,
  size: shape.slice(2),
});

/** From an image and a weight to the features. */
export const convolutionOp: Op<Biased, ConvolutionAttrs> = /* @__PURE__ */ defineFused({
  name: 'convolution',
  infer([{ shape, dtype }, weight], attrs) {
    const counts = windowCounts(shape.slice(2), weight.shape.slice(2), attrs);
    return [{ shape: [shape[0], weight.shape[0], ...counts], dtype }];
  },
  lower([image, weight, bias], attrs, [{ shape, dtype }]) {
    const filters = filtersOf(weight, attrs.groups);
    const output = allocate('convolution', image.storage.device, dtype, shape);
    const windows = readWindows(image, weight.shape.slice(2), shape.slice(2), attrs);
    forEachTile(windows, output.transpose(0, 1), (patches, features) => {
      const sums = bmm(filters, byGroup(patches, features, attrs.groups));
      if (bias) sums.add_(bias.view([attrs.groups, shape[1] / attrs.groups, 1]));
      runCopy(sums.view(features.shape), features);
    });
    return [output];
  },
  derivative({ inputs, attrs, needs, save }) {
    const [toImage, toWeight] = [sized(attrs, inputs[0].shape), sized(attrs, inputs[1].shape)];
    const image = needs[1] ? save(inputs[0]) : undefined;
    const weight = needs[0] ? save(inputs[1]) : undefined;
    return (grad) => [
      weight && transposedConvolutionOp([grad, weight(), undefined], toImage)[0],
      image && weightOp([grad, image()], toWeight)[0],
      needs[2] ? biasGradient(grad) : undefined,
    ];
  },
});

/** From the features and a weight to an image. */
export const transposedConvolutionOp: Op<Biased, Sized> = /* @__PURE__ */ defineFused({
  name: 'convolution_backward_input',
  caller: 'convTranspose',
  infer: ([{ shape, dtype }, weight], { groups, size }) => [
    { shape: [shape[0], weight.shape[1] * groups, ...size], dtype },
  ],
  lower([features, weight, bias], attrs, [{ shape, dtype }]) {
    const filters = filtersOf(weight, attrs.groups).transpose(1, 2);
    const sums = sumWindows(filters, shape, weight.shape.slice(2), features.shape.slice(2), attrs, (windows) =>
      forEachTile(windows, features.transpose(0, 1), (patches, tile) =>
        addToWindows(patches, bmm(filters, byGroup(tile, tile, attrs.groups)).view(patches.shape), attrs),
      ),
    );
    return [finish(sums, bias, dtype)];
  },
  derivative({ inputs, attrs, needs, save }) {
    const [{ shape }, toWeight] = [inputs[0], sized(attrs, inputs[1].shape)];
    const features = needs[1] ? save(inputs[0]) : undefined;
    const weight = needs[0] ? save(inputs[1]) : undefined;
    return (grad) => [
      weight && featuresGradient(grad, weight(), shape, attrs),
      features && weightOp([features(), grad], toWeight)[0],
      needs[2] ? biasGradient(grad) : undefined,
    ];
  },
});

/** From the features and an image to a weight. */
const weightOp: Op<readonly [Tensor, Tensor], Sized> = /* @__PURE__ */ defineFused({
  name: 'convolution_backward_weight',
  infer: ([{ shape, dtype }, image], { groups, size }) => [
    { shape: [shape[1], image.shape[1] / groups, ...size], dtype },
  ],
  lower([features, image], attrs, [{ shape, dtype }]) {
    const { groups, size } = attrs;
    const sums = filtersOf(image.newZeros(shape), groups);
    forEachTile(readWindows(image, size, features.shape.slice(2), attrs), features.transpose(0, 1), (patches, tile) =>
      sums.add_(bmm(byGroup(tile, tile, groups), byGroup(patches, tile, groups).transpose(1, 2))),
    );
    return [sums.view(shape).to(dtype)];
  },
  derivative({ inputs, attrs, needs, save }) {
    const [{ shape }, toImage] = [inputs[0], sized(attrs, inputs[1].shape)];
    const features = needs[1] ? save(inputs[0]) : undefined;
    const image = needs[0] ? save(inputs[1]) : undefined;
    return (grad) => [
      image && featuresGradient(image(), grad, shape, attrs),
      features && transposedConvolutionOp([features(), grad, undefined], toImage)[0],
    ];
  },
});

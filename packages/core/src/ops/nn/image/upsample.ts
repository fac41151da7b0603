/** Resampling, one dim at a time. The backward op is the same with the taps transposed, so neither scatters. */
import { defineFused, type Op } from '../../../backend/dispatch.js';
import type { Taps, UpsampleAttrs } from '../../../backend/signatures/vision.js';
import { upload } from '../../../tensor/allocate.js';
import type { DType } from '../../../tensor/dtype.js';
import { encodeValues } from '../../../tensor/host.js';
import { temporaries } from '../../../tensor/scope.js';
import type { Tensor } from '../../../tensor/tensor.js';
import { gatherOp, rangeFault, spreadIndex } from '../../gather-op.js';
import { PointwiseOp } from '../../pointwise/op.js';
import { runReduce } from '../../reduce-op.js';
import { widen } from '../floats.js';
import { byLines } from '../pieces.js';
import { type Resampling, tapsOf } from './taps.js';

/** A NaN weight stands for no tap, since a zero one would turn an infinity into NaN. */
const WEIGH = /* @__PURE__ */ new PointwiseOp({
  name: 'upsample_weigh',
  takes: 'number',
  expression: (value, weight) => weight.isNaN().select(0, value.mul(weight)),
});

const TO_BYTE = /* @__PURE__ */ new PointwiseOp({
  name: 'upsample_byte',
  takes: 'number',
  expression: (sum, one) => sum.add(one.div(2)).max(0).div(one).min(255),
});

const vectorLike = (like: Tensor, dtype: DType, values: Int32Array | Float64Array) =>
  upload('interpolate', like.storage.device, dtype, [values.length], encodeValues('interpolate', values, dtype));

/** Applies `taps` along `dim`. Outputs with fewer taps than others are filled up with the weight `absent`. */
function applyTaps(input: Tensor, dim: number, { starts, indices, weights }: Taps, absent = Number.NaN): Tensor {
  const count = starts.length - 1;
  let width = 1;
  for (let o = 0; o < count; o++) width = Math.max(width, starts[o + 1] - starts[o]);
  const [picks, factors] = [new Int32Array(width * count), new Float64Array(width * count).fill(absent)];
  for (let o = 0; o < count; o++) {
    for (let t = starts[o], at = o; t < starts[o + 1]; t++, at += count) {
      picks[at] = indices[t];
      factors[at] = weights[t];
    }
  }
  const plain = width === 1 && factors.every((factor) => factor === 1);
  if (plain && count === input.shape[dim] && picks.every((pick, o) => pick === o)) return input;
  const resampled = (lines: Tensor) => {
    const { shape, dtype } = lines;
    const index = spreadIndex(vectorLike(lines, 'int32', picks), shape, dim);
    const [picked] = gatherOp([lines, index], { dim, fault: rangeFault('interpolate', 'a tap', shape[dim]) });
    if (plain) return picked;
    const spread = vectorLike(lines, dtype, factors).view([width * count, ...shape.slice(dim + 1).fill(1)]);
    const terms = WEIGH.applyTo(picked, [picked, spread]).view(shape.toSpliced(dim, 1, width, count));
    return runReduce('sum', terms, [dim], shape.with(dim, count));
  };
  return temporaries(() => byLines(input, dim, picks.length, resampled));
}

/** One dim of a uint8 image, held as int32. As in PyTorch, the weights have 16 bits and each pass is rounded. */
function applyToBytes(input: Tensor, dim: number, { starts, indices, weights }: Taps): Tensor {
  if (starts.length - 1 === input.shape[dim]) return input;
  // Taps that an edge has moved onto one element count as one.
  const merged = weights.slice();
  for (let o = 0; o + 1 < starts.length; o++) {
    for (let t = starts[o + 1] - 1; t > starts[o]; t--) {
      if (indices[t] === indices[t - 1]) [merged[t - 1], merged[t]] = [merged[t - 1] + merged[t], 0];
    }
  }
  const largest = merged.reduce((a, b) => Math.max(a, b), 0);
  let one = 1;
  while (one < 2 ** 22 && Math.round(largest * one * 2) < 2 ** 15) one *= 2;
  const fixed = merged.map((weight) => Math.sign(weight) * Math.round(Math.abs(weight) * one));
  return TO_BYTE.apply([applyTaps(input, dim, { starts, indices, weights: fixed }, 0), one]);
}

/** The last dim goes first, as in ATen. */
function resample(image: Tensor, attrs: UpsampleAttrs, copies: boolean): Tensor {
  const bytes = image.dtype === 'uint8' && !copies;
  let value = copies ? image : bytes ? image.to('int32') : widen(image);
  for (let d = attrs.to.length - 1; d >= 0; d--)
    value = (bytes ? applyToBytes : applyTaps)(value, d + 2, attrs.taps(d));
  return value.to(image.dtype);
}

function withTaps(resampling: Resampling, { dtype }: Tensor, transposed: boolean): UpsampleAttrs {
  const wide = dtype === 'float64' || (dtype === 'uint8' && !resampling.filter.startsWith('nearest'));
  return { ...resampling, taps: (dim) => tapsOf(resampling, dim, wide, transposed) };
}

const upsampleOp: Op<readonly [Tensor], UpsampleAttrs> = /* @__PURE__ */ defineFused({
  name: 'upsample',
  caller: 'interpolate',
  infer: ([{ shape, dtype }], { to }) => [{ shape: [shape[0], shape[1], ...to], dtype }],
  lower: ([image], attrs) => [resample(image, attrs, attrs.filter.startsWith('nearest'))],
  derivative:
    ({ attrs }) =>
    (grad) =>
      upsampleBackward([grad], withTaps(attrs, grad, true)),
});

const upsampleBackward: Op<readonly [Tensor], UpsampleAttrs> = /* @__PURE__ */ defineFused({
  name: 'upsample_backward',
  infer: ([{ shape, dtype }], { from }) => [{ shape: [shape[0], shape[1], ...from], dtype }],
  lower: ([grad], attrs) => [resample(grad, attrs, false)],
  derivative:
    ({ attrs }) =>
    (grad) => [upsample(grad, attrs)],
});

/** Resamples the spatial dims of `image`. The caller validates it. */
export function upsample(image: Tensor, resampling: Resampling): Tensor {
  return upsampleOp([image], withTaps(resampling, image, false))[0];
}

/** The windows that slide over an image, as a strided view. Convolution, `unfold` and `fold` are built on it. */
import { defineFused, type Op } from '../../../backend/dispatch.js';
import type { PatchAttrs } from '../../../backend/signatures/vision.js';
import { ArgumentError, ShapeError } from '../../../errors.js';
import { formatShape, numel, type Shape } from '../../../tensor/layout.js';
import { temporaries } from '../../../tensor/scope.js';
import type { Tensor } from '../../../tensor/tensor.js';
import { widen } from '../floats.js';
import { crop, padConstant, padCounts } from './pad.js';

type Steps = Omit<PatchAttrs, 'kernel'>;

/** How many windows fit along each spatial dim. It is under 1 where none does. */
export function windowCounts(size: Shape, kernel: Shape, { stride, padding, dilation }: Steps): number[] {
  return size.map(
    (length, d) => Math.floor((length + 2 * padding[d] - dilation[d] * (kernel[d] - 1) - 1) / stride[d]) + 1,
  );
}

/** Like {@link windowCounts}, but throws if no window fits. */
export function checkWindowCounts(caller: string, size: Shape, kernel: Shape, steps: Steps): number[] {
  const counts = windowCounts(size, kernel, steps);
  if (counts.every((count) => count > 0)) return counts;
  throw new ShapeError(
    `${caller}: a kernel of size ${formatShape(kernel)} with dilation ${formatShape(steps.dilation)} does not fit in ` +
      `spatial sizes ${formatShape(size)} with padding ${formatShape(steps.padding)}`,
  );
}

/** The smallest spatial sizes that have `counts` windows. */
export function reachOf(counts: Shape, kernel: Shape, { stride, padding, dilation }: Steps): number[] {
  return counts.map((count, d) => (count - 1) * stride[d] + dilation[d] * (kernel[d] - 1) + 1 - 2 * padding[d]);
}

/** The padding before and after each dim that gives a window for each element. Throws unless the stride is 1. */
export function samePadding(caller: string, kernel: Shape, { stride, dilation }: Omit<Steps, 'padding'>): number[][] {
  if (stride.some((step) => step !== 1)) {
    throw new ArgumentError(`${caller}: padding 'same' needs a stride of 1, got ${formatShape(stride)}`);
  }
  return [Math.floor, Math.ceil].map((round) => kernel.map((size, d) => round((dilation[d] * (size - 1)) / 2)));
}

/** Calls `op`, which takes `rank` dims, on an input that may lack the batch dim. */
export function withBatch(input: Tensor, rank: number, op: (batch: Tensor) => Tensor): Tensor {
  return input.ndim === rank ? op(input) : temporaries(() => op(input.unsqueeze(0)).squeeze(0));
}

/** Sees a padded `[N, C, ...]` as `[C, ...kernel, N, ...counts]`. */
function windowsOf(padded: Tensor, kernel: Shape, counts: Shape, { stride, dilation }: Steps): Tensor {
  const [sample, channel, ...spatial] = padded.strides;
  return padded.asStrided(
    [padded.shape[1], ...kernel, padded.shape[0], ...counts],
    [channel, ...spatial.map((step, d) => step * dilation[d]), sample, ...spatial.map((step, d) => step * stride[d])],
  );
}

/** The first `counts` windows of an image with zeros around it, as a view `[C, ...kernel, N, ...counts]`. */
export function readWindows(image: Tensor, kernel: Shape, counts: Shape, steps: Steps): Tensor {
  const padded = steps.padding.some(Boolean) ? padConstant(image, padCounts(steps.padding)) : image;
  return windowsOf(padded, kernel, counts, steps);
}

/**
 * The reverse of {@link readWindows}. `write` gets the windows of a zeroed image of `shape` that is like `like`, and
 * adds to them with {@link addToWindows}. The result is a view.
 */
export function sumWindows(
  like: Tensor,
  shape: Shape,
  kernel: Shape,
  counts: Shape,
  steps: Steps,
  write: (windows: Tensor) => void,
): Tensor {
  const padded = like.newZeros(shape.map((size, d) => size + 2 * (steps.padding[d - 2] ?? 0)));
  write(windowsOf(padded, kernel, counts, steps));
  return crop(padded, padCounts(steps.padding));
}

/**
 * Adds `values` to windows that may overlap. Along each spatial dim it cuts the taps, or else the windows if that takes
 * fewer pieces, into runs in which no two elements coincide.
 */
export function addToWindows(windows: Tensor, values: Tensor, steps: Steps, d = 0): void {
  const rank = steps.stride.length;
  if (d === rank) {
    windows.add_(values);
    return;
  }
  const [tapDim, windowDim] = [1 + d, 2 + rank + d];
  const [taps, count] = [
    Math.ceil(steps.stride[d] / steps.dilation[d]),
    Math.ceil(steps.dilation[d] / steps.stride[d]),
  ];
  const byTaps = windows.shape[tapDim] / taps <= windows.shape[windowDim] / count;
  const [dim, run] = byTaps ? [tapDim, taps] : [windowDim, count];
  for (let start = 0; start < windows.shape[dim]; start += run) {
    const length = Math.min(run, windows.shape[dim] - start);
    temporaries(() =>
      addToWindows(windows.narrow(dim, start, length), values.narrow(dim, start, length), steps, d + 1),
    );
  }
}

/** `[N, C, ...size]` to `[N, C * taps, windows]`. The caller validates the sizes. */
export const im2col: Op<readonly [Tensor], PatchAttrs> = /* @__PURE__ */ defineFused({
  name: 'im2col',
  caller: 'unfold',
  infer([{ shape, dtype }], attrs) {
    const counts = windowCounts(shape.slice(2), attrs.kernel, attrs);
    return [{ shape: [shape[0], shape[1] * numel(attrs.kernel), numel(counts)], dtype }];
  },
  lower([image], attrs, [{ shape }]) {
    const { kernel } = attrs;
    const windows = readWindows(image, kernel, windowCounts(image.shape.slice(2), kernel, attrs), attrs);
    const batchFirst = windows.movedim(1 + kernel.length, 0);
    return [batchFirst.clone().view(shape)];
  },
  derivative({ inputs, attrs }) {
    const size = inputs[0].shape.slice(2);
    return (grad) => col2im([grad], { ...attrs, size });
  },
});

/** Sums what {@link im2col} gives back into an image. The caller validates the sizes. */
export const col2im: Op<readonly [Tensor], PatchAttrs & { readonly size: Shape }> = /* @__PURE__ */ defineFused({
  name: 'col2im',
  caller: 'fold',
  infer: ([{ shape, dtype }], { kernel, size }) => [{ shape: [shape[0], shape[1] / numel(kernel), ...size], dtype }],
  lower([columns], attrs, [{ shape, dtype }]) {
    const { kernel, size } = attrs;
    const counts = windowCounts(size, kernel, attrs);
    const values = widen(columns)
      .view([shape[0], shape[1], ...kernel, ...counts])
      .movedim(0, 1 + kernel.length);
    const sums = sumWindows(values, shape, kernel, counts, attrs, (windows) => addToWindows(windows, values, attrs));
    return [sums.to(dtype).contiguous()];
  },
  derivative:
    ({ attrs }) =>
    (grad) =>
      im2col([grad], attrs),
});

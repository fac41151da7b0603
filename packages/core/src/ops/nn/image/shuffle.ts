/** Ops that reorder an image's elements with one strided copy. Callers validate the sizes. */
import { defineFused, type Op } from '../../../backend/dispatch.js';
import { runCopy } from '../../../backend/map.js';
import { allocate } from '../../../tensor/allocate.js';
import { numel } from '../../../tensor/layout.js';
import type { Tensor } from '../../../tensor/tensor.js';

type PixelOp = Op<readonly [Tensor], { readonly factor: number }>;

/** Sees `[..., C * r * r, H, W]` and `[..., C, H * r, W * r]` alike, as `[rest, r, r, H, W]`. */
function aligned(deep: Tensor, wide: Tensor, r: number): [deep: Tensor, wide: Tensor] {
  const [rest, [height, width]] = [numel(wide.shape.slice(0, -2)), deep.shape.slice(-2)];
  return [
    deep.reshape([rest, r, r, height, width]),
    wide.reshape([rest, height, r, width, r]).permute([0, 2, 4, 1, 3]),
  ];
}

/** Moves blocks of channels into squares of pixels. */
export const pixelShuffleOp: PixelOp = /* @__PURE__ */ defineFused({
  name: 'pixel_shuffle',
  infer([{ shape, dtype }], { factor: r }) {
    const [channels, height, width] = shape.slice(-3);
    return [{ shape: [...shape.slice(0, -3), channels / r / r, height * r, width * r], dtype }];
  },
  lower([input], { factor }, [{ shape, dtype }]) {
    const output = allocate('pixelShuffle', input.storage.device, dtype, shape);
    const [deep, wide] = aligned(input, output, factor);
    runCopy(deep, wide);
    return [output];
  },
  derivative:
    ({ attrs }) =>
    (grad) =>
      pixelUnshuffleOp([grad], attrs),
});

/** Moves squares of pixels into blocks of channels. */
export const pixelUnshuffleOp: PixelOp = /* @__PURE__ */ defineFused({
  name: 'pixel_unshuffle',
  infer([{ shape, dtype }], { factor: r }) {
    const [channels, height, width] = shape.slice(-3);
    return [{ shape: [...shape.slice(0, -3), channels * r * r, height / r, width / r], dtype }];
  },
  lower([input], { factor }, [{ shape, dtype }]) {
    const output = allocate('pixelUnshuffle', input.storage.device, dtype, shape);
    const [deep, wide] = aligned(output, input, factor);
    runCopy(wide, deep);
    return [output];
  },
  derivative:
    ({ attrs }) =>
    (grad) =>
      pixelShuffleOp([grad], attrs),
});

/** Interleaves the groups of channels. */
export const channelShuffleOp: Op<readonly [Tensor], { readonly groups: number }> = /* @__PURE__ */ defineFused({
  name: 'channel_shuffle',
  infer: ([{ shape, dtype }]) => [{ shape, dtype }],
  lower([image], { groups }, [{ shape }]) {
    const grouped = image.view(shape.toSpliced(1, 1, groups, shape[1] / groups));
    return [grouped.transpose(1, 2).clone().view(shape)];
  },
  derivative:
    ({ attrs }) =>
    (grad) =>
      channelShuffleOp([grad], { groups: grad.shape[1] / attrs.groups || 1 }),
});

/** Modules that resize an image. Each takes `size` by position, or `{ scaleFactor }`. */
import type { Tensor } from '../../../tensor/tensor.js';
import { type InterpolateFuncOptions, interpolate } from '../../functional/vision/interpolate.js';
import { builtIn, format } from '../../module/built-in.js';
import { formatEnum } from '../../module/cpp-print.js';
import { defineOptions } from '../../options/define.js';
import type { kinds, Option } from '../../options/kinds.js';

/** One number for all spatial dims, or one for each. How many there are is known only in `forward`. */
const perDim = (is: typeof kinds, item: Option<number>) =>
  is
    .custom<number | readonly number[]>((caller, name, value) =>
      (Array.isArray(value) ? is.list(item) : item).check(caller, name, value),
    )
    .optional();

const sizes = (is: typeof kinds) => perDim(is, is.integer(1));
const factors = (is: typeof kinds) =>
  perDim(
    is,
    is.number().where((factor) => factor > 0, 'positive'),
  );

function print(owner: string, { size, scaleFactor, mode = 'nearest' }: InterpolateFuncOptions): string {
  const [name, value] = scaleFactor === undefined ? ['size', size ?? []] : ['scale_factor', scaleFactor];
  return `torch::nn::${owner}(${name}=${format([value].flat())}, mode=${formatEnum(mode)})`;
}

/** Options of `Upsample`. Takes `size` by position. `forward` needs exactly one of `size` and `scaleFactor`. */
export class UpsampleOptions extends /* @__PURE__ */ defineOptions('Upsample', ['size'], (is) => ({
  /** The spatial sizes of the output, or one for all. */
  size: sizes(is),
  /** What each spatial size is multiplied by, before it is rounded down, or one factor for all. */
  scaleFactor: factors(is),
  /** As in `nn.functional.interpolate`. Defaults to `'nearest'`. */
  mode: is.choice('nearest', 'nearest-exact', 'linear', 'bilinear', 'trilinear', 'bicubic', 'area').default('nearest'),
  /** Whether the centres of the corner pixels line up, and not their outer edges. Not for the nearest modes or `'area'`. */
  alignCorners: is.boolean().optional(),
  /** Whether positions follow from the rounded output size, and not from `scaleFactor`. Defaults to false. */
  recomputeScaleFactor: is.boolean().optional(),
})) {}

/** Resizes 1 to 3 spatial dims, up or down. */
export class UpsampleImpl extends /* @__PURE__ */ builtIn(UpsampleOptions) {
  /** Takes `[N, C, ...]`. */
  forward(input: Tensor): Tensor {
    return interpolate(input, this.options.toObject());
  }

  override prettyPrint(): string {
    return print('Upsample', this.options.toObject());
  }
}

const resizing = (is: typeof kinds) => ({
  /** The height and width of the output, or one number for both. Give this or `scaleFactor`. */
  size: sizes(is),
  /** What the height and width are multiplied by, before they are rounded down. */
  scaleFactor: factors(is),
});

/** Options of `UpsamplingNearest2d`. Takes `size` by position. */
export class UpsamplingNearest2dOptions extends /* @__PURE__ */ defineOptions(
  'UpsamplingNearest2d',
  ['size'],
  resizing,
) {}

/** `Upsample` with mode `'nearest'`. */
export class UpsamplingNearest2dImpl extends /* @__PURE__ */ builtIn(UpsamplingNearest2dOptions) {
  /** Takes `[N, C, H, W]`. */
  forward(input: Tensor): Tensor {
    return interpolate(input, this.options.toObject());
  }

  override prettyPrint(): string {
    return print('UpsamplingNearest2d', this.options.toObject());
  }
}

/** Options of `UpsamplingBilinear2d`. Takes `size` by position. */
export class UpsamplingBilinear2dOptions extends /* @__PURE__ */ defineOptions(
  'UpsamplingBilinear2d',
  ['size'],
  resizing,
) {}

/** `Upsample` with mode `'bilinear'` and `alignCorners`. */
export class UpsamplingBilinear2dImpl extends /* @__PURE__ */ builtIn(UpsamplingBilinear2dOptions) {
  /** Takes `[N, C, H, W]`. */
  forward(input: Tensor): Tensor {
    return interpolate(input, { ...this.options.toObject(), mode: 'bilinear', alignCorners: true });
  }

  override prettyPrint(): string {
    return print('UpsamplingBilinear2d', { ...this.options.toObject(), mode: 'bilinear' });
  }
}

export {
  UpsampleImpl as Upsample,
  UpsamplingBilinear2dImpl as UpsamplingBilinear2d,
  UpsamplingNearest2dImpl as UpsamplingNearest2d,
};

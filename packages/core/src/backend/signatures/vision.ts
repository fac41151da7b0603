/** Padding, patches, shuffles and resampling. An image is `[N, C, ...spatial]`. */
import type { Program } from '../../ir/program.js';
import type { DType, Scalar } from '../../tensor/dtype.js';

/** What lies outside a tensor: a constant, its mirror image without the edge, its edge, or its other end. */
export type PadMode = 'constant' | 'reflect' | 'replicate' | 'circular';

/** Attributes of `pad`. */
export interface PadAttrs {
  /**
   * The counts before and after the last dim, then those of the dim before it, and so on. A negative one crops, and is
   * not given for `'circular'`. No padding reaches past one reflection or one turn of the circle.
   */
  readonly pad: readonly number[];
  readonly mode: PadMode;
  /** For `'constant'`. */
  readonly value: Scalar;
}

/** Windows that slide over an image. Each list has one entry for each spatial dim. */
export interface PatchAttrs {
  readonly kernel: readonly number[];
  readonly stride: readonly number[];
  /** The number of zeros on each side. */
  readonly padding: readonly number[];
  readonly dilation: readonly number[];
}

/** A sparse matrix: output `o` is the sum of `weights[t] * input[indices[t]]` for `starts[o] <= t < starts[o + 1]`. */
export interface Taps {
  readonly starts: Int32Array;
  readonly indices: Int32Array;
  readonly weights: Float64Array;
}

/** How `upsample` weighs the neighbours of a position. */
export type UpsampleFilter = 'nearest' | 'nearest-exact' | 'linear' | 'cubic' | 'lanczos';

/** Attributes of `upsample`. A kernel can go by `taps` alone, or hand the other attributes to a library. */
export interface UpsampleAttrs {
  readonly filter: UpsampleFilter;
  readonly antialias: boolean;
  readonly alignCorners: boolean;
  /** The spatial sizes before and after resampling, also in the attributes of the backward op. */
  readonly from: readonly number[];
  readonly to: readonly number[];
  /** The factors that take the place of `to / from`. */
  readonly scales: readonly number[] | undefined;
  /** What this op does along one spatial dim of a float tensor. Recent tables are reused, so cache by identity. */
  taps(dim: number): Taps;
}

/** Attributes of `grid_sampler`. A kernel can go by `taps` alone, or hand the other attributes to a library. */
export interface GridSamplerAttrs {
  readonly mode: 'bilinear' | 'nearest' | 'bicubic';
  readonly paddingMode: 'zeros' | 'border' | 'reflection';
  readonly alignCorners: boolean;
  /**
   * A program from one coordinate of the grid, with the size of its dim as the scalar, to three outputs for each
   * element that is read along that dim: its int32 index, its weight, and the weight's derivative. The index is in
   * `[0, size]`, where `size` stands for a zero outside the image.
   */
  taps(dtype: DType): Program;
}

/** The fused ops on images. */
export interface VisionOps<T> {
  /** Takes any dtype. Unless the mode is `'constant'`, one to three dims are padded, and one or two come before them. */
  pad: [[input: T], PadAttrs];
  /** Gives the gradient of the input, for any mode but `'constant'`. */
  pad_backward: [[grad: T], PadAttrs];

  /** Gives `[N, C * product of kernel, number of windows]`, for a 4-d image. */
  im2col: [[image: T], PatchAttrs];
  /** Sums such columns into an image whose spatial sizes are `size`. */
  col2im: [[columns: T], PatchAttrs & { readonly size: readonly number[] }];

  /** Turns `[..., C * r * r, H, W]` into `[..., C, H * r, W * r]`. */
  pixel_shuffle: [[input: T], { readonly factor: number }];
  /** Undoes `pixel_shuffle`. */
  pixel_unshuffle: [[input: T], { readonly factor: number }];
  /** Sees the channels as `[groups, C / groups]`, and transposes them. */
  channel_shuffle: [[image: T], { readonly groups: number }];

  /** Resamples one to three spatial dims, up or down. The image holds floats or uint8. */
  upsample: [[image: T], UpsampleAttrs];
  /** Gives the gradient of the image. Its `taps` are the transposes of those of `upsample`. */
  upsample_backward: [[grad: T], UpsampleAttrs];

  /** Reads an image with D = 2 or 3 spatial dims at a grid `[N, ...o, D]`, last dim first. Gives `[N, C, ...o]`. */
  grid_sampler: [[image: T, grid: T], GridSamplerAttrs];
  /** Gives the gradient of the grid, and then that of the image if `needsImage`. */
  grid_sampler_backward: [[grad: T, image: T, grid: T], GridSamplerAttrs & { readonly needsImage: boolean }];
}

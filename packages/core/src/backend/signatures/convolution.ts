/** Convolution in any number of spatial dims. */

/** Each list has one entry for each spatial dim. `padding` is the number of zeros before the input's first element. */
export interface ConvolutionAttrs {
  readonly stride: readonly number[];
  readonly padding: readonly number[];
  readonly dilation: readonly number[];
  readonly groups: number;
}

/**
 * An image is `[N, C, ...i]`, a weight `[K, C / groups, ...k]`, and the features that they give `[N, K, ...o]`, where
 * `o = floor((i + 2 * padding - dilation * (k - 1) - 1) / stride) + 1`. Each op computes one of the three from the other
 * two, so they are each other's derivatives. Outputs are contiguous.
 */
export interface ConvolutionOps<T> {
  /** Gives the features, plus a `[K]` bias. */
  convolution: [[image: T, weight: T, bias: T | undefined], ConvolutionAttrs];
  /**
   * Gives the image whose spatial sizes are `size`, plus a `[C]` bias. It is also the transposed convolution, where
   * `outputPadding` can make the image reach further: then a dim of `features` can be shorter than `o`.
   */
  convolution_backward_input: [
    [features: T, weight: T, bias: T | undefined],
    ConvolutionAttrs & { readonly size: readonly number[] },
  ];
  /** Gives the weight whose spatial sizes are `size`. Here too a dim of `features` can be shorter than `o`. */
  convolution_backward_weight: [[features: T, image: T], ConvolutionAttrs & { readonly size: readonly number[] }];
}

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

/** Along one dim, the image positions `start`, `start + stride` and so on, which all meet the same taps. */
export interface Phase {
  readonly start: number;
  /** How many positions there are. */
  readonly places: number;
  /** The first of those taps, their number, and the step between them. */
  readonly tap: number;
  readonly taps: number;
  readonly period: number;
  /** The feature that the first tap meets at the first position. Each further tap meets the one `gap` before. */
  readonly feature: number;
  readonly gap: number;
}

const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b));

/**
 * The phases that some tap meets, along spatial dim `d` of an image of `size` with a kernel of `taps`. Each is a
 * convolution of the features with just its taps, so `convolution_backward_input` need spend no product on the gaps.
 */
export function phasesAlong(attrs: ConvolutionAttrs, d: number, size: number, taps: number): Phase[] {
  const [stride, padding, dilation] = [attrs.stride[d], attrs.padding[d], attrs.dilation[d]];
  const common = gcd(stride, dilation);
  const [period, gap] = [stride / common, dilation / common];
  const phases: Phase[] = [];
  for (let tap = 0; tap < Math.min(taps, period); tap++) {
    const start = (((tap * dilation - padding) % stride) + stride) % stride;
    if (start >= size) continue;
    const places = Math.ceil((size - start) / stride);
    const feature = (start + padding - tap * dilation) / stride;
    phases.push({ start, places, tap, taps: Math.ceil((taps - tap) / period), period, feature, gap });
  }
  return phases;
}

/** Pooling in one to three dims. */
import type { IndexFault } from '../contract.js';

/**
 * Windows that slide: along each dim, output `o` covers `o * stride - padding + t * dilation` for each `t` below
 * `kernelSize`. At least one of those is inside the input. Averages have a dilation of 1.
 */
export interface Sliding {
  readonly kernelSize: readonly number[];
  readonly stride: readonly number[];
  readonly padding: readonly number[];
  readonly dilation: readonly number[];
  /** `outputSize` already accounts for it. */
  readonly ceilMode: boolean;
}

/** Each list has one entry for each pooled dim. Every size, and the size of a whole window, fits an int32. */
export interface PoolAttrs {
  readonly inputSize: readonly number[];
  readonly outputSize: readonly number[];
  /** Without it the windows adapt: output `o` covers `floor(o * I / O)` up to, but not, `ceil((o + 1) * I / O)`. */
  readonly sliding: Sliding | undefined;
}

/** Attributes of `avg_pool`. A sum is divided by `divisorOverride`, or else by how many inputs its window covers. */
export interface AvgPoolAttrs extends PoolAttrs {
  /** Whether the padding counts too. What `ceilMode` adds beyond the padding never does. */
  readonly countIncludePad: boolean;
  readonly divisorOverride: number | undefined;
}

/** Attributes of `fractional_max_pool`, in two or three dims. */
export interface FractionalPoolAttrs extends PoolAttrs {
  readonly sliding: undefined;
  readonly kernelSize: readonly number[];
}

/**
 * Every operand and output is contiguous: `[...planes, ...inputSize]` or `[...planes, ...outputSize]`. An index is an
 * int64 row-major position within a plane of the input. `max_pool`, `avg_pool` and `max_unpool` can get integers too.
 */
export interface PoolingOps<T> {
  /**
   * Gives the maximum of each window and, with `indices`, where it is. Padding never wins, not even over -inf. In
   * row-major order, the last NaN wins, or else the first of equal maxima.
   */
  max_pool: [[input: T], PoolAttrs & { readonly indices: boolean }];
  /**
   * Gives maxima and indices as `max_pool` does. Along a dim, output `o` covers `kernelSize` inputs from
   * `trunc((o + u) * a) - trunc(u * a)` on, in the compute type, where `a = (I - kernelSize) / (O - 1)`. The last one
   * ends with the input. `samples` has each plane's `u` for each dim, in order for three dims and reversed for two.
   */
  fractional_max_pool: [[input: T, samples: T], FractionalPoolAttrs];
  /** Adds each element of `grad` to zeros at its index, which lies in its window. Fractional windows have no formula. */
  max_pool_backward: [[grad: T, indices: T], PoolAttrs & { readonly fractional: boolean }];

  /** Gives the average of each window. */
  avg_pool: [[input: T], AvgPoolAttrs];
  /** Gives each input the sum of `grad / divisor` over the windows that cover it. */
  avg_pool_backward: [[grad: T], AvgPoolAttrs];

  /** Sets each of the `pooled` values among zeros, at its index. `fault` reports one that is outside the plane. */
  max_unpool: [[pooled: T, indices: T], PoolAttrs & { readonly fault: IndexFault }];
  /** Gives the elements of `grad` at `indices`, which are known to be inside the plane. */
  max_unpool_backward: [[grad: T, indices: T], PoolAttrs];
}

/** Along one dim, for each output: the first input that it covers, how many, and its factor of an average's divisor. */
export interface Windows {
  readonly starts: Int32Array;
  readonly counts: Int32Array;
  readonly divisors: Int32Array;
}

const blankWindows = (count: number): Windows => ({
  starts: new Int32Array(count),
  counts: new Int32Array(count),
  divisors: new Int32Array(count),
});

/** The windows along the pooled dim `d`, without their padding. A `divisorOverride` is the first dim's factor. */
export function windowsAlong(attrs: PoolAttrs & Partial<AvgPoolAttrs>, d: number): Windows {
  const { sliding, countIncludePad, divisorOverride } = attrs;
  const [length, outputs] = [attrs.inputSize[d], attrs.outputSize[d]];
  const windows = blankWindows(outputs);
  const override = divisorOverride && (d === 0 ? divisorOverride : 1);
  for (let o = 0; o < outputs; o++) {
    let start: number;
    let count: number;
    let divisor: number;
    if (sliding) {
      const size = sliding.kernelSize[d];
      const gap = sliding.dilation[d];
      const padded = o * sliding.stride[d] - sliding.padding[d];
      const skipped = padded < 0 ? Math.ceil(-padded / gap) : 0;
      start = padded + skipped * gap;
      count = Math.min(size - skipped, Math.ceil((length - start) / gap));
      divisor = countIncludePad ? Math.min(size, length + sliding.padding[d] - padded) : count;
    } else {
      start = Math.floor((o * length) / outputs);
      divisor = count = Math.ceil(((o + 1) * length) / outputs) - start;
    }
    windows.starts[o] = start;
    windows.counts[o] = count;
    windows.divisors[o] = override ?? divisor;
  }
  return windows;
}

/** For each of `length` inputs, the run of undilated `windows` that cover it, which may be empty. Divisors are 1. */
export function coveringWindows({ starts, counts }: Windows, length: number): Windows {
  const covering = blankWindows(length);
  for (let i = 0, first = 0, end = 0; i < length; i++) {
    while (first < starts.length && starts[first] + counts[first] <= i) first++;
    while (end < starts.length && starts[end] <= i) end++;
    covering.starts[i] = first < end ? first : 0;
    covering.counts[i] = Math.max(end - first, 0);
    covering.divisors[i] = 1;
  }
  return covering;
}

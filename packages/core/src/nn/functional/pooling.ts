/**
 * Pooling. An input is `[N, C, ...sizes]` or `[C, ...sizes]`, and a size option is one number for all pooled dims or one
 * for each. Indices are int64 row-major positions within a channel.
 */
import { checkBoolean, checkNoOptions } from '../../arguments.js';
import type { RandomOptions } from '../../ops/random/generator.js';
import type { Tensor } from '../../tensor/tensor.js';
import type { Ints } from '../options/kinds.js';
import { type FunctionalOptions, readOptions } from './options.js';
import { adaptiveAvgPool, avgPool, lpPool } from './pool/average.js';
import type { AdaptiveSize, Ratios } from './pool/geometry.js';
import { adaptiveMaxPool, fractionalMaxPool, type MaxPooling, maxPool, maxUnpool } from './pool/maximum.js';

export type { AdaptiveSize, Ratios };

/** Options of the power-average poolings. */
export interface LPPoolFuncOptions {
  /** The step between windows. Defaults to `kernelSize`. */
  stride?: Ints | null;
  /** Whether a last window that reaches past the end is kept. Defaults to false. */
  ceilMode?: boolean;
}

/** Options of the average poolings. */
export interface AvgPoolFuncOptions extends LPPoolFuncOptions {
  /** The zeros on each side, at most half of `kernelSize`. Defaults to 0. */
  padding?: Ints;
  /** Whether the padding counts in the average. Defaults to true. */
  countIncludePad?: boolean;
  /** What each sum is divided by, in place of its window's size. */
  divisorOverride?: number | null;
}

/** Options of the max poolings. */
export interface MaxPoolFuncOptions extends LPPoolFuncOptions {
  /** How far windows reach past each side, at most half of `kernelSize`. Defaults to 0. */
  padding?: Ints;
  /** The step between a window's elements. Defaults to 1. */
  dilation?: Ints;
}

/** Options of the fractional max poolings. They need `outputSize` or `outputRatio`. */
export interface FractionalMaxPoolFuncOptions extends RandomOptions {
  /** The size of the output. */
  outputSize?: Ints | null;
  /** The size of the output as a fraction of the input's, rounded down. */
  outputRatio?: Ratios | null;
  /** `[N, C, dims]` numbers in `[0, 1)` that place the windows, in place of random ones. */
  _randomSamples?: Tensor | null;
}

/** Options of the max unpoolings. */
export interface MaxUnpoolFuncOptions {
  /** The pooling's stride. Defaults to `kernelSize`. */
  stride?: Ints | null;
  /** The pooling's padding. Defaults to 0. */
  padding?: Ints;
  /** The sizes of the pooling's input, or its whole batched shape. Defaults to the least that its windows need. */
  outputSize?: readonly number[] | null;
}

/** A pooling's maxima and their indices. */
export type PooledWithIndices = [output: Tensor, indices: Tensor];

/** A max pooling, which gives the indices too with `returnIndices`. */
export interface MaxPoolFunction<Size, Options> {
  (input: Tensor, size: Size, options?: Options & { returnIndices?: false }): Tensor;
  (input: Tensor, size: Size, options: Options & { returnIndices: true }): PooledWithIndices;
  (input: Tensor, size: Size, options?: Options & { returnIndices?: boolean }): Tensor | PooledWithIndices;
}

/** A family of max poolings: its body, the name of its required argument, and the names of its options. */
interface MaxFamily<Name extends string, Size, Options> {
  readonly pool: MaxPooling<Record<Name, Size> & Options>;
  readonly size: Name;
  readonly known: readonly ((keyof Options & string) | 'returnIndices')[];
}

const SLIDING: MaxFamily<'kernelSize', Ints, MaxPoolFuncOptions> = {
  pool: maxPool,
  size: 'kernelSize',
  known: ['stride', 'padding', 'dilation', 'ceilMode', 'returnIndices'],
};
const ADAPTIVE: MaxFamily<'outputSize', AdaptiveSize, object> = {
  pool: adaptiveMaxPool,
  size: 'outputSize',
  known: ['returnIndices'],
};
const FRACTIONAL: MaxFamily<'kernelSize', Ints, FractionalMaxPoolFuncOptions> = {
  pool: fractionalMaxPool,
  size: 'kernelSize',
  known: ['outputSize', 'outputRatio', '_randomSamples', 'generator', 'returnIndices'],
};

function maxForm<Name extends string, Size, Options>(
  caller: string,
  rank: number,
  { pool, size, known }: MaxFamily<Name, Size, Options>,
  alwaysIndices = false,
): MaxPoolFunction<Size, Options> {
  return ((input: Tensor, value: Size, options?: Options & { returnIndices?: boolean }) => {
    const given = readOptions<Options & { returnIndices?: boolean }>(caller, options, known);
    const wanted = checkBoolean(caller, 'returnIndices', given.returnIndices ?? false) || alwaysIndices;
    const outputs = pool(caller, rank, input, { ...given, [size]: value } as Record<Name, Size> & Options, wanted);
    return wanted ? outputs : outputs[0];
  }) as MaxPoolFunction<Size, Options>;
}

const indicesForm = <Name extends string, Size, Options>(
  caller: string,
  rank: number,
  family: MaxFamily<Name, Size, Options>,
) =>
  maxForm(caller, rank, family, true) as unknown as (input: Tensor, size: Size, options?: Options) => PooledWithIndices;

const AVERAGE_OPTIONS = ['stride', 'padding', 'ceilMode', 'countIncludePad', 'divisorOverride'] as const;

const avgForm =
  (caller: string, rank: number) =>
  (input: Tensor, kernelSize: Ints, options?: FunctionalOptions<AvgPoolFuncOptions>): Tensor =>
    avgPool(caller, rank, input, { ...readOptions(caller, options, AVERAGE_OPTIONS), kernelSize });

const adaptiveAvgForm = (caller: string, rank: number) =>
  function pool(input: Tensor, outputSize: AdaptiveSize): Tensor {
    checkNoOptions(caller, arguments, 2);
    return adaptiveAvgPool(caller, rank, input, { outputSize });
  };

const lpForm =
  (caller: string, rank: number) =>
  (input: Tensor, normType: number, kernelSize: Ints, options?: FunctionalOptions<LPPoolFuncOptions>): Tensor =>
    lpPool(caller, rank, input, { ...readOptions(caller, options, ['stride', 'ceilMode']), normType, kernelSize });

const unpoolForm =
  (caller: string, rank: number) =>
  (input: Tensor, indices: Tensor, kernelSize: Ints, options?: FunctionalOptions<MaxUnpoolFuncOptions>): Tensor => {
    const given = readOptions(caller, options, ['stride', 'padding', 'outputSize']);
    return maxUnpool(caller, rank, input, indices, { ...given, kernelSize });
  };

/** The maximum of each window of `[N, C, L]`. Takes `kernelSize`. NaN wins, and padding never does. */
export const maxPool1d = /* @__PURE__ */ maxForm('maxPool1d', 1, SLIDING);
/** {@link maxPool1d}, as `[output, indices]`. */
export const maxPool1dWithIndices = /* @__PURE__ */ indicesForm('maxPool1dWithIndices', 1, SLIDING);
/** The maximum of each window of `[N, C, H, W]`. Takes `kernelSize`. NaN wins, and padding never does. */
export const maxPool2d = /* @__PURE__ */ maxForm('maxPool2d', 2, SLIDING);
/** {@link maxPool2d}, as `[output, indices]`. */
export const maxPool2dWithIndices = /* @__PURE__ */ indicesForm('maxPool2dWithIndices', 2, SLIDING);
/** The maximum of each window of `[N, C, D, H, W]`. Takes `kernelSize`. NaN wins, and padding never does. */
export const maxPool3d = /* @__PURE__ */ maxForm('maxPool3d', 3, SLIDING);
/** {@link maxPool3d}, as `[output, indices]`. */
export const maxPool3dWithIndices = /* @__PURE__ */ indicesForm('maxPool3dWithIndices', 3, SLIDING);

/** Max pooling of `[N, C, L]` to the given `outputSize`. */
export const adaptiveMaxPool1d = /* @__PURE__ */ maxForm('adaptiveMaxPool1d', 1, ADAPTIVE);
/** {@link adaptiveMaxPool1d}, as `[output, indices]`. */
export const adaptiveMaxPool1dWithIndices = /* @__PURE__ */ indicesForm('adaptiveMaxPool1dWithIndices', 1, ADAPTIVE);
/** Max pooling of `[N, C, H, W]` to the given `outputSize`. */
export const adaptiveMaxPool2d = /* @__PURE__ */ maxForm('adaptiveMaxPool2d', 2, ADAPTIVE);
/** {@link adaptiveMaxPool2d}, as `[output, indices]`. */
export const adaptiveMaxPool2dWithIndices = /* @__PURE__ */ indicesForm('adaptiveMaxPool2dWithIndices', 2, ADAPTIVE);
/** Max pooling of `[N, C, D, H, W]` to the given `outputSize`. */
export const adaptiveMaxPool3d = /* @__PURE__ */ maxForm('adaptiveMaxPool3d', 3, ADAPTIVE);
/** {@link adaptiveMaxPool3d}, as `[output, indices]`. */
export const adaptiveMaxPool3dWithIndices = /* @__PURE__ */ indicesForm('adaptiveMaxPool3dWithIndices', 3, ADAPTIVE);

/** Max pooling of `[N, C, H, W]` with windows of `kernelSize` at random steps. */
export const fractionalMaxPool2d = /* @__PURE__ */ maxForm('fractionalMaxPool2d', 2, FRACTIONAL);
/** {@link fractionalMaxPool2d}, as `[output, indices]`. */
export const fractionalMaxPool2dWithIndices = /* @__PURE__ */ indicesForm(
  'fractionalMaxPool2dWithIndices',
  2,
  FRACTIONAL,
);
/** Max pooling of `[N, C, D, H, W]` with windows of `kernelSize` at random steps. */
export const fractionalMaxPool3d = /* @__PURE__ */ maxForm('fractionalMaxPool3d', 3, FRACTIONAL);
/** {@link fractionalMaxPool3d}, as `[output, indices]`. */
export const fractionalMaxPool3dWithIndices = /* @__PURE__ */ indicesForm(
  'fractionalMaxPool3dWithIndices',
  3,
  FRACTIONAL,
);

/** The average of each window of `[N, C, L]`. An int64 average is truncated. */
export const avgPool1d = /* @__PURE__ */ avgForm('avgPool1d', 1);
/** The average of each window of `[N, C, H, W]`. An int64 average is truncated. */
export const avgPool2d = /* @__PURE__ */ avgForm('avgPool2d', 2);
/** The average of each window of `[N, C, D, H, W]`. An int64 average is truncated. */
export const avgPool3d = /* @__PURE__ */ avgForm('avgPool3d', 3);

/** Average pooling of `[N, C, L]` to `outputSize`. */
export const adaptiveAvgPool1d = /* @__PURE__ */ adaptiveAvgForm('adaptiveAvgPool1d', 1);
/** Average pooling of `[N, C, H, W]` to `outputSize`. */
export const adaptiveAvgPool2d = /* @__PURE__ */ adaptiveAvgForm('adaptiveAvgPool2d', 2);
/** Average pooling of `[N, C, D, H, W]` to `outputSize`. */
export const adaptiveAvgPool3d = /* @__PURE__ */ adaptiveAvgForm('adaptiveAvgPool3d', 3);

/** `sum(x ** normType) ** (1 / normType)` over each window of `[N, C, L]`. */
export const lpPool1d = /* @__PURE__ */ lpForm('lpPool1d', 1);
/** `sum(x ** normType) ** (1 / normType)` over each window of `[N, C, H, W]`. */
export const lpPool2d = /* @__PURE__ */ lpForm('lpPool2d', 2);
/** `sum(x ** normType) ** (1 / normType)` over each window of `[N, C, D, H, W]`. */
export const lpPool3d = /* @__PURE__ */ lpForm('lpPool3d', 3);

/** Puts pooled `[N, C, L]` values at their indices, among zeros. A bad index throws an `IndexError`. */
export const maxUnpool1d = /* @__PURE__ */ unpoolForm('maxUnpool1d', 1);
/** Puts pooled `[N, C, H, W]` values at their indices, among zeros. A bad index throws an `IndexError`. */
export const maxUnpool2d = /* @__PURE__ */ unpoolForm('maxUnpool2d', 2);
/** Puts pooled `[N, C, D, H, W]` values at their indices, among zeros. A bad index throws an `IndexError`. */
export const maxUnpool3d = /* @__PURE__ */ unpoolForm('maxUnpool3d', 3);

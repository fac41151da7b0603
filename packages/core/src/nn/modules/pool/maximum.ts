/** The modules that pick the maximum of each window, and those that put it back. */
import { checkRatios, type Ratios } from '../../functional/pool/geometry.js';
import { adaptiveMaxPool, maxPool } from '../../functional/pool/maximum.js';
import { defineOptions } from '../../options/define.js';
import type { kinds } from '../../options/kinds.js';
import { fractionalPooler, maxPooler, unpooler } from './bodies.js';
import { declareAdaptive, declareCeilMode, declarePadded } from './declarations.js';

const declareIndices = (is: typeof kinds) => ({
  /** Whether `forward` gives what `forwardWithIndices` does. Its type does not change. Defaults to false. */
  returnIndices: is.boolean().default(false),
});

const declareMax = (is: typeof kinds, rank: number) => ({
  ...declarePadded(is, rank),
  /** The step between a window's elements. Defaults to 1. */
  dilation: is.ints(rank, 1).default(1),
  ...declareCeilMode(is),
  ...declareIndices(is),
});

const declareAdaptiveMax = (is: typeof kinds, rank: number) => ({
  ...declareAdaptive(is, rank),
  ...declareIndices(is),
});

const declareFractional = (is: typeof kinds, rank: number) => ({
  /** The size of a window along each pooled dim. */
  kernelSize: is.ints(rank, 1),
  /** The size of the output. Give this or `outputRatio`. */
  outputSize: is.ints(rank, 0).optional(),
  /** The size of the output as a fraction of the input's, rounded down. */
  outputRatio: is
    .custom((caller, name, value): Ratios => Object.freeze(checkRatios(caller, name, value, rank)))
    .where((ratios) => [ratios].flat().every((ratio) => ratio > 0 && ratio < 1), 'between 0 and 1')
    .optional(),
  ...declareIndices(is),
  /** `[N, C, dims]` numbers in `[0, 1)` that place the windows, in place of random ones. */
  _randomSamples: is.tensor().optional(),
});

const MAX_LINE = ['kernelSize', 'stride', 'padding', 'dilation', 'ceilMode'];

/** Options of `MaxPool1d`. Takes `kernelSize` by position. */
export class MaxPool1dOptions extends /* @__PURE__ */ defineOptions('MaxPool1d', ['kernelSize'], (is) =>
  declareMax(is, 1),
) {}

/** The maximum of each window of `[N, C, L]` or `[C, L]`. Takes `kernelSize, { ... }`. */
export class MaxPool1dImpl extends /* @__PURE__ */ maxPooler(MaxPool1dOptions, 1, maxPool, MAX_LINE) {}

/** Options of `MaxPool2d`. Takes `kernelSize` by position. */
export class MaxPool2dOptions extends /* @__PURE__ */ defineOptions('MaxPool2d', ['kernelSize'], (is) =>
  declareMax(is, 2),
) {}

/** The maximum of each window of `[N, C, H, W]` or `[C, H, W]`. Takes `kernelSize, { ... }`. */
export class MaxPool2dImpl extends /* @__PURE__ */ maxPooler(MaxPool2dOptions, 2, maxPool, MAX_LINE) {}

/** Options of `MaxPool3d`. Takes `kernelSize` by position. */
export class MaxPool3dOptions extends /* @__PURE__ */ defineOptions('MaxPool3d', ['kernelSize'], (is) =>
  declareMax(is, 3),
) {}

/** The maximum of each window of `[N, C, D, H, W]` or `[C, D, H, W]`. Takes `kernelSize, { ... }`. */
export class MaxPool3dImpl extends /* @__PURE__ */ maxPooler(MaxPool3dOptions, 3, maxPool, MAX_LINE) {}

/** Options of `AdaptiveMaxPool1d`. Takes `outputSize` by position. */
export class AdaptiveMaxPool1dOptions extends /* @__PURE__ */ defineOptions('AdaptiveMaxPool1d', ['outputSize'], (is) =>
  declareAdaptiveMax(is, 1),
) {}

/** Max pooling of `[N, C, L]` or `[C, L]` to a given size. Takes `outputSize, { ... }`. */
export class AdaptiveMaxPool1dImpl extends /* @__PURE__ */ maxPooler(AdaptiveMaxPool1dOptions, 1, adaptiveMaxPool, [
  'outputSize',
]) {}

/** Options of `AdaptiveMaxPool2d`. Takes `outputSize` by position. */
export class AdaptiveMaxPool2dOptions extends /* @__PURE__ */ defineOptions('AdaptiveMaxPool2d', ['outputSize'], (is) =>
  declareAdaptiveMax(is, 2),
) {}

/** Max pooling of `[N, C, H, W]` or `[C, H, W]` to a given size. Takes `outputSize, { ... }`. */
export class AdaptiveMaxPool2dImpl extends /* @__PURE__ */ maxPooler(AdaptiveMaxPool2dOptions, 2, adaptiveMaxPool, [
  'outputSize',
]) {}

/** Options of `AdaptiveMaxPool3d`. Takes `outputSize` by position. */
export class AdaptiveMaxPool3dOptions extends /* @__PURE__ */ defineOptions('AdaptiveMaxPool3d', ['outputSize'], (is) =>
  declareAdaptiveMax(is, 3),
) {}

/** Max pooling of `[N, C, D, H, W]` or `[C, D, H, W]` to a given size. Takes `outputSize, { ... }`. */
export class AdaptiveMaxPool3dImpl extends /* @__PURE__ */ maxPooler(AdaptiveMaxPool3dOptions, 3, adaptiveMaxPool, [
  'outputSize',
]) {}

/** Options of `FractionalMaxPool2d`. Takes `kernelSize` by position. */
export class FractionalMaxPool2dOptions extends /* @__PURE__ */ defineOptions(
  'FractionalMaxPool2d',
  ['kernelSize'],
  (is) => declareFractional(is, 2),
) {}

/** Max pooling of `[N, C, H, W]` or `[C, H, W]` at random steps. Takes `kernelSize, { ... }`. */
export class FractionalMaxPool2dImpl extends /* @__PURE__ */ fractionalPooler(FractionalMaxPool2dOptions, 2) {}

/** Options of `FractionalMaxPool3d`. Takes `kernelSize` by position. */
export class FractionalMaxPool3dOptions extends /* @__PURE__ */ defineOptions(
  'FractionalMaxPool3d',
  ['kernelSize'],
  (is) => declareFractional(is, 3),
) {}

/** Max pooling of `[N, C, D, H, W]` or `[C, D, H, W]` at random steps. Takes `kernelSize, { ... }`. */
export class FractionalMaxPool3dImpl extends /* @__PURE__ */ fractionalPooler(FractionalMaxPool3dOptions, 3) {}

/** Options of `MaxUnpool1d`. Takes `kernelSize` by position. */
export class MaxUnpool1dOptions extends /* @__PURE__ */ defineOptions('MaxUnpool1d', ['kernelSize'], (is) =>
  declarePadded(is, 1),
) {}

/** Undoes a max pooling of `[N, C, L]` or `[C, L]`, with zeros. Takes `kernelSize, { ... }`. */
export class MaxUnpool1dImpl extends /* @__PURE__ */ unpooler(MaxUnpool1dOptions, 1) {}

/** Options of `MaxUnpool2d`. Takes `kernelSize` by position. */
export class MaxUnpool2dOptions extends /* @__PURE__ */ defineOptions('MaxUnpool2d', ['kernelSize'], (is) =>
  declarePadded(is, 2),
) {}

/** Undoes a max pooling of `[N, C, H, W]` or `[C, H, W]`, with zeros. Takes `kernelSize, { ... }`. */
export class MaxUnpool2dImpl extends /* @__PURE__ */ unpooler(MaxUnpool2dOptions, 2) {}

/** Options of `MaxUnpool3d`. Takes `kernelSize` by position. */
export class MaxUnpool3dOptions extends /* @__PURE__ */ defineOptions('MaxUnpool3d', ['kernelSize'], (is) =>
  declarePadded(is, 3),
) {}

/** Undoes a max pooling of `[N, C, D, H, W]` or `[C, D, H, W]`, with zeros. Takes `kernelSize, { ... }`. */
export class MaxUnpool3dImpl extends /* @__PURE__ */ unpooler(MaxUnpool3dOptions, 3) {}

export {
  AdaptiveMaxPool1dImpl as AdaptiveMaxPool1d,
  AdaptiveMaxPool2dImpl as AdaptiveMaxPool2d,
  AdaptiveMaxPool3dImpl as AdaptiveMaxPool3d,
  FractionalMaxPool2dImpl as FractionalMaxPool2d,
  FractionalMaxPool3dImpl as FractionalMaxPool3d,
  MaxPool1dImpl as MaxPool1d,
  MaxPool2dImpl as MaxPool2d,
  MaxPool3dImpl as MaxPool3d,
  MaxUnpool1dImpl as MaxUnpool1d,
  MaxUnpool2dImpl as MaxUnpool2d,
  MaxUnpool3dImpl as MaxUnpool3d,
};

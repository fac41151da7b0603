/** The modules that add up their windows. */
import { adaptiveAvgPool, avgPool, lpPool } from '../../functional/pool/average.js';
import { checkDivisor } from '../../functional/pool/geometry.js';
import { defineOptions } from '../../options/define.js';
import type { kinds } from '../../options/kinds.js';
import { pooler } from './bodies.js';
import { declareAdaptive, declareCeilMode, declarePadded, declareWindows } from './declarations.js';

const declareAverage = (is: typeof kinds, rank: number) => ({
  ...declarePadded(is, rank),
  ...declareCeilMode(is),
  /** Whether the padding counts in the average. Defaults to true. */
  countIncludePad: is.boolean().default(true),
  /** What each sum is divided by, in place of its window's size. */
  divisorOverride: is.custom(checkDivisor).optional(),
});

const declarePower = (is: typeof kinds, rank: number) => ({
  /** The power, which must not be 0. At infinity a window gives its largest magnitude. */
  normType: is.number().where((p) => p !== 0, 'other than 0'),
  ...declareWindows(is, rank),
  ...declareCeilMode(is),
});

const AVERAGE_LINE = ['kernelSize', 'stride', 'padding'];
const POWER_LINE = ['normType', 'kernelSize', 'stride', 'ceilMode'];

/** Options of `AvgPool1d`. Takes `kernelSize` by position. */
export class AvgPool1dOptions extends /* @__PURE__ */ defineOptions('AvgPool1d', ['kernelSize'], (is) =>
  declareAverage(is, 1),
) {}

/** The average of each window of `[N, C, L]` or `[C, L]`. Takes `kernelSize, { ... }`. */
export class AvgPool1dImpl extends /* @__PURE__ */ pooler(AvgPool1dOptions, 1, avgPool, AVERAGE_LINE) {}

/** Options of `AvgPool2d`. Takes `kernelSize` by position. */
export class AvgPool2dOptions extends /* @__PURE__ */ defineOptions('AvgPool2d', ['kernelSize'], (is) =>
  declareAverage(is, 2),
) {}

/** The average of each window of `[N, C, H, W]` or `[C, H, W]`. Takes `kernelSize, { ... }`. */
export class AvgPool2dImpl extends /* @__PURE__ */ pooler(AvgPool2dOptions, 2, avgPool, AVERAGE_LINE) {}

/** Options of `AvgPool3d`. Takes `kernelSize` by position. */
export class AvgPool3dOptions extends /* @__PURE__ */ defineOptions('AvgPool3d', ['kernelSize'], (is) =>
  declareAverage(is, 3),
) {}

/** The average of each window of `[N, C, D, H, W]` or `[C, D, H, W]`. Takes `kernelSize, { ... }`. */
export class AvgPool3dImpl extends /* @__PURE__ */ pooler(AvgPool3dOptions, 3, avgPool, AVERAGE_LINE) {}

/** Options of `AdaptiveAvgPool1d`. Takes `outputSize` by position. */
export class AdaptiveAvgPool1dOptions extends /* @__PURE__ */ defineOptions('AdaptiveAvgPool1d', ['outputSize'], (is) =>
  declareAdaptive(is, 1),
) {}

/** Average pooling of `[N, C, L]` or `[C, L]` to a given size. Takes `outputSize`. */
export class AdaptiveAvgPool1dImpl extends /* @__PURE__ */ pooler(AdaptiveAvgPool1dOptions, 1, adaptiveAvgPool, [
  'outputSize',
]) {}

/** Options of `AdaptiveAvgPool2d`. Takes `outputSize` by position. */
export class AdaptiveAvgPool2dOptions extends /* @__PURE__ */ defineOptions('AdaptiveAvgPool2d', ['outputSize'], (is) =>
  declareAdaptive(is, 2),
) {}

/** Average pooling of `[N, C, H, W]` or `[C, H, W]` to a given size. Takes `outputSize`. */
export class AdaptiveAvgPool2dImpl extends /* @__PURE__ */ pooler(AdaptiveAvgPool2dOptions, 2, adaptiveAvgPool, [
  'outputSize',
]) {}

/** Options of `AdaptiveAvgPool3d`. Takes `outputSize` by position. */
export class AdaptiveAvgPool3dOptions extends /* @__PURE__ */ defineOptions('AdaptiveAvgPool3d', ['outputSize'], (is) =>
  declareAdaptive(is, 3),
) {}

/** Average pooling of `[N, C, D, H, W]` or `[C, D, H, W]` to a given size. Takes `outputSize`. */
export class AdaptiveAvgPool3dImpl extends /* @__PURE__ */ pooler(AdaptiveAvgPool3dOptions, 3, adaptiveAvgPool, [
  'outputSize',
]) {}

/** Options of `LPPool1d`. Takes `normType` and `kernelSize` by position. */
export class LPPool1dOptions extends /* @__PURE__ */ defineOptions('LPPool1d', ['normType', 'kernelSize'], (is) =>
  declarePower(is, 1),
) {}

/** The p-norm of each window of `[N, C, L]` or `[C, L]`. Takes `normType, kernelSize, { ... }`. */
export class LPPool1dImpl extends /* @__PURE__ */ pooler(LPPool1dOptions, 1, lpPool, POWER_LINE) {}

/** Options of `LPPool2d`. Takes `normType` and `kernelSize` by position. */
export class LPPool2dOptions extends /* @__PURE__ */ defineOptions('LPPool2d', ['normType', 'kernelSize'], (is) =>
  declarePower(is, 2),
) {}

/** The p-norm of each window of `[N, C, H, W]` or `[C, H, W]`. Takes `normType, kernelSize, { ... }`. */
export class LPPool2dImpl extends /* @__PURE__ */ pooler(LPPool2dOptions, 2, lpPool, POWER_LINE) {}

/** Options of `LPPool3d`. Takes `normType` and `kernelSize` by position. */
export class LPPool3dOptions extends /* @__PURE__ */ defineOptions('LPPool3d', ['normType', 'kernelSize'], (is) =>
  declarePower(is, 3),
) {}

/** The p-norm of each window of `[N, C, D, H, W]` or `[C, D, H, W]`. Takes `normType, kernelSize, { ... }`. */
export class LPPool3dImpl extends /* @__PURE__ */ pooler(LPPool3dOptions, 3, lpPool, POWER_LINE) {}

export {
  AdaptiveAvgPool1dImpl as AdaptiveAvgPool1d,
  AdaptiveAvgPool2dImpl as AdaptiveAvgPool2d,
  AdaptiveAvgPool3dImpl as AdaptiveAvgPool3d,
  AvgPool1dImpl as AvgPool1d,
  AvgPool2dImpl as AvgPool2d,
  AvgPool3dImpl as AvgPool3d,
  LPPool1dImpl as LPPool1d,
  LPPool2dImpl as LPPool2d,
  LPPool3dImpl as LPPool3d,
};

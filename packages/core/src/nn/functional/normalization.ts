/** The norms. Beside a 16-bit input, parameters and running statistics may be float32. Results have the input's dtype. */
import { checkBoolean, checkInteger, checkNumber } from '../../arguments.js';
import type { Tensor } from '../../tensor/tensor.js';
import { responseNorm } from './norm/response.js';
import { normBatch, normGroups, normInstances, normLayer } from './norm/statistics.js';
import { type FunctionalOptions, readOptions } from './options.js';

/** Options of {@link rmsNorm}. */
export interface RMSNormFuncOptions {
  /** Scales the result. It has the normalized shape. */
  weight?: Tensor | null;
  /** Added to the mean square. Defaults to the epsilon of float32, or of float64 for a float64 input. */
  eps?: number | null;
}

/** Options of {@link layerNorm}. */
export interface LayerNormFuncOptions {
  /** Scales the result. It has the normalized shape. */
  weight?: Tensor | null;
  /** Shifts the result. It has the normalized shape. */
  bias?: Tensor | null;
  /** Added to the variance. Defaults to 1e-5. */
  eps?: number;
}

/** Options of {@link groupNorm}. */
export interface GroupNormFuncOptions {
  /** `[C]`: scales each channel of the result. */
  weight?: Tensor | null;
  /** `[C]`: shifts each channel of the result. */
  bias?: Tensor | null;
  /** Added to the variance. Defaults to 1e-5. */
  eps?: number;
}

/** Options of {@link batchNorm}. */
export interface BatchNormFuncOptions extends GroupNormFuncOptions {
  /** Whether the batch's statistics are used, and update the running ones. Defaults to false. */
  training?: boolean;
  /** The batch's share in an update. Defaults to 0.1. */
  momentum?: number;
}

/** Options of {@link instanceNorm}. */
export interface InstanceNormFuncOptions extends GroupNormFuncOptions {
  /** `[C]`. Give both running statistics or neither. */
  runningMean?: Tensor | null;
  /** `[C]`. */
  runningVar?: Tensor | null;
  /** Whether each instance's statistics are used, and update the running ones. Defaults to true. */
  useInputStats?: boolean;
  /** The batch's share in an update. Defaults to 0.1. */
  momentum?: number;
}

/** Options of {@link localResponseNorm}. */
export interface LocalResponseNormFuncOptions {
  /** Scales the mean square. Defaults to 1e-4. */
  alpha?: number;
  /** The exponent. Defaults to 0.75. */
  beta?: number;
  /** Added to the scaled mean square. Defaults to 1. */
  k?: number;
}

const affineOf = (caller: string, { weight, bias, eps }: GroupNormFuncOptions) => ({
  weight: weight ?? undefined,
  bias: bias ?? undefined,
  eps: checkNumber(caller, 'eps', eps ?? 1e-5),
});

const trackedOf = (caller: string, given: InstanceNormFuncOptions) => ({
  ...affineOf(caller, given),
  runningMean: given.runningMean ?? undefined,
  runningVar: given.runningVar ?? undefined,
  momentum: checkNumber(caller, 'momentum', given.momentum ?? 0.1),
});

/** Gives mean 0 and variance 1 to each slice of the input's last dims, which must be `normalizedShape`. */
export function layerNorm(
  input: Tensor,
  normalizedShape: number | readonly number[],
  options?: FunctionalOptions<LayerNormFuncOptions>,
): Tensor {
  const affine = affineOf('layerNorm', readOptions('layerNorm', options, ['weight', 'bias', 'eps']));
  return normLayer('layerNorm', 'layer', input, normalizedShape, affine);
}

/** Divides each slice of the input's last dims, which must be `normalizedShape`, by its root mean square. */
export function rmsNorm(
  input: Tensor,
  normalizedShape: number | readonly number[],
  options?: FunctionalOptions<RMSNormFuncOptions>,
): Tensor {
  const { weight, eps } = readOptions('rmsNorm', options, ['weight', 'eps']);
  return normLayer('rmsNorm', 'rms', input, normalizedShape, {
    weight: weight ?? undefined,
    eps: checkNumber('rmsNorm', 'eps', eps ?? (input?.dtype === 'float64' ? 2 ** -52 : 2 ** -23)),
  });
}

/** Gives mean 0 and variance 1 to each group of channels in each sample of `[N, C, ...]`. `numGroups` must divide C. */
export function groupNorm(input: Tensor, numGroups: number, options?: FunctionalOptions<GroupNormFuncOptions>): Tensor {
  const affine = affineOf('groupNorm', readOptions('groupNorm', options, ['weight', 'bias', 'eps']));
  return normGroups('groupNorm', input, checkInteger('groupNorm', 'numGroups', numGroups, 1), affine);
}

/**
 * Normalizes each channel of `[N, C, ...]` by the `[C]` running statistics. With `training` it uses the batch's, which
 * needs more than one value for each channel, and updates the running ones in place if they are given.
 */
export function batchNorm(
  input: Tensor,
  runningMean: Tensor | null | undefined,
  runningVar: Tensor | null | undefined,
  options?: FunctionalOptions<BatchNormFuncOptions>,
): Tensor {
  const given = readOptions('batchNorm', options, ['weight', 'bias', 'training', 'momentum', 'eps']);
  const training = checkBoolean('batchNorm', 'training', given.training ?? false);
  return normBatch('batchNorm', input, training, trackedOf('batchNorm', { ...given, runningMean, runningVar }));
}

const INSTANCE_OPTIONS = ['runningMean', 'runningVar', 'weight', 'bias', 'useInputStats', 'momentum', 'eps'] as const;

/** Gives mean 0 and variance 1 to each channel of each sample of `[N, C, ...]`, which needs more than one value. */
export function instanceNorm(input: Tensor, options?: FunctionalOptions<InstanceNormFuncOptions>): Tensor {
  const given = readOptions('instanceNorm', options, INSTANCE_OPTIONS);
  const useInputStats = checkBoolean('instanceNorm', 'useInputStats', given.useInputStats ?? true);
  return normInstances('instanceNorm', input, useInputStats, trackedOf('instanceNorm', given));
}

/** Divides `[N, C, ...]`, of at least 3 dims, by `(k + alpha * m) ** beta`, for the mean square `m` of `size` channels. */
export function localResponseNorm(
  input: Tensor,
  size: number,
  options?: FunctionalOptions<LocalResponseNormFuncOptions>,
): Tensor {
  const caller = 'localResponseNorm';
  const { alpha = 1e-4, beta = 0.75, k = 1 } = readOptions(caller, options, ['alpha', 'beta', 'k']);
  return responseNorm(caller, input, {
    size: checkInteger(caller, 'size', size, 1),
    alpha: checkNumber(caller, 'alpha', alpha),
    beta: checkNumber(caller, 'beta', beta),
    k: checkNumber(caller, 'k', k),
  });
}

import { checkBoolean, checkChoice, checkInteger, checkNumber, describe } from '../../../arguments.js';
import { ArgumentError, DTypeError, ShapeError } from '../../../errors.js';
import { upsample } from '../../../ops/nn/image/upsample.js';
import { isFloating } from '../../../tensor/dtype.js';
import { formatShape, type Shape } from '../../../tensor/layout.js';
import { checkTensor, type Tensor } from '../../../tensor/tensor.js';
import type { Ints } from '../../options/kinds.js';
import { type FunctionalOptions, readOptions } from '../options.js';
import { adaptiveAvgPool1d, adaptiveAvgPool2d, adaptiveAvgPool3d } from '../pooling.js';

/** Each mode's filter, and the number of spatial dims that it takes if that is fixed. */
const MODES = {
  nearest: ['nearest'],
  'nearest-exact': ['nearest-exact'],
  linear: ['linear', 1],
  bilinear: ['linear', 2],
  trilinear: ['linear', 3],
  bicubic: ['cubic', 2],
  lanczos: ['lanczos', 2],
  area: ['area'],
} as const;

/** How {@link interpolate} fills in values. */
export type InterpolateMode = keyof typeof MODES;

/** Options of {@link interpolate}. Exactly one of `size` and `scaleFactor` must be given. */
export interface InterpolateFuncOptions {
  /** The spatial sizes of the output, or one for all. */
  size?: Ints | null;
  /** What each spatial size is multiplied by, before it is rounded down, or one factor for all. */
  scaleFactor?: number | readonly number[] | null;
  /**
   * `'nearest'`, the default, `'nearest-exact'` and `'area'` take 1 to 3 spatial dims. `'linear'` takes 1, `'bilinear'`,
   * `'bicubic'` and `'lanczos'` take 2, and `'trilinear'` takes 3.
   */
  mode?: InterpolateMode;
  /** Whether the centres of the corner pixels line up, and not their outer edges. Not for the nearest modes or `'area'`. */
  alignCorners?: boolean | null;
  /** Whether positions follow from the rounded output size, and not from `scaleFactor`. Defaults to false. */
  recomputeScaleFactor?: boolean | null;
  /** Whether the filter widens when shrinking. For `'bilinear'` and `'bicubic'`, and required for `'lanczos'`. */
  antialias?: boolean;
}

const KNOWN = ['size', 'scaleFactor', 'mode', 'alignCorners', 'recomputeScaleFactor', 'antialias'] as const;
const MODE_NAMES = /* @__PURE__ */ Object.keys(MODES) as InterpolateMode[];

const conflict = (problem: string) => new ArgumentError(`interpolate: ${problem}`);

function perDim(name: string, value: unknown, from: Shape, check: typeof checkNumber): number[] {
  if (Array.isArray(value) && value.length !== from.length) {
    throw conflict(
      `${name} must have one entry for each of the spatial sizes ${formatShape(from)}, got ${describe(value)}`,
    );
  }
  return from.map((_, d) => check('interpolate', name, Array.isArray(value) ? value[d] : value));
}

function checkSizes(from: Shape, { size, scaleFactor, recomputeScaleFactor }: InterpolateFuncOptions) {
  if ((size == null) === (scaleFactor == null)) throw conflict('give exactly one of size and scaleFactor');
  const recompute = checkBoolean('interpolate', 'recomputeScaleFactor', recomputeScaleFactor ?? false);
  if (recompute && size != null) throw conflict('recomputeScaleFactor needs scaleFactor, not size');
  const scales = size == null ? perDim('scaleFactor', scaleFactor, from, checkNumber) : undefined;
  const to = scales?.map((scale, d) => Math.floor(from[d] * scale)) ?? perDim('size', size, from, checkInteger);
  if (to.every((length) => length > 0 && Number.isSafeInteger(length)))
    return { to, scales: recompute ? undefined : scales };
  throw new ShapeError(`interpolate: cannot resize spatial sizes ${formatShape(from)} to ${formatShape(to)}`);
}

/**
 * Resizes the 1 to 3 spatial dims of `[N, C, ...]`. The input is floating-point, or uint8 for the nearest modes and for
 * those that take two dims.
 */
export function interpolate(input: Tensor, options: FunctionalOptions<InterpolateFuncOptions>): Tensor {
  const given = readOptions('interpolate', options, KNOWN);
  const { shape, dtype } = checkTensor('interpolate', 'the input', input);
  const mode = checkChoice('interpolate', 'mode', given.mode ?? 'nearest', MODE_NAMES);
  const [filter, rank] = MODES[mode];
  const from = shape.slice(2);
  if ((rank ? from.length !== rank : from.length < 1 || from.length > 3) || shape.includes(0, 1)) {
    throw new ShapeError(
      `interpolate: '${mode}' takes [N, C, ...] with ${rank ?? '1 to 3'} spatial dims, where only N can be 0, got shape ${formatShape(shape)}`,
    );
  }
  if (!rank && given.alignCorners != null) throw conflict(`'${mode}' takes no alignCorners`);
  const alignCorners = checkBoolean('interpolate', 'alignCorners', given.alignCorners ?? false);
  const antialias = checkBoolean('interpolate', 'antialias', given.antialias ?? false);
  if (antialias && rank !== 2) throw conflict(`antialias needs 'bilinear', 'bicubic' or 'lanczos', got '${mode}'`);
  if (mode === 'lanczos' && (alignCorners || !antialias))
    throw conflict("'lanczos' needs antialias, and no alignCorners");
  const { to, scales } = checkSizes(from, given);
  if (filter === 'area') return [adaptiveAvgPool1d, adaptiveAvgPool2d, adaptiveAvgPool3d][to.length - 1](input, to);
  if (!isFloating(dtype) && (dtype !== 'uint8' || rank === 1 || rank === 3)) {
    throw new DTypeError(`interpolate: '${mode}' cannot take ${dtype}. Call to('float32')`);
  }
  return upsample(input, { filter, antialias, alignCorners, from, to, scales });
}

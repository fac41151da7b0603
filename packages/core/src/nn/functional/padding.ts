import { checkChoice, checkInteger, describe } from '../../arguments.js';
import type { PadAttrs, PadMode } from '../../backend/signatures/vision.js';
import { ArgumentError, ShapeError } from '../../errors.js';
import { inFloat32, isAutocastEnabled } from '../../ops/autocast.js';
import { crop, paddedShape, padOp } from '../../ops/nn/image/pad.js';
import { checkFits } from '../../ops/scalars.js';
import type { Scalar } from '../../tensor/dtype.js';
import { formatShape, type Shape } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import { checkTensor, type Tensor } from '../../tensor/tensor.js';
import { type FunctionalOptions, readOptions } from './options.js';

export type { PadMode };

/** Options of {@link pad}. */
export interface PadFuncOptions {
  /**
   * What fills the padding: `value` for `'constant'`, the default; the mirror image without the edge for `'reflect'`;
   * the edge for `'replicate'`; and the other end for `'circular'`.
   */
  mode?: PadMode;
  /** Only for `'constant'`. Defaults to 0. */
  value?: Scalar | null;
}

const MODES = ['constant', 'reflect', 'replicate', 'circular'] as const;

function checkCounts(counts: unknown, shape: Shape): number[] {
  if (Array.isArray(counts) && counts.length % 2 === 0 && counts.length <= 2 * shape.length) {
    return Array.from(counts, (count) => checkInteger('pad', 'each count', count));
  }
  throw new ArgumentError(
    `pad: expected two counts for each of up to ${shape.length} dims of shape ${formatShape(shape)}, got ${describe(counts)}`,
  );
}

function checkRank(shape: Shape, { pad: counts, mode }: PadAttrs): void {
  const lead = shape.length - counts.length / 2;
  if (counts.length < 2 || counts.length > 6 || lead < 1 || lead > 2) {
    throw new ShapeError(
      `pad: '${mode}' pads the 1 to 3 dims after the channels, with or without a batch dim, got ${counts.length} counts for shape ${formatShape(shape)}`,
    );
  }
  if (mode !== 'circular' && shape.includes(0, lead - 1)) {
    throw new ShapeError(`pad: for '${mode}' only the batch dim can be empty, got shape ${formatShape(shape)}`);
  }
}

function checkSizes(shape: Shape, { pad: counts, mode }: PadAttrs): void {
  for (let i = 0; i < counts.length; i += 2) {
    const dim = shape.length - 1 - i / 2;
    const [before, after, size] = [counts[i], counts[i + 1], shape[dim]];
    const kept = size + Math.min(before, 0) + Math.min(after, 0);
    const most = mode === 'reflect' ? size - 1 : mode === 'circular' ? kept : Infinity;
    const overcropped = (mode === 'constant' || mode === 'circular' ? kept : size + before + after) < 0;
    if (!overcropped && Math.max(before, after) <= most) continue;
    const problem = overcropped
      ? `cannot crop more than the ${size} elements of`
      : `can add at most ${most} to a side of`;
    throw new ShapeError(
      `pad: '${mode}' ${problem} dim ${dim} of shape ${formatShape(shape)}, got [${before}, ${after}]`,
    );
  }
  if (mode !== 'reflect' && mode !== 'replicate') return;
  if (
    paddedShape(shape, counts)
      .slice(-counts.length / 2)
      .some(Boolean)
  )
    return;
  throw new ShapeError(`pad: ${formatShape(counts)} leaves nothing of shape ${formatShape(shape)}`);
}

/**
 * Pads the last dims. `counts` is `[before, after]` for the last dim, then for the one before it, and so on, and a
 * negative count crops. Modes other than `'constant'` take `[N, C, ...]` or `[C, ...]` with 1 to 3 padded dims.
 * `'reflect'` can add less than a dim's size to a side, and `'circular'` up to its size.
 */
export function pad(input: Tensor, counts: readonly number[], options?: FunctionalOptions<PadFuncOptions>): Tensor {
  const given = readOptions('pad', options, ['mode', 'value']);
  const mode = checkChoice('pad', 'mode', given.mode ?? 'constant', MODES);
  // PyTorch's list leaves out the reflection of volumes.
  if (isAutocastEnabled() && (mode === 'replicate' || (mode === 'reflect' && counts?.length < 6))) {
    return inFloat32('pad', pad, input, counts, options);
  }
  const { shape, dtype } = checkTensor('pad', 'the input', input);
  const attrs = { pad: checkCounts(counts, shape), mode, value: checkFits('pad', given.value ?? 0, dtype) };
  if (mode !== 'constant') {
    if (Number(attrs.value) !== 0) throw new ArgumentError(`pad: '${mode}' takes no value, got ${attrs.value}`);
    checkRank(shape, attrs);
  }
  checkSizes(shape, attrs);
  if (mode !== 'circular' || attrs.pad.every((count) => count >= 0)) return padOp([input], attrs)[0];
  // What wraps around is the part that is left after cropping.
  const added = attrs.pad.map((count) => Math.max(count, 0));
  return temporaries(() => padOp([crop(input, attrs.pad, -1)], { ...attrs, pad: added })[0]);
}

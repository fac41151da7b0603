/** Spatial transformers: making a grid of positions, and reading an image at one. */
import { checkBoolean, checkChoice } from '../../../arguments.js';
import type { GridSamplerAttrs } from '../../../backend/signatures/vision.js';
import { ArgumentError, ShapeError } from '../../../errors.js';
import { inFloat32, isAutocastEnabled } from '../../../ops/autocast.js';
import { bmm } from '../../../ops/matmul.js';
import { checkFloating, checkSameDType } from '../../../ops/nn/floats.js';
import { gridSampler } from '../../../ops/nn/image/grid-sampler.js';
import { checkShape, formatShape, numel, type Shape, sameShape } from '../../../tensor/layout.js';
import { temporaries } from '../../../tensor/scope.js';
import { checkSameDevice, checkTensor, type Tensor } from '../../../tensor/tensor.js';
import { type FunctionalOptions, readOptions } from '../options.js';

/** Options of {@link affineGrid}. */
export interface AffineGridFuncOptions {
  /** Whether -1 and 1 are the centres of the corner pixels, and not their outer edges. Defaults to false. */
  alignCorners?: boolean | null;
}

/** Options of {@link gridSample}. */
export interface GridSampleFuncOptions extends AffineGridFuncOptions {
  /** `'bilinear'`, the default, is trilinear for a volume. `'bicubic'` takes only two spatial dims. */
  mode?: GridSamplerAttrs['mode'];
  /** What lies outside the input. Defaults to `'zeros'`. */
  paddingMode?: GridSamplerAttrs['paddingMode'];
}

/**
 * Reads `[N, C, H, W]` at the `(x, y)` positions of a grid `[N, Ho, Wo, 2]`, and gives `[N, C, Ho, Wo]`; or a volume at
 * `[N, Do, Ho, Wo, 3]`. The input spans -1 to 1 along each dim. Both tensors must have one floating-point dtype.
 */
export function gridSample(input: Tensor, grid: Tensor, options?: FunctionalOptions<GridSampleFuncOptions>): Tensor {
  const caller = 'gridSample';
  if (isAutocastEnabled()) return inFloat32(caller, gridSample, input, grid, options);
  const given = readOptions(caller, options, ['mode', 'paddingMode', 'alignCorners']);
  const mode = checkChoice(caller, 'mode', given.mode ?? 'bilinear', ['bilinear', 'nearest', 'bicubic']);
  const paddingMode = checkChoice(caller, 'paddingMode', given.paddingMode ?? 'zeros', [
    'zeros',
    'border',
    'reflection',
  ]);
  const alignCorners = checkBoolean(caller, 'alignCorners', given.alignCorners ?? false);
  checkSameDevice(caller, checkFloating(caller, 'the input', input), checkTensor(caller, 'grid', grid));
  checkSameDType(caller, 'grid', grid, input);
  const rank = input.ndim - 2;
  if ((rank !== 2 && rank !== 3) || input.shape.includes(0, 2)) {
    throw new ShapeError(
      `${caller}: expected [N, C, ...] with 2 or 3 spatial dims that are not empty, got ${formatShape(input.shape)}`,
    );
  }
  if (grid.ndim !== input.ndim || grid.shape[0] !== input.shape[0] || grid.shape[rank + 1] !== rank) {
    throw new ShapeError(
      `${caller}: an input of shape ${formatShape(input.shape)} needs a grid of shape [${input.shape[0]}, ${rank === 3 ? 'D, ' : ''}H, W, ${rank}], got ${formatShape(grid.shape)}`,
    );
  }
  if (mode === 'bicubic' && rank === 3)
    throw new ArgumentError(`${caller}: 'bicubic' takes only 2 spatial dims, got 3`);
  return gridSampler(input, grid, { mode, paddingMode, alignCorners });
}

/** The position of each pixel's centre along a dim. */
function centres(count: number, alignCorners: boolean): Float64Array {
  const span = (alignCorners ? count - 1 : count) || 1;
  return new Float64Array(count).map((_, i) => (2 * i + 1 - count) / span);
}

/**
 * The grid with which {@link gridSample} applies affine maps. `theta` is `[N, 2, 3]` for a `size` of `[N, C, H, W]`, and
 * gives `[N, H, W, 2]`; or `[N, 3, 4]` for `[N, C, D, H, W]`.
 */
export function affineGrid(theta: Tensor, size: Shape, options?: FunctionalOptions<AffineGridFuncOptions>): Tensor {
  const caller = 'affineGrid';
  const given = readOptions(caller, options, ['alignCorners']);
  const alignCorners = checkBoolean(caller, 'alignCorners', given.alignCorners ?? false);
  const [batch, , ...spatial] = checkShape(caller, size, 1);
  const rank = spatial.length;
  if (rank !== 2 && rank !== 3)
    throw new ShapeError(`${caller}: size must have 4 or 5 entries, got ${formatShape(size)}`);
  if (!sameShape(checkFloating(caller, 'theta', theta).shape, [batch, rank, rank + 1])) {
    throw new ShapeError(
      `${caller}: size ${formatShape(size)} needs a theta of shape [${batch}, ${rank}, ${rank + 1}], got ${formatShape(theta.shape)}`,
    );
  }
  return temporaries(() => {
    const points = theta.newOnes([rank + 1, ...spatial]);
    for (const [d, count] of spatial.entries()) {
      const shape = [count, ...spatial.slice(d + 1).fill(1)];
      points.select(0, rank - 1 - d).copy_(theta.newTensor(centres(count, alignCorners), { shape }));
    }
    const rows = points.view([rank + 1, numel(spatial)]).t();
    return bmm(rows.expand([batch, -1, -1]), theta.transpose(1, 2)).view([batch, ...spatial, rank]);
  });
}

/**
 * Sampling an image at a grid of positions. A corner is one tap along each dim, and the decompositions take one corner at
 * a time, from a copy of the image with a zero after each dim for the taps that fall outside.
 */
import { defineFused, type Op } from '../../../backend/dispatch.js';
import type { GridSamplerAttrs } from '../../../backend/signatures/vision.js';
import { indexDType } from '../../../tensor/dtype.js';
import { numel, type Shape } from '../../../tensor/layout.js';
import { temporaries } from '../../../tensor/scope.js';
import type { Tensor } from '../../../tensor/tensor.js';
import { gatherOp, rangeFault, scatterInto } from '../../gather-op.js';
import { stack } from '../../join.js';
import { widen } from '../floats.js';
import { gridTaps, type Sampling } from './grid-taps.js';
import { crop, padConstant, padCounts, paddedShape } from './pad.js';

/** One tap along one dim. Each part is `[N, 1, positions]`. */
interface Tap {
  readonly offset: Tensor;
  readonly weight: Tensor;
  readonly slope: Tensor | undefined;
}

/** The image with its zeros, as `[N, C, elements]`, and what indexes it. */
class Sampler {
  readonly pad: number[];
  readonly values: Tensor;
  readonly corners: Tap[][] = [[]];
  readonly indexing: Parameters<typeof gatherOp>[1];

  constructor(image: Tensor, grid: Tensor, sampling: Sampling, slopes: boolean) {
    const sizes = image.shape.slice(2);
    const { count, ops } = gridTaps(sampling);
    this.pad = padCounts(Array(sizes.length).fill(0), Array(sizes.length).fill(1));
    const padded = padConstant(widen(image), this.pad);
    this.values = padded.flatten(2);
    this.indexing = { dim: 2, fault: rangeFault('gridSample', 'a position', this.values.shape[2]) };
    const points = widen(grid).flatten(1, -2).unsqueeze(1);
    for (const [d, size] of sizes.entries()) {
      const coordinates = points.select(3, sizes.length - 1 - d);
      const taps = Array.from({ length: count }, (_, j): Tap => {
        const operands = [coordinates, size, j];
        const index = ops.index.apply(operands).to(indexDType(this.values.shape[2]));
        return {
          offset: index.mul_(numel(padded.shape.slice(d + 3))),
          weight: ops.weight.apply(operands),
          slope: slopes ? ops.slope.apply(operands) : undefined,
        };
      });
      this.corners = this.corners.flatMap((corner) => taps.map((tap) => [...corner, tap]));
    }
  }

  /** Where each channel of a corner lies in `values`. */
  indexOf(corner: readonly Tap[]): Tensor {
    const offsets = corner.map(({ offset }) => offset).reduce((a, b) => a.add(b));
    return offsets.expand([-1, this.values.shape[1], -1]);
  }

  read(index: Tensor): Tensor {
    return gatherOp([this.values, index], this.indexing)[0];
  }
}

/** The weight of a corner, or its derivative along one dim. */
const weightOf = (corner: readonly Tap[], along?: number) =>
  corner.map(({ weight, slope }, d) => (d === along ? (slope as Tensor) : weight)).reduce((a, b) => a.mul(b));

const outputShape = (image: Shape, grid: Shape) => [image[0], image[1], ...grid.slice(1, -1)];

const gridSamplerOp: Op<readonly [Tensor, Tensor], GridSamplerAttrs> = /* @__PURE__ */ defineFused({
  name: 'grid_sampler',
  caller: 'gridSample',
  infer: ([{ shape, dtype }, grid]) => [{ shape: outputShape(shape, grid.shape), dtype }],
  lower([image, grid], attrs, [{ shape, dtype }]) {
    const sampler = new Sampler(image, grid, attrs, false);
    const sums = sampler.values.newZeros([shape[0], shape[1], numel(shape.slice(2))]);
    for (const corner of sampler.corners) {
      temporaries(() => sums.add_(sampler.read(sampler.indexOf(corner)).mul_(weightOf(corner))));
    }
    return [sums.view(shape).to(dtype)];
  },
  derivative({ inputs, attrs, needs, save }) {
    const [image, grid] = inputs.map(save);
    return (grad) => {
      const [ofGrid, ofImage] = gridSamplerBackward([grad, image(), grid()], { ...attrs, needsImage: needs[0] });
      return [ofImage, ofGrid];
    };
  },
});

const gridSamplerBackward = /* @__PURE__ */ defineFused({
  name: 'grid_sampler_backward',
  infer: ([, image, grid], { needsImage }) =>
    (needsImage ? [grid, image] : [grid]).map(({ shape, dtype }) => ({ shape, dtype })),
  lower([grad, image, grid], attrs) {
    const sampler = new Sampler(image, grid, attrs, true);
    const seeds = widen(grad).flatten(2);
    const ofValues = attrs.needsImage ? seeds.newZeros(sampler.values.shape) : undefined;
    const ofCoordinates = image.shape.slice(2).map(() => seeds.newZeros(seeds.shape.with(1, 1)));
    for (const corner of sampler.corners) {
      temporaries(() => {
        const index = sampler.indexOf(corner);
        const pull = sampler.read(index).mul(seeds).sum(1, { keepdim: true });
        for (const [d, sums] of ofCoordinates.entries()) sums.add_(pull.mul(weightOf(corner, d)));
        if (!ofValues) return;
        scatterInto('gridSample', ofValues, index, seeds.mul(weightOf(corner)), { ...sampler.indexing, op: 'add' });
      });
    }
    const results = [stack(ofCoordinates.toReversed(), 3).view(grid.shape)];
    if (ofValues) results.push(crop(ofValues.view(paddedShape(image.shape, sampler.pad)), sampler.pad).contiguous());
    return results.map((result) => result.to(image.dtype));
  },
  derivative: 'lowering',
});

/** Reads `image` at the positions of `grid`. The caller validates them. */
export function gridSampler(image: Tensor, grid: Tensor, sampling: Sampling): Tensor {
  return gridSamplerOp([image, grid], { ...sampling, taps: gridTaps(sampling).program })[0];
}

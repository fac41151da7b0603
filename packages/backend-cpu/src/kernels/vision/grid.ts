/**
 * Sampling at a grid, four positions at a time. Core's program gives their taps along each dim, and each corner, one tap
 * from each dim, then serves all channels.
 */
import {
  computeType,
  type DType,
  elementSize,
  type GridSamplerAttrs,
  type Kernels,
  numel,
  type Program,
} from '@sconce/core/backend';
import { local, type Value, when } from '../../assembler/function.js';
import { i32 } from '../../assembler/instructions.js';
import { cast } from '../../codegen/convert.js';
import type { Params } from '../../codegen/kernel.js';
import { advance, forRange, least } from '../../codegen/loops.js';
import { render } from '../../codegen/render.js';
import { laneMask, loadLanes, Stream } from '../../codegen/stream.js';
import { LANES, Vec } from '../../codegen/vec.js';
import type { CpuBuffer } from '../../memory/arena.js';
import { addressOf, type CpuView, type Runtime } from '../../runtime.js';
import { clear } from '../map.js';
import { Workspace } from '../workspace.js';
import { dense } from './rows.js';

/** What a kernel writes: the samples, the grid's gradient, or that and the image's. */
type Pass = 'forward' | 'grid' | 'both';

interface Corner {
  /** In bytes, from the start of a channel. */
  readonly offset: Vec;
  readonly inside: Vec;
  readonly weight: Vec;
  /** The weight's derivative along each dim. */
  readonly slopes: readonly Vec[];
}

function cornersOf(program: Program, coordinates: readonly Vec[], sizes: readonly Value[], active: Vec): Corner[] {
  const { type } = coordinates[0];
  let corners: Corner[] = [
    { offset: Vec.constant('int32', 0), inside: active, weight: Vec.constant(type, 1), slopes: [] },
  ];
  for (const [d, coordinate] of coordinates.entries()) {
    const size = Vec.splat('int32', sizes[d]);
    const parts = render(program, { input: () => coordinate, scalars: [cast(size, type)] });
    const taps = Array.from({ length: parts.length / 3 }, (_, j) => parts.slice(3 * j, 3 * j + 3));
    corners = corners.flatMap((corner) =>
      taps.map(([index, weight, slope]) => ({
        offset: corner.offset.mul(size).add(index.mul(elementSize(program.inputs[0]))),
        inside: corner.inside.and(index.lt(size)),
        weight: corner.weight.mul(weight),
        slopes: [...corner.slopes.map((earlier) => earlier.mul(weight)), corner.weight.mul(slope)],
      })),
    );
  }
  return corners;
}

function generate(params: Params, program: Program, dtype: DType, rank: number, pass: Pass): void {
  const [size, type] = [elementSize(dtype), computeType(dtype)];
  const [channels, positions, vectors, channelBytes] = params.ints(4);
  const sizes = params.ints(rank);
  const [samples, image, grid, gridGradient, imageGradient] = params.ints(
    pass === 'forward' ? 3 : pass === 'grid' ? 4 : 5,
  );

  forRange(params.begin, params.end, 1, (item) => {
    const n = local(i32.divU(item, vectors));
    const first = local(i32.mul(i32.remU(item, vectors), LANES));
    const lanes = least(LANES, i32.sub(positions, first));
    const point = local(i32.mul(advance(first, n, positions), rank * size));
    const along = (base: Value, d: number) =>
      new Stream(dtype, local(i32.add(i32.add(base, point), (rank - 1 - d) * size)), 2, i32.const(rank * size));
    const coordinates = sizes.map((_, d) => along(grid, d).load(0, lanes));
    const corners = cornersOf(program, coordinates, sizes, laneMask(lanes));
    const offsets = corners.map(({ inside, offset }) => {
      const safe = inside.select(offset, 0);
      return [0, 1, 2, 3].map((lane) => local(safe.lane(lane)));
    });
    const pulls = pass === 'forward' ? [] : corners.map(() => Vec.constant(type, 0).variable());

    forRange(i32.mul(n, channels), i32.mul(i32.add(n, 1), channels), 1, (channel) => {
      const row = new Stream(dtype, local(advance(samples, advance(first, channel, positions), size)));
      const source = local(advance(image, channel, channelBytes));
      const read = (k: number) =>
        corners[k].inside.select(
          loadLanes(
            dtype,
            offsets[k].map((offset) => i32.add(source, offset)),
          ),
          0,
        );
      if (pass === 'forward') {
        const sum = corners.reduce((total, { weight }, k) => read(k).madd(weight, total), Vec.constant(type, 0));
        when(
          i32.eq(lanes, LANES),
          () => row.store(0, sum),
          () => row.store(0, sum, lanes),
        );
        return;
      }
      const grad = row.load(0);
      for (const [k, pull] of pulls.entries()) pull.set(read(k).madd(grad, pull));
      if (pass === 'grid') return;
      const target = local(advance(imageGradient, channel, channelBytes));
      for (const [k, { inside, weight }] of corners.entries()) {
        const shares = inside.select(grad.mul(weight), 0);
        for (const [lane, offset] of offsets[k].entries()) {
          const element = new Stream(dtype, local(i32.add(target, offset)), 0);
          element.store(0, element.load(0).add(Vec.splat(type, shares.lane(lane))), 1);
        }
      }
    });

    if (pass === 'forward') return;
    for (let d = 0; d < rank; d++) {
      const sum = corners.reduce((total, { slopes }, k) => pulls[k].madd(slopes[d], total), Vec.constant(type, 0));
      along(gridGradient, d).store(0, sum, lanes);
    }
  });
}

/** `operands` are the samples or their gradient, the image, the grid, and then the gradients to write. */
function launch(runtime: Runtime, operands: readonly CpuView[], attrs: GridSamplerAttrs, pass: Pass): void {
  const [samples, { shape, dtype }] = operands;
  const [batch, channels, ...sizes] = shape;
  const program = attrs.taps(dtype);
  const kernel = runtime.kernel(program, pass + sizes.length, (params) =>
    generate(params, program, dtype, sizes.length, pass),
  );
  const positions = numel(samples.shape.slice(2));
  const vectors = Math.ceil(positions / LANES);
  runtime.arena.hold(operands);
  const args = [channels, positions, vectors, numel(sizes) * elementSize(dtype), ...sizes, ...operands.map(addressOf)];
  const reads = batch * positions * (channels + 2) * (program.outputs.length / 3) ** sizes.length;
  // The positions of one sample can add to the same element, so they stay on one thread.
  runtime.launch(kernel, args, batch * vectors, reads * (pass === 'both' ? 1.5 : 0.5), pass === 'both' ? vectors : 1);
}

export const gridKernels = (runtime: Runtime): Kernels<CpuBuffer> => ({
  grid_sampler: (inputs, attrs, specs) =>
    Workspace.run(runtime, specs, (space, [output]) =>
      launch(runtime, [output, ...inputs.map((input) => dense(space, input))], attrs, 'forward'),
    ),

  grid_sampler_backward: (inputs, attrs, specs) =>
    Workspace.run(runtime, specs, (space, outputs) => {
      if (attrs.needsImage) clear(runtime, outputs[1]);
      const operands = [...inputs.map((input) => dense(space, input)), ...outputs];
      launch(runtime, operands, attrs, attrs.needsImage ? 'both' : 'grid');
    }),
});

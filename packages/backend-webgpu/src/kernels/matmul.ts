/** The `matmul` primitive and `addmm`. */
import { broadcastStrides, coalesce, type Kernels, numel, relayout } from '@sconce/core/backend';
import type { GpuBuffer, GpuView } from '../runtime/memory.js';
import { blank, type Runtime } from '../runtime/runtime.js';
import { nestFunctions } from '../wgsl/nest.js';
import type { Shader } from '../wgsl/shader.js';
import { type Addressing, chooseTiling, generateProduct, Split, type Tiling } from './product.js';

const TILINGS: readonly Tiling[] = [
  { threads: [16, 16], patch: [8, 8], slabs: true },
  { threads: [8, 8], patch: [8, 8], slabs: true },
  { threads: [8, 8], patch: [4, 4], slabs: true },
];

function address(shader: Shader): Addressing {
  const names = shader.name('a_line', 'a_depth', 'b_depth', 'b_line', 'bias_row', 'bias_column');
  return {
    setUp: `${names} let base = positions(${shader.nest}, batch);`,
    adjacent: ['a_line == 1u', 'b_line == 1u'],
    row: (i) => `base[0] + ${i} * a_line`,
    column: (j) => `base[1] + ${j} * b_line`,
    counter: (d) => `(${d})`,
    advance: (counter, step) => `${counter} + ${step}`,
    depths: (d) => [`${d} * a_depth`, `${d} * b_depth`],
    fetch: (place) => `load1(${place})`,
    bias: (i, j) => `load2(${i} * bias_row + ${j} * bias_column)`,
    outputRow: (i) => `(batch * m + ${i}) * n`,
    outputColumn: (j) => j,
  };
}

/** Multiplies `[...batch, m, k]` by `[...batch, k, n]` into a contiguous `output`. `bias` has the shape of one matrix. */
export function matmul(runtime: Runtime, a: GpuView, b: GpuView, output: GpuView, bias?: GpuView): void {
  const { shape } = output;
  const rank = shape.length - 2;
  const [m, n, k] = [shape[rank], shape[rank + 1], b.shape[rank]];
  const sizes = { batches: numel(shape) / (m * n), m, n, k };
  const tiling = chooseTiling(runtime, a, sizes, TILINGS);
  const split = new Split(runtime, tiling, sizes, output);
  const { groups, parameters } = split.plan(sizes);
  parameters.push(...a.strides.slice(rank), ...b.strides.slice(rank), ...(bias?.strides ?? [0, 0]));
  runtime.launch({
    op: bias ? 'addmm' : 'matmul',
    family: tiling,
    inputs: [a, b, bias ?? runtime.zero(a.dtype)],
    outputs: [split.target],
    overwrites: true,
    parameters,
    nests: [coalesce(shape, [a.strides, b.strides], 0, rank)],
    groups,
    generate: (shader) => nestFunctions(2) + generateProduct(shader, tiling, address),
  });
  split.finish();
}

export function matmulKernels(runtime: Runtime): Kernels<GpuBuffer> {
  return {
    addmm([bias, a, b], _attrs, [{ dtype, shape }]) {
      const output = blank(dtype, shape);
      matmul(runtime, a, b, output, relayout(bias, shape, broadcastStrides(bias, shape)));
      return { outputs: [output] };
    },
  };
}

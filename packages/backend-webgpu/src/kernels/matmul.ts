/**
 * The `matmul` primitive and `addmm`.
 *
 * A workgroup computes one tile of the output, and each of its threads a small patch of that in registers. For each slab
 * of k, the threads together copy the tile's rows of A and columns of B into workgroup memory, reading along whichever
 * dim is adjacent. A patch's rows and columns are interleaved with its neighbours', so threads read different banks.
 * When there are too few tiles to fill the device, k is split between workgroups and their sums are reduced after.
 */
import { broadcastStrides, coalesce, computeType, type Kernels, numel, relayout } from '@sconce/core/backend';
import type { GpuBuffer, GpuView } from '../runtime/memory.js';
import { blank, type Runtime } from '../runtime/runtime.js';
import { nestFunctions } from '../wgsl/nest.js';
import { operate } from '../wgsl/render.js';
import { entry, type Shader, TYPES } from '../wgsl/shader.js';
import { reduce } from './reduce.js';

/** `side` threads along each edge of a tile, each with a patch of `patch` by `patch`. Without a `slab`, threads share nothing. */
interface Tiling {
  readonly side: number;
  readonly patch: number;
  readonly slab?: number;
}

const LARGE: Tiling = { side: 16, patch: 8, slab: 16 };
const MEDIUM: Tiling = { side: 8, patch: 8, slab: 16 };
const SMALL: Tiling = { side: 8, patch: 4, slab: 16 };
const TINY: Tiling = { side: 8, patch: 2, slab: 16 };
/** On a CPU, workgroup memory is no faster than any other, and a barrier spills every register. */
const SOFTWARE: Tiling = { side: 4, patch: 8 };
const SOFTWARE_SMALL: Tiling = { side: 2, patch: 8 };
const SOFTWARE_TINY: Tiling = { side: 8, patch: 2 };

/** Workgroups that keep a large GPU busy. */
const ENOUGH_GROUPS = 128;
/** The longest sum that one thread adds up where splitting k is affordable. It bounds the rounding error. */
const LONGEST_SUM = 512;
const MOST_PARTIALS = 2 ** 20;

function chooseTiling(runtime: Runtime, { dtype }: GpuView, m: number, n: number, batches: number): Tiling {
  const edge = ({ side, patch }: Tiling) => side * patch;
  if (runtime.isSoftware) {
    if (dtype !== 'float32' || Math.min(m, n) < 8) return SOFTWARE_TINY;
    return Math.min(m, n) < 32 ? SOFTWARE_SMALL : SOFTWARE;
  }
  if (dtype === 'int64') return TINY;
  const fills = (tiling: Tiling) =>
    tiling.side ** 2 <= runtime.mostThreads &&
    Math.min(m, n) > edge(tiling) / 2 &&
    batches * Math.ceil(m / edge(tiling)) * Math.ceil(n / edge(tiling)) >= ENOUGH_GROUPS;
  return [LARGE, MEDIUM, SMALL].find(fills) ?? (Math.min(m, n) > 32 ? SMALL : TINY);
}

function generate(shader: Shader, { side, patch, slab }: Tiling): string {
  const type = computeType(shader.dtypes[0]);
  const output = shader.dtypes.length - 1;
  const edge = side * patch;
  const each = (code: (i: number) => string) => Array.from({ length: patch }, (_, i) => code(i)).join('\n');
  const eachPair = (code: (i: number, j: number) => string) => each((i) => each((j) => code(i, j)));
  const names = shader.name(
    'groups',
    'batches',
    'm',
    'n',
    'k',
    'stretch',
    'a_line',
    'a_depth',
    'b_line',
    'b_depth',
    'bias_row',
    'bias_column',
  );
  const multiply = eachPair((i, j) => {
    const product = operate('mul', type, `a${i}`, `b${j}`);
    return `sum${i}_${j} = ${type === 'float32' ? `fma(a${i}, b${j}, sum${i}_${j})` : operate('add', type, `sum${i}_${j}`, product)};`;
  });

  const copySlab = (name: string, k: number, first: string, count: string) => `
    for (var e = lane; e < ${edge * (slab as number)}u; e += ${side * side}u) {
      let place = select(vec2u(e / ${slab}u, e % ${slab}u), vec2u(e % ${edge}u, e / ${edge}u), ${name}_line == 1u);
      let value = load${k}(base[${k}] + min(${first} + place.x, ${count} - 1u) * ${name}_line + min(done + place.y, end - 1u) * ${name}_depth);
      ${name}_slab[place.y * ${edge}u + (place.x + place.y) % ${edge}u] = select(${TYPES[type]}(), value, done + place.y < end);
    }`;
  // Each step of a slab is rotated by one more place, so that copying along k also spreads over the banks.
  const throughSlabs = `
    for (var done = begin; done < end; done += ${slab}u) {
      ${copySlab('a', 0, 'top', 'm')}
      ${copySlab('b', 1, 'left', 'n')}
      workgroupBarrier();
      for (var d = 0u; d < ${slab}u; d++) {
        ${each((i) => `let a${i} = a_slab[d * ${edge}u + (y + d + ${i * side}u) % ${edge}u]; let b${i} = b_slab[d * ${edge}u + (x + d + ${i * side}u) % ${edge}u];`)}
        ${multiply}
      }
      workgroupBarrier();
    }`;
  const direct = `
    ${each((i) => `let row${i} = base[0] + min(top + y + ${i * side}u, m - 1u) * a_line; let column${i} = base[1] + min(left + x + ${i * side}u, n - 1u) * b_line;`)}
    for (var d = begin; d < end; d++) {
      ${each((i) => `let a${i} = load0(row${i} + d * a_depth); let b${i} = load1(column${i} + d * b_depth);`)}
      ${multiply}
    }`;

  // A split product gets its bias in its first part.
  const biased =
    output === 3
      ? operate(
          'add',
          type,
          'sum',
          `select(${TYPES[type]}(), load2(row * bias_row + column * bias_column), begin == 0u)`,
        )
      : 'sum';
  return `${nestFunctions(2)}
    ${slab ? ['a', 'b'].map((name) => `var<workgroup> ${name}_slab: array<${TYPES[type]}, ${edge * slab}>;`).join('\n') : ''}
    ${entry(
      side * side,
      `${names}
      if (group >= groups) { return; }
      let across = (n + ${edge - 1}u) / ${edge}u;
      let tiles = across * ((m + ${edge - 1}u) / ${edge}u);
      let matrix = group / tiles;
      let base = positions(${shader.nest}, matrix % batches);
      let begin = matrix / batches * stretch;
      let end = min(k, begin + stretch);
      let top = group % tiles / across * ${edge}u;
      let left = group % across * ${edge}u;
      let y = lane / ${side}u;
      let x = lane % ${side}u;
      ${eachPair((i, j) => `var sum${i}_${j}: ${TYPES[type]};`)}
      ${slab ? throughSlabs : direct}
      ${eachPair(
        (i, j) => `{
        let row = top + y + ${i * side}u; let column = left + x + ${j * side}u; let sum = sum${i}_${j};
        if ((row < m) & (column < n)) { store${output}((matrix * m + row) * n + column, ${biased}); }
      }`,
      )}`,
    )}`;
}

/** Multiplies `[...batch, m, k]` by `[...batch, k, n]` into a contiguous `output`. `bias` has the shape of one matrix. */
export function matmul(runtime: Runtime, a: GpuView, b: GpuView, output: GpuView, bias?: GpuView): void {
  const { shape } = output;
  const rank = shape.length - 2;
  const [m, n, k] = [shape[rank], shape[rank + 1], b.shape[rank]];
  const batches = numel(shape) / (m * n);
  const tiling = chooseTiling(runtime, a, m, n, batches);
  const edge = tiling.side * tiling.patch;
  const tiles = batches * Math.ceil(m / edge) * Math.ceil(n / edge);
  const toFill = runtime.isSoftware ? 1 : Math.min(Math.floor(ENOUGH_GROUPS / tiles), Math.floor(k / 128));
  const toRound = Math.min(Math.floor(k / LONGEST_SUM), Math.floor(MOST_PARTIALS / numel(shape)));
  const stretch = Math.ceil(k / Math.max(toFill, toRound, Math.ceil(k / 2 ** 15)) / 16) * 16;
  const parts = Math.ceil(k / stretch);
  const partials = parts > 1 ? blank(computeType(a.dtype), [parts, ...shape]) : undefined;
  const strides = [
    a.strides[rank],
    a.strides[rank + 1],
    b.strides[rank + 1],
    b.strides[rank],
    ...(bias?.strides ?? [0, 0]),
  ];
  runtime.launch({
    op: bias ? 'addmm' : 'matmul',
    family: tiling,
    inputs: bias ? [a, b, bias] : [a, b],
    outputs: [partials ?? output],
    overwrites: true,
    parameters: [tiles * parts, batches, m, n, k, stretch, ...strides],
    nests: [coalesce(shape, [a.strides, b.strides], 0, rank)],
    groups: tiles * parts,
    generate: (shader) => generate(shader, tiling),
  });
  if (!partials) return;
  reduce(runtime, { op: 'sum' }, [relayout(partials, [...shape, parts], [...output.strides, numel(shape)])], output);
  runtime.free(partials);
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

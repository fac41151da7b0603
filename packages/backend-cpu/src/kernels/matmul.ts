/** The `matmul` primitive and `addmm`: which kernel runs, and how the output is cut into tasks. */
import { broadcastStrides, coalesce, elementSize, isHalf, type Kernels, numel, relayout } from '@sconce/core/backend';
import { nestKey, pushNest } from '../codegen/nest.js';
import { pushScalars } from '../codegen/render.js';
import { spacingOf } from '../codegen/stream.js';
import type { CpuBuffer } from '../memory/arena.js';
import { addressOf, blank, type CpuView, checkLoop, type Runtime } from '../runtime.js';
import { planBlocks, roundUp } from './blocks.js';
import { copy, map } from './map.js';
import { DEPTH, generateMatmul, type Order, WIDTH } from './matmul-kernel.js';
import { programFamily, programId, type Stage } from './programs.js';
import { reduce } from './reduce.js';

/** A program to apply to the product, its first input, before it is stored. `inputs` have the shape of one matrix. */
export interface Epilogue extends Stage {
  readonly inputs: readonly CpuView[];
}

export const product = programFamily('mul', 2, ([a, b]) => [a.mul(b)]);
const sum = programFamily('add', 2, ([a, b]) => [a.add(b)]);

/** The epilogue that adds a matrix. */
export const plusBias = (bias: CpuView): Epilogue => ({ program: sum(bias.dtype), inputs: [bias], scalars: [] });

const orderOf = (lineStride: number, depthStride: number): Order =>
  lineStride === 1 ? 'lines' : depthStride === 1 ? 'depth' : 'neither';

function packed(runtime: Runtime, a: CpuView, b: CpuView, output: CpuView, epilogue?: Epilogue): void {
  const rank = output.shape.length - 2;
  const [m, n, k] = [output.shape[rank], output.shape[rank + 1], b.shape[rank]];
  checkLoop(k);
  const batches = numel(output.shape) / (m * n);
  const { dtype } = a;
  const size = elementSize(dtype);
  const extras = epilogue?.inputs ?? [];
  const batch = coalesce(output.shape, [a.strides, b.strides, output.strides], 0, rank);
  const orders = [
    orderOf(a.strides[rank], a.strides[rank + 1]),
    orderOf(b.strides[rank + 1], b.strides[rank]),
  ] as const;
  const spacings = extras.map((extra) => spacingOf(extra.strides[1]));
  const key = `${dtype}${orders[0]}${orders[1]}${nestKey(batch)},${programId(epilogue?.program)},${spacings.join('')}`;
  const variant = { dtype, stored: output.dtype, orders, batch, epilogue: epilogue?.program, spacings };
  const kernel = runtime.kernel(generateMatmul, key, (params) => generateMatmul(params, variant));

  const { rows, columns, down, across, work } = planBlocks(runtime, dtype, batches, [m, n, k], [Infinity, WIDTH]);
  const slab = roundUp(k / Math.ceil(k / DEPTH), 4);

  runtime.arena.hold([a, b, output, ...extras]);
  const args = [addressOf(a), addressOf(b), addressOf(output), m, n, k, rows, columns, down, across, slab];
  args.push(a.strides[rank] * size, a.strides[rank + 1] * size, b.strides[rank + 1] * size, b.strides[rank] * size);
  pushNest(args, batch);
  for (const extra of extras)
    args.push(addressOf(extra), ...extra.strides.map((stride) => stride * elementSize(extra.dtype)));
  pushScalars(args, epilogue?.scalars ?? []);
  runtime.launch(kernel, args, batches * down * across, work);
}

/** With one row or column, each element of the other factor is used once, so packing it would only cost time. */
function unpacked(runtime: Runtime, a: CpuView, b: CpuView, output: CpuView): void {
  const rank = output.shape.length - 2;
  const shape = [...output.shape, b.shape[rank]];
  const left = relayout(a, shape, a.strides.toSpliced(rank + 1, 0, 0));
  const right = relayout(b, shape, b.strides.toSpliced(rank, 2, 0, b.strides[rank + 1], b.strides[rank]));
  reduce(runtime, { op: 'sum', prologue: { program: product(a.dtype), scalars: [] } }, [left, right], output);
}

/** Multiplies `[...batch, m, k]` by `[...batch, k, n]` into a contiguous `output`. A 16-bit float takes no epilogue. */
export function matmul(runtime: Runtime, a: CpuView, b: CpuView, output: CpuView, epilogue?: Epilogue): void {
  const { dtype, shape } = output;
  if (shape[shape.length - 1] === 1 || shape[shape.length - 2] === 1) {
    unpacked(runtime, a, b, output);
    if (!epilogue) return;
    const extras = epilogue.inputs.map((extra) => relayout(extra, shape, broadcastStrides(extra, shape)));
    map(runtime, epilogue.program, [output, ...extras, output], epilogue.scalars);
  } else if (isHalf(dtype)) {
    // Slabs add up in the output, which has to be wide enough for that.
    const wide = blank('float32', shape);
    packed(runtime, a, b, wide);
    copy(runtime, wide, output);
    runtime.free(wide);
  } else packed(runtime, a, b, output, epilogue);
}

export function matmulKernels(runtime: Runtime): Kernels<CpuBuffer> {
  return {
    addmm([bias, a, b], _attrs, [{ dtype, shape }]) {
      if (isHalf(dtype)) return undefined;
      const output = blank(dtype, shape);
      matmul(runtime, a, b, output, plusBias(relayout(bias, shape, broadcastStrides(bias, shape))));
      return { outputs: [output] };
    },
  };
}

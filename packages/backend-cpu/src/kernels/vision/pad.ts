/** Padding of up to three dims, one padded row at a time. Backward walks the same rows, and adds the other way. */
import {
  computeType,
  type DType,
  isFloating,
  type Kernels,
  numel,
  type PadAttrs,
  type PadMode,
} from '@sconce/core/backend';
import { local, type Value, when } from '../../assembler/function.js';
import { i32 } from '../../assembler/instructions.js';
import { cast } from '../../codegen/convert.js';
import type { Params } from '../../codegen/kernel.js';
import { advance, forRange, forVectors, type Lanes } from '../../codegen/loops.js';
import { Stream } from '../../codegen/stream.js';
import { Vec } from '../../codegen/vec.js';
import type { CpuBuffer } from '../../memory/arena.js';
import { addressOf, type CpuView, type Runtime } from '../../runtime.js';
import { clear } from '../map.js';
import { Workspace } from '../workspace.js';
import { dense, lastThree, locateRow, rowAt } from './rows.js';

/** The position that a padded one copies. For a constant it stays out of range. */
function sourceOf(mode: PadMode, position: Value, before: Value, size: Value): Value {
  const [at, last] = [local(i32.sub(position, before)), i32.sub(size, 1)];
  if (mode === 'constant') return at;
  const [under, over] = {
    reflect: [i32.sub(0, at), i32.sub(i32.add(last, last), at)],
    replicate: [0, last],
    circular: [i32.add(at, size), i32.sub(at, size)],
  }[mode];
  return local(i32.select(at, i32.select(under, over, i32.ltS(at, 0)), i32.ltU(at, size)));
}

function generate(params: Params, mode: PadMode, dtype: DType, backward: boolean): void {
  const [plainBase, paddedBase, first, end] = params.ints(4);
  const [sizes, paddedSizes, before] = [params.ints(3), params.ints(3), params.ints(3)];
  const value = cast(Vec.splat('float64', params.float()), computeType(dtype));

  forRange(params.begin, params.end, 1, (row) => {
    const [plane, ...position] = locateRow(row, paddedSizes[0], paddedSizes[1]);
    const [z, y] = position.map((at, d) => sourceOf(mode, at, before[d], sizes[d]));
    const plain = rowAt(dtype, plainBase, advance(y, advance(z, plane, sizes[0]), sizes[1]), sizes[2]);
    const padded = rowAt(dtype, paddedBase, row, paddedSizes[2]);
    const move = (from: Stream, to: Stream, i: Value | number, lanes: Lanes | 1) => {
      if (backward) from.store(i, from.load(i).add(to.load(i)), lanes);
      else to.store(i, from.load(i), lanes);
    };
    const element = (stream: Stream, i: Value) => new Stream(dtype, local(stream.at(i)), 0);
    const border = (x: Value) => {
      if (mode === 'constant') padded.store(x, value, 1);
      else move(element(plain, sourceOf(mode, x, before[2], sizes[2])), element(padded, x), 0, 1);
    };
    const copyRow = () => {
      const [from, to] = [plain.from(plain.at(i32.sub(first, before[2]))), padded.from(padded.at(first))];
      forVectors(local(i32.sub(end, first)), (i, lanes) => move(from, to, i, lanes));
      forRange(0, first, 1, border);
      forRange(end, paddedSizes[2], 1, border);
    };
    if (mode !== 'constant') copyRow();
    else {
      const fillRow = () => forVectors(paddedSizes[2], (i, lanes) => padded.store(i, value, lanes));
      when(i32.and(i32.ltU(z, sizes[0]), i32.ltU(y, sizes[1])), copyRow, fillRow);
    }
  });
}

function launch(
  runtime: Runtime,
  plain: CpuView,
  padded: CpuView,
  { pad, mode, value }: PadAttrs,
  backward: boolean,
): void {
  const { dtype } = plain;
  const kernel = runtime.kernel(generate, mode + dtype + backward, (params) => generate(params, mode, dtype, backward));
  const [sizes, paddedSizes] = [lastThree(plain.shape, 1), lastThree(padded.shape, 1)];
  const before = [pad[4] ?? 0, pad[2] ?? 0, pad[0] ?? 0];
  const [first, end] = [before[2], before[2] + sizes[2]].map((x) => Math.min(Math.max(x, 0), paddedSizes[2]));
  runtime.arena.hold([plain, padded]);
  const args = [addressOf(plain), addressOf(padded), first, end, ...sizes, ...paddedSizes, ...before, Number(value)];
  const rows = numel(padded.shape) / paddedSizes[2];
  // Rows that add to one another stay on one thread.
  const unit = backward ? numel(padded.shape.slice(-pad.length / 2, -1)) : 1;
  runtime.launch(kernel, args, rows, rows * (10 + 0.15 * paddedSizes[2]), unit);
}

/** Positions are signed 32-bit numbers. */
const fits = ({ shape }: CpuView, { pad }: PadAttrs) =>
  pad.length <= 6 && [...pad, ...shape].every((count) => Math.abs(count) < 2 ** 29);

export const padKernels = (runtime: Runtime): Kernels<CpuBuffer> => ({
  pad([input], attrs, specs) {
    if (!isFloating(input.dtype) || !fits(input, attrs)) return undefined;
    return Workspace.run(runtime, specs, (space, [output]) =>
      launch(runtime, dense(space, input), output, attrs, false),
    );
  },

  pad_backward([grad], attrs, specs) {
    if (!fits(grad, attrs)) return undefined;
    return Workspace.run(runtime, specs, (space, [output]) => {
      clear(runtime, output);
      launch(runtime, output, dense(space, grad), attrs, true);
    });
  },
});

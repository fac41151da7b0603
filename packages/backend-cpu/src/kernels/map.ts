/** The `map` primitive. */
import {
  coalesce,
  copyProgram,
  type DType,
  Expr,
  type LoopNest,
  numel,
  type Program,
  type ScalarValue,
  type Shape,
} from '@sconce/core/backend';
import { i32 } from '../assembler/instructions.js';
import type { Params } from '../codegen/kernel.js';
import { forVectors } from '../codegen/loops.js';
import { Nest, nestKey, pushNest } from '../codegen/nest.js';
import { pushScalars, readScalars, render } from '../codegen/render.js';
import { addressOf, blank, type CpuView, type Runtime } from '../runtime.js';
import { costOf, programFamily } from './programs.js';

function generate(params: Params, program: Program, example: LoopNest): void {
  const dtypes = [...program.inputs, ...program.outputs];
  const bases = params.ints(dtypes.length);
  const nest = new Nest(params, example, dtypes);
  const scalars = readScalars(params, program);
  nest.forRuns(bases, params.begin, params.end, (streams, count, position) =>
    forVectors(count, (i, lanes) => {
      const results = render(program, {
        input: (k) => streams[k].load(i, lanes),
        scalars,
        position: i32.add(position, i),
      });
      for (const [k, result] of results.entries()) streams[program.inputs.length + k].store(i, result, lanes);
    }),
  );
}

/** Runs `program` on `operands`, which are its inputs and then its outputs. */
export function map(
  runtime: Runtime,
  program: Program,
  operands: readonly CpuView[],
  scalars: readonly ScalarValue[] = [],
): void {
  const { shape } = operands[0];
  const nest = coalesce(
    shape,
    operands.map((operand) => operand.strides),
  );
  const kernel = runtime.kernel(program, nestKey(nest), (params) => generate(params, program, nest));
  runtime.arena.hold(operands);
  const args = operands.map(addressOf);
  pushNest(args, nest);
  pushScalars(args, scalars);
  const total = numel(shape);
  runtime.launch(kernel, args, total, total * (costOf(program) + 3 / nest.sizes[0]), 16);
}

/** Copies between views of one shape, and casts if their dtypes differ. */
export function copy(runtime: Runtime, from: CpuView, to: CpuView): void {
  map(runtime, copyProgram(from.dtype, to.dtype), [from, to]);
}

const zero = programFamily('zero', 0, () => [new Expr('constant', 'int32')]);

/** Sets every element to 0. */
export function clear(runtime: Runtime, view: CpuView): void {
  map(runtime, zero(view.dtype), [view]);
}

/** A contiguous view of new zeros. */
export function zeros(runtime: Runtime, dtype: DType, shape: Shape): CpuView {
  const result = blank(dtype, shape);
  clear(runtime, result);
  return result;
}

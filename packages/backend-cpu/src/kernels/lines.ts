/**
 * The frame for kernels that make several passes along one dim: softmax, scans and arg-reductions.
 *
 * A kernel sees a line at a time. Underneath, a vector holds either four neighbours in that line, or the same element
 * of four lines, which suits lines that are short, strided or sequential by nature.
 */
import { coalesce, computeType, elementSize, type LoopNest, numel } from '@sconce/core/backend';
import { local, type Value } from '../assembler/function.js';
import { i32 } from '../assembler/instructions.js';
import { cast } from '../codegen/convert.js';
import { type FoldOp, Total } from '../codegen/fold.js';
import type { Params } from '../codegen/kernel.js';
import { advance, forRange, forVectors, type Lanes } from '../codegen/loops.js';
import { Nest, nestKey, pushNest } from '../codegen/nest.js';
import { Stream, spacingOf } from '../codegen/stream.js';
import { LANES, type Vec } from '../codegen/vec.js';
import { addressOf, type CpuView, checkLoop, type Runtime } from '../runtime.js';

/** One place in a line. Operands are numbered as they were given. */
export interface Cursor {
  readonly index: Value;
  load(operand: number): Vec;
  store(operand: number, value: Vec): void;
}

/** A line, in a kernel being generated. */
export interface Line {
  /** Visits each place, in order. */
  each(visit: (at: Cursor) => void): void;
  /** Combines what `visit` gives for each place. The result has the first operand's compute type. */
  fold(op: FoldOp, visit: (at: Cursor) => Vec): Vec;
  /** The first place. */
  readonly first: Cursor;
}

/** A kernel on lines. */
export interface LineKernel {
  /** Nanoseconds for each element. */
  readonly cost: number;
  /** Set if each place depends on the one before, so that a vector must span lines. */
  readonly sequential?: boolean;
  body(line: Line, operands: readonly CpuView[]): void;
}

function generate(
  params: Params,
  kernel: LineKernel,
  operands: readonly CpuView[],
  dim: number,
  example: LoopNest,
  spansLines: boolean,
): void {
  const dtypes = operands.map((operand) => operand.dtype);
  const type = computeType(dtypes[0]);
  const bases = params.ints(operands.length);
  const length = params.int();
  const steps = params.ints(operands.length);
  const nest = new Nest(params, example, dtypes);
  const cursor = (streams: readonly Stream[], index: Value, i: Value | number, lanes: Lanes, skip = 0): Cursor => ({
    index,
    load: (k) => streams[k].load(i, lanes, skip),
    store: (k, value) => streams[k].store(i, value, lanes, skip),
  });

  const alongLine = (starts: Stream[], j: Value): Line => {
    const streams = starts.map(
      (start, k) => new Stream(dtypes[k], local(start.at(j)), spacingOf(operands[k].strides[dim]), steps[k]),
    );
    return {
      first: cursor(streams, i32.const(0), 0, i32.const(1)),
      each: (visit) => forVectors(length, (i, lanes) => visit(cursor(streams, i, i, lanes))),
      fold(op, visit) {
        const total = new Total(op, type);
        total.absorbRun(length, (i, lanes, skip) => visit(cursor(streams, i, i, lanes, skip)));
        return cast(total.all, type);
      },
    };
  };

  const acrossLines = (starts: Stream[], j: Value, lanes: Lanes): Line => {
    const heads = starts.map((start) => local(start.at(j)));
    const at = (i: Value) =>
      cursor(
        starts.map((start, k) => start.from(advance(heads[k], i, steps[k]))),
        i,
        0,
        lanes,
      );
    const each: Line['each'] = (visit) => forRange(0, length, 1, (i) => visit(at(i)));
    return {
      first: at(i32.const(0)),
      each,
      fold(op, visit) {
        const total = new Total(op, type);
        each((place) => total.absorb([visit(place)]));
        return cast(total.each, type);
      },
    };
  };

  nest.forRuns(bases, params.begin, params.end, (starts, count) => {
    if (spansLines) forVectors(count, (j, lanes) => kernel.body(acrossLines(starts, j, lanes), operands));
    else forRange(0, count, 1, (j) => kernel.body(alongLine(starts, j), operands));
  });
}

/** Runs `kernel` on every line along `dim` of same-shaped operands. */
export function forLines(runtime: Runtime, kernel: LineKernel, operands: readonly CpuView[], dim: number): void {
  const { shape } = operands[0];
  const length = shape[dim];
  const lines = numel(shape) / length;
  const nest = coalesce(
    shape.with(dim, 1),
    operands.map((operand) => operand.strides),
  );
  const adjacent = operands.every((operand) => operand.strides[dim] <= 1);
  const spansLines =
    kernel.sequential || (nest.sizes[0] >= LANES && (adjacent ? length < 2 * LANES : nest.strides[0][0] === 1));
  let key = `${spansLines}${nestKey(nest)}`;
  for (const { dtype, strides } of operands) key += dtype + spacingOf(strides[dim]);
  const compiled = runtime.kernel(kernel, key, (params) => generate(params, kernel, operands, dim, nest, spansLines));
  runtime.arena.hold(operands);
  checkLoop(length);
  const args = operands.map(addressOf);
  args.push(length);
  for (const { dtype, strides } of operands) args.push(strides[dim] * elementSize(dtype));
  pushNest(args, nest);
  runtime.launch(compiled, args, lines, lines * (length * kernel.cost + 15), spansLines ? 16 : 1);
}

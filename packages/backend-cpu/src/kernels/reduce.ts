/**
 * Sums, products and extremes, with an optional program before the reduction and one after it.
 *
 * Vectors run along the reduced dims where those are the adjacent ones in memory, and along the kept dims otherwise.
 * A long reduction with few outputs is cut into parts by its size alone, so the result never depends on the threads.
 */
import { coalesce, computeType, type DType, type LoopNest, numel, type Program, relayout } from '@sconce/core/backend';
import { local, type Value } from '../assembler/function.js';
import { i32 } from '../assembler/instructions.js';
import { cast } from '../codegen/convert.js';
import { type FoldOp, GROUP, Total, totalType } from '../codegen/fold.js';
import type { Params } from '../codegen/kernel.js';
import { forGroups, forRange, forVectors, type Lanes, least } from '../codegen/loops.js';
import { Nest, nestKey, pushNest } from '../codegen/nest.js';
import { pushScalars, readScalars, render } from '../codegen/render.js';
import { Stream } from '../codegen/stream.js';
import type { Vec } from '../codegen/vec.js';
import { addressOf, blank, type CpuView, checkLoop, type Runtime, scratchAddress } from '../runtime.js';
import { costOf, programFamily, programId, type Stage } from './programs.js';

/** What to do with the elements. Without a `prologue` there is one input. The `epilogue` takes the total. */
export interface Reduction {
  readonly op: FoldOp;
  readonly prologue?: Stage;
  readonly epilogue?: Stage;
}

/** The most outputs whose totals are kept in scratch memory at once. */
const COLUMNS = 1024;
/** The fewest elements in a part. */
const PART = 2 ** 15;

const passThrough = programFamily('identity', 1, ([x]) => [x]);

interface Plan {
  readonly op: FoldOp;
  readonly prologue: Program;
  readonly epilogue: Program | undefined;
  readonly stored: DType;
  readonly alongKept: boolean;
  /** Over the inputs, the output, and a last operand whose "address" is the position where a part begins. */
  readonly kept: LoopNest;
  readonly reduced: LoopNest;
}

function generate(params: Params, { op, prologue, epilogue, stored, alongKept, ...example }: Plan): void {
  const count = prologue.inputs.length;
  const bases = params.ints(count + 2);
  const [length, partLength] = params.ints(2);
  const kept = new Nest(params, example.kept, [...prologue.inputs, stored, 'uint8']);
  const reduced = new Nest(params, example.reduced, prologue.inputs);
  const [before, after] = [readScalars(params, prologue), readScalars(params, epilogue)];
  const type = computeType(prologue.outputs[0]);

  const value = (streams: readonly Stream[], i: Value, lanes: Lanes, skip = 0) =>
    render(prologue, { input: (k) => streams[k].load(i, lanes, skip), scalars: before })[0];
  const finish = (total: Vec) => {
    if (!epilogue) return cast(total, computeType(stored));
    const input = () => cast(total, computeType(epilogue.inputs[0]));
    return cast(render(epilogue, { input, scalars: after })[0], computeType(stored));
  };
  const forPart = (starts: readonly Value[], first: Value, visit: (streams: Stream[], run: Value) => void) =>
    reduced.forRuns(starts, first, local(i32.add(first, least(partLength, i32.sub(length, first)))), visit);

  const byRows = (streams: Stream[], outputs: Value) =>
    forRange(0, outputs, 1, (j) => {
      const total = new Total(op, type);
      const starts = streams.slice(0, count).map((stream) => local(stream.at(j)));
      forPart(starts, local(streams[count + 1].at(j)), (inputs, run) =>
        total.absorbRun(run, (i, lanes, skip) => value(inputs, i, lanes, skip)),
      );
      streams[count].store(j, finish(total.all), 1);
    });

  const byColumns = (streams: Stream[], outputs: Value) => {
    const total = new Total(op, type);
    const scratch = new Stream(totalType(op, type), scratchAddress(params));
    const save = (j: Value) => {
      for (const [k, part] of total.state.entries()) scratch.store(j, part, undefined, k * COLUMNS);
    };
    const restore = (j: Value) => {
      for (const [k, part] of total.state.entries()) part.set(scratch.load(j, undefined, k * COLUMNS));
    };
    const columns = streams.slice(0, count);
    forVectors(outputs, save);
    forPart(
      columns.map((stream) => stream.address),
      streams[count + 1].address,
      (inputs, run) => {
        const absorbRows = (first: Value, group: number) => {
          const rows = Array.from({ length: group }, (_, r) =>
            columns.map((column, k) => column.from(inputs[k].at(i32.add(first, r)))),
          );
          forVectors(outputs, (j, lanes) => {
            restore(j);
            total.absorb(rows.map((row) => value(row, j, lanes)));
            save(j);
          });
        };
        forGroups(
          run,
          GROUP,
          (i) => absorbRows(i, GROUP),
          (first) => forRange(first, run, 1, (i) => absorbRows(i, 1)),
        );
      },
    );
    forVectors(outputs, (j, lanes) => {
      restore(j);
      streams[count].store(j, finish(total.each), lanes);
    });
  };

  kept.forRuns(bases, params.begin, params.end, alongKept ? byColumns : byRows, COLUMNS);
}

const scattered = ({ strides }: LoopNest, count: number) =>
  strides.slice(0, count).filter(([stride]) => stride > 1).length;

/** Reduces the trailing dims of same-shaped `inputs` that the contiguous `output` lacks. */
export function reduce(
  runtime: Runtime,
  { op, prologue: given, epilogue }: Reduction,
  inputs: readonly CpuView[],
  output: CpuView,
): void {
  const prologue = given?.program ?? passThrough(inputs[0].dtype);
  const { shape } = inputs[0];
  const rank = output.shape.length;
  const strides = inputs.map((input) => input.strides);
  const outputs = numel(output.shape);
  const length = numel(shape) / outputs;
  checkLoop(length);
  const reduced = coalesce(shape, strides, rank);
  const kept = coalesce(shape, [...strides, output.strides], 0, rank);
  const [keptGaps, reducedGaps] = [scattered(kept, inputs.length), scattered(reduced, inputs.length)];
  const alongKept =
    kept.sizes[0] > 1 && (keptGaps < reducedGaps || (reduced.sizes[0] < 8 && kept.sizes[0] > reduced.sizes[0]));

  // Threads share the outputs, unless there are too few, or their shares would be narrow strips of every row.
  const partLength = Math.max(Math.ceil(PART / (alongKept ? outputs : 1)), 64, Math.ceil(length / 64));
  const parts = outputs < (alongKept ? 2 * COLUMNS : 16) ? Math.ceil(length / partLength) : 1;
  const partials =
    parts > 1 ? blank(totalType(op, computeType(prologue.outputs[0])), [parts, ...output.shape]) : undefined;
  const target = partials ?? output;
  kept.strides.push(kept.sizes.map(() => 0));
  if (partials) {
    kept.sizes.push(parts);
    for (const [k, operand] of kept.strides.entries())
      operand.push(k < inputs.length ? 0 : k === inputs.length ? outputs : partLength);
  }

  const after = partials ? undefined : epilogue;
  const plan = { op, prologue, epilogue: after?.program, stored: target.dtype, alongKept, kept, reduced };
  const key = `${op}${target.dtype}${alongKept}${programId(plan.epilogue)},${nestKey(kept)},${nestKey(reduced)}`;
  const kernel = runtime.kernel(prologue, key, (params) => generate(params, plan));
  const operands = [...inputs, target];
  runtime.arena.hold(operands);
  const args = operands.map(addressOf);
  args.push(0, length, partials ? partLength : length);
  pushNest(args, kept);
  pushNest(args, reduced);
  pushScalars(args, given?.scalars ?? []);
  pushScalars(args, after?.scalars ?? []);
  const unit = !alongKept ? 1 : partials ? outputs : 128;
  runtime.launch(kernel, args, outputs * parts, outputs * (length * costOf(prologue) + 2), unit);
  if (!partials) return;
  reduce(
    runtime,
    { op, epilogue },
    [relayout(partials, [...output.shape, parts], [...output.strides, outputs])],
    output,
  );
  runtime.free(partials);
}

/** Sums, products and extremes, with an optional program before them. A long line is cut into parts, and those reduced again. */
import {
  buildProgram,
  coalesce,
  computeType,
  type Expr,
  type Kernels,
  numel,
  type Program,
  relayout,
  type ScalarValue,
} from '@sconce/core/backend';
import type { GpuBuffer, GpuView } from '../runtime/memory.js';
import { blank, type Runtime } from '../runtime/runtime.js';
import { innerStride, nestFunctions, nestRows } from '../wgsl/nest.js';
import { cast, render, scalarWords, wordsOf } from '../wgsl/render.js';
import type { Shader } from '../wgsl/shader.js';
import { type FoldOp, groupsFor, LONGEST_FOLD, Team, teamSize } from './team.js';

/** Without a `prologue` there is one input. A float total is divided by `divisor`. */
export interface Reduction {
  readonly op: FoldOp;
  readonly prologue?: { readonly program: Program; readonly scalars: readonly ScalarValue[] };
  readonly divisor?: number;
}

/** A prologue of `count` floats of any dtypes, whose terms are float32. */
export function floatPrologue(name: string, count: number, term: (inputs: Expr[]) => Expr): Reduction['prologue'] {
  const signature = { inputs: new Array(count).fill('float32'), scalars: [], outputs: ['float32'] } as const;
  return { program: buildProgram(name, signature, (inputs) => [term(inputs)]), scalars: [] };
}

/** Elements for each thread of a workgroup's part: few, so that one long line fills a GPU. */
const SHARE = 64;

function generate(shader: Shader, team: Team, op: FoldOp, program: Program | undefined, flat: boolean): string {
  const count = shader.dtypes.length - 1;
  const names = shader.name('lines', 'parts', 'whole', 'part_length', 'kept_rows', 'divisor');
  const load = (k: number) => `load${k}(base${k} + ${flat ? `j * stride${k}` : `at[${k}]`})`;
  const { setUp, code, results } = program
    ? render(shader, program, load)
    : { setUp: '', code: '', results: [load(0)] };
  const given = computeType(program?.outputs[0] ?? shader.dtypes[0]);
  const type = given === 'bool' ? 'int32' : given;
  const kept = shader.nest;
  const total = type === 'float32' && op === 'sum' ? 'total / bitcast<f32>(divisor)' : 'total';
  return (
    nestFunctions(count) +
    team.entry(
      names,
      `
    let base = positions(${kept}, line % (lines / parts));
    let first = line / (lines / parts) * part_length;
    let length = min(part_length, whole - first);
    let reduced = ${kept} + kept_rows;
    ${shader.dtypes
      .slice(1)
      .map(
        (_, k) =>
          `let stride${k} = ${innerStride('reduced', k)}; let base${k} = base[${k}]${flat ? ` + first * stride${k}` : ''};`,
      )
      .join(' ')}
    ${setUp}
    ${team.fold('total', op, type, cast(results[0], given, type), flat ? code : `let at = positions(reduced, first + j); ${code}`)}
    if (member == 0u) { store${count}(line, ${cast(total, type, computeType(shader.dtypes[count]))}); }`,
    )
  );
}

/** Reduces the trailing dims of same-shaped `inputs` that the contiguous `output` lacks. */
export function reduce(
  runtime: Runtime,
  { op, prologue, divisor = 1 }: Reduction,
  inputs: readonly GpuView[],
  output: GpuView,
): void {
  const { shape, dtype } = inputs[0];
  const strides = inputs.map((input) => input.strides);
  const [kept, reduced] = [
    coalesce(shape, strides, 0, output.shape.length),
    coalesce(shape, strides, output.shape.length),
  ];
  const outputs = numel(output.shape);
  const length = numel(shape) / outputs;
  const columns = kept.sizes[0] >= 32 && kept.strides[0][0] === 1;
  const size = columns || runtime.isSoftware ? 1 : teamSize(runtime, outputs, length, reduced.strides[0][0] === 1);
  const partLength =
    size > 1 ? size * SHARE : outputs * (runtime.isSoftware ? 512 : 1) >= 2 ** 15 ? LONGEST_FOLD : SHARE;
  const parts = Math.ceil(length / partLength);
  const partials =
    parts > 1 ? blank(computeType(prologue?.program.outputs[0] ?? dtype), [parts, ...output.shape]) : undefined;
  const flat = reduced.sizes.length === 1;
  const scalars = prologue ? scalarWords(prologue.program, prologue.scalars) : [];
  runtime.launch({
    op: prologue?.program.name ?? op,
    family: prologue?.program ?? generate,
    variant: op + size + flat,
    inputs,
    outputs: [partials ?? output],
    overwrites: true,
    parameters: [
      outputs * parts,
      parts,
      length,
      partLength,
      nestRows(kept),
      ...wordsOf(partials ? 1 : divisor, 'float32'),
      ...scalars,
    ],
    nests: [kept, reduced],
    groups: groupsFor(outputs * parts, size),
    generate: (shader) => generate(shader, new Team(runtime, size), op, prologue?.program, flat),
  });
  if (!partials) return;
  reduce(
    runtime,
    { op, divisor },
    [relayout(partials, [...output.shape, parts], [...output.strides, outputs])],
    output,
  );
  runtime.free(partials);
}

export function reduceKernels(runtime: Runtime): Kernels<GpuBuffer> {
  return {
    map_sum(inputs, { program, scalars, divisor }, [{ dtype }]) {
      const output = blank(dtype, []);
      reduce(runtime, { op: 'sum', prologue: { program, scalars }, divisor }, inputs, output);
      return { outputs: [output] };
    },
  };
}

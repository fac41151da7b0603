/** Kernels that make several passes along one dim: the softmax family, arg-reductions and scans. */
import {
  coalesce,
  computeType,
  type Kernels,
  numel,
  type ReduceStep,
  relayout,
  type ScalarType,
  type ScanStep,
  type SoftmaxAttrs,
} from '@sconce/core/backend';
import type { GpuBuffer, GpuView } from '../runtime/memory.js';
import { blank, type Runtime } from '../runtime/runtime.js';
import { nestFunctions } from '../wgsl/nest.js';
import { cast, operate } from '../wgsl/render.js';
import type { Shader } from '../wgsl/shader.js';
import { combine, groupsFor, neutral, Team, teamSize } from './team.js';

/** A line, in a kernel being generated. */
interface Line {
  readonly team: Team;
  /** The compute type of the first input. */
  readonly type: ScalarType;
  /** Element `j` of input `k`. */
  get(k: number): string;
  /** Stores element `j` of the output. */
  put(value: string): string;
}

type Body = (line: Line) => string;

function generate(shader: Shader, team: Team, body: Body): string {
  const count = shader.dtypes.length;
  const names = shader.name('lines', 'length', ...shader.dtypes.map((_, k) => `step${k}`));
  const at = (k: number) => `base${k} + j * step${k}`;
  const code = body({
    team,
    type: computeType(shader.dtypes[0]),
    get: (k) => `load${k}(${at(k)})`,
    put: (value) => `store${count - 1}(${at(count - 1)}, ${value});`,
  });
  return (
    nestFunctions(count) +
    team.entry(
      names,
      `let base = positions(${shader.nest}, line); ${shader.dtypes.map((_, k) => `let base${k} = base[${k}];`).join(' ')} ${code}`,
    )
  );
}

function forLines(
  runtime: Runtime,
  op: string,
  body: Body,
  inputs: readonly GpuView[],
  output: GpuView,
  dim: number,
): void {
  const { shape } = inputs[0];
  const strides = [...inputs, output].map((operand) => operand.strides);
  const lines = numel(shape) / shape[dim];
  const size = teamSize(runtime, lines, shape[dim], strides[0][dim] === 1);
  runtime.launch({
    op,
    family: body,
    variant: size,
    inputs,
    outputs: [output],
    overwrites: true,
    parameters: [lines, shape[dim], ...strides.map((operand) => operand[dim])],
    nests: [coalesce(shape.with(dim, 1), strides)],
    groups: groupsFor(lines, size),
    generate: (shader) => generate(shader, new Team(runtime, size), body),
  });
}

const normalized =
  (read: (x: string) => string, result: (gap: string) => string): Body =>
  ({ team, get, put }) =>
    `
  ${team.fold('top', 'max', 'float32', read(get(0)))}
  ${team.fold('sum', 'sum', 'float32', `exp_f32(${read(get(0))} - top)`)}
  let log_sum = log_f32(sum);
  ${team.each(put(result(`pin(${read(get(0))} - top)`)))}`;

const SOFTMAX_FAMILY: Record<string, Body> = {
  _softmax: normalized(
    (x) => x,
    (gap) => `exp_f32(${gap}) / sum`,
  ),
  softmin: normalized(
    (x) => `neg_f32(${x})`,
    (gap) => `exp_f32(${gap}) / sum`,
  ),
  _log_softmax: normalized(
    (x) => x,
    (gap) => `${gap} - log_sum`,
  ),
  _softmax_backward_data: ({ team, get, put }) =>
    team.fold('total', 'sum', 'float32', `${get(0)} * ${get(1)}`) + team.each(put(`(${get(0)} - total) * ${get(1)}`)),
  _log_softmax_backward_data: ({ team, get, put }) =>
    team.fold('total', 'sum', 'float32', get(0)) + team.each(put(`${get(0)} - exp_f32(${get(1)}) * total`)),
};

export function softmaxKernels(runtime: Runtime): Kernels<GpuBuffer> {
  const kernel =
    (op: string) =>
    (inputs: readonly GpuView[], { dim }: SoftmaxAttrs) => {
      const { dtype, shape } = inputs[0];
      if (shape.length === 0) return undefined;
      const output = blank(dtype, shape);
      forLines(runtime, op, SOFTMAX_FAMILY[op], inputs, output, dim);
      return { outputs: [output] };
    };
  return Object.fromEntries(Object.keys(SOFTMAX_FAMILY).map((op) => [op, kernel(op)]));
}

/** Finds the extreme, and then the first place that has it. */
const argBody =
  (op: 'max' | 'min'): Body =>
  ({ team, type: given, get, put }) => {
    const type = given === 'bool' ? 'int32' : given;
    const value = cast(get(0), given, type);
    const matches = operate('eq', type, value, 'best') + (type === 'float32' ? ` | is_nan(${value})` : '');
    return `${team.fold('best', op, type, value)}
    ${team.fold('first', 'min', 'int32', `select(0x7fffffff, i32(j), ${matches})`)}
    if (member == 0u) { let j = 0u; ${put('widen(first)')} }`;
  };

/** Each member takes a stretch of the line, and starts from the totals of those before it. */
const scanBody =
  (op: 'sum' | 'prod'): Body =>
  ({ team, type, get, put }) => {
    const join = (a: string, b: string) => combine(op, type, a, b);
    // The running total is kept in two parts, so that small terms are not lost in a large one.
    const sweep = (visit: string) => `
    for (var start = begin; start < end; start += 32u) {
      var part = ${neutral(op, type)};
      for (var j = start; j < min(end, start + 32u); j++) { part = ${join('part', get(0))}; ${visit} }
      total = ${join('total', 'part')};
    }`;
    const shared = team.size > 1 ? team.share(type) : undefined;
    const earlier = `${sweep('')}
    ${shared}[member] = total;
    workgroupBarrier();
    total = ${neutral(op, type)};
    for (var other = 0u; other < member; other++) { total = ${join('total', `${shared}[other]`)}; }`;
    return `
    let stretch = (length + ${team.size - 1}u) / ${team.size}u;
    let begin = member * stretch;
    let end = min(length, begin + stretch);
    var total = ${neutral(op, type)};
    ${shared ? earlier : ''}
    ${sweep(put(join('total', 'part')))}`;
  };

const SEQUENTIAL = { argmax: argBody('max'), argmin: argBody('min'), sum: scanBody('sum'), prod: scanBody('prod') };

export function argReduce(runtime: Runtime, op: 'argmax' | 'argmin', { input, output }: ReduceStep<GpuBuffer>): void {
  forLines(
    runtime,
    op,
    SEQUENTIAL[op],
    [input],
    relayout(output, input.shape, [...output.strides, 0]),
    output.shape.length,
  );
}

export function scan(runtime: Runtime, { op, input, output }: ScanStep<GpuBuffer>): void {
  forLines(runtime, `cum${op}`, SEQUENTIAL[op], [input], output, input.shape.length - 1);
}

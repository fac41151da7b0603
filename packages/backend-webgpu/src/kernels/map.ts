/** The `map` primitive: a thread for each element. */
import {
  buildProgram,
  coalesce,
  type DType,
  Expr,
  numel,
  type Program,
  type ScalarValue,
  type Shape,
} from '@sconce/core/backend';
import type { GpuView } from '../runtime/memory.js';
import { blank, type Runtime } from '../runtime/runtime.js';
import { nestFunctions, nestWords } from '../wgsl/nest.js';
import { render, scalarWords } from '../wgsl/render.js';
import { entry, type Shader } from '../wgsl/shader.js';

/** Threads in the workgroups of kernels whose threads work alone. */
export const THREADS = 64;

function generate(shader: Shader, program: Program): string {
  const names = shader.name('total');
  const { code, results } = render(shader, program, (k) => `load${k}(at[${k}])`, 'thread');
  const first = program.inputs.length;
  return (
    nestFunctions(shader.dtypes.length) +
    entry(
      THREADS,
      `${names}
    if (thread >= total) { return; }
    let at = positions(${shader.claim(0)}u, thread);
    ${code}
    ${results.map((result, k) => `store${first + k}(at[${first + k}], ${result});`).join('\n')}`,
    )
  );
}

export function map(
  runtime: Runtime,
  program: Program,
  inputs: readonly GpuView[],
  scalars: readonly ScalarValue[],
  outputs: readonly GpuView[],
): void {
  const { shape } = outputs[0];
  const total = numel(shape);
  const nest = coalesce(
    shape,
    inputs.concat(outputs).map((operand) => operand.strides),
  );
  runtime.launch({
    op: program.name,
    family: program,
    inputs,
    outputs,
    overwrites: true,
    parameters: [total, ...scalarWords(program, scalars), ...nestWords(nest)],
    groups: Math.ceil(total / THREADS),
    generate: (shader) => generate(shader, program),
  });
}

const zeroPrograms: Partial<Record<DType, Program>> = {};

/** A contiguous view of new zeros. */
export function zeros(runtime: Runtime, dtype: DType, shape: Shape): GpuView {
  const result = blank(dtype, shape);
  zeroPrograms[dtype] ??= buildProgram('zero', { inputs: [], scalars: [], outputs: [dtype] }, () => [
    new Expr('constant', 'int32'),
  ]);
  map(runtime, zeroPrograms[dtype], [], [], [result]);
  return result;
}
